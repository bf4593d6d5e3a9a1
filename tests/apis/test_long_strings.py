import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sluicegate.apis import long_strings

AWKWARD = st.text(st.sampled_from('ab"\\\n/é語🙂\ud83d\ude42u'), max_size=80)


def parsed(raw, window=16):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(long_strings, "_WINDOW", window)
        patch.setattr(long_strings, "_MANY_WINDOWS", 0)
        patch.setattr(long_strings, "_LONG", 2)
        rest, strings = long_strings.split(raw)
    return json.loads(rest, parse_constant=lambda _: strings.pop(0))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.dictionaries(st.sampled_from("ab"), AWKWARD | st.integers()) | AWKWARD), st.booleans())
def test_pieces_decode_as_the_whole_does(value, escaped):
    raw = json.dumps(value, ensure_ascii=escaped).encode(errors="replace")
    assert parsed(raw) == parsed(raw, window=200) == json.loads(raw)


def test_a_huge_history_leaves_little_to_parse_in_one_call():
    raw = json.dumps([{"k" * 100: "A line of the history. " * 80}] * 2000).encode()
    rest, strings = long_strings.split(raw)
    assert len(rest) < len(raw) // 10
    assert json.loads(rest, parse_constant=lambda _: strings.pop(0)) == json.loads(raw)


@pytest.mark.parametrize(
    "ending", [b"", b"\\", b'\\u12"]', b'\\x"]', b'\xff"]', b'\n"]', b"\x80" * 40 + b'"]']
)
def test_a_broken_long_string_is_an_error(ending):
    with pytest.raises(ValueError):
        parsed(b'["' + b"a" * 40 + ending)
