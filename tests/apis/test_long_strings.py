import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sluicegate.apis import long_strings

AWKWARD = st.text(st.sampled_from('ab"\\\n/é語🙂\ud83d\ude42u'), max_size=80)


def parsed(raw):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(long_strings, "_WINDOW", 16)
        rest, strings = long_strings.split(raw)
    return json.loads(rest, parse_constant=lambda _: strings.pop(0))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.dictionaries(st.sampled_from("ab"), AWKWARD | st.integers()) | AWKWARD), st.booleans())
def test_pieces_decode_as_the_whole_does(value, escaped):
    raw = json.dumps(value, ensure_ascii=escaped).encode(errors="replace")
    assert parsed(raw) == json.loads(raw)


@pytest.mark.parametrize(
    "ending", [b"", b"\\", b'\\u12"]', b'\\x"]', b'\xff"]', b'\n"]', b"\x80" * 40 + b'"]']
)
def test_a_broken_long_string_is_an_error(ending):
    with pytest.raises(ValueError):
        parsed(b'["' + b"a" * 40 + ending)
