import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sluicegate.apis import jsonio
from sluicegate.core import InputError

LITERALS = st.sampled_from(
    ['"a"', '"\\u0061"', '":"', '"\\u003a"', '"\\u003A\\u003a"', '"\\\\u003a"', '"\\ud83d"']
)
DOCUMENTS = st.recursive(
    LITERALS,
    lambda values: st.lists(st.tuples(LITERALS, values), max_size=3).map(
        lambda pairs: "{" + ",".join(map(":".join, pairs)) + "}"
    ),
    max_leaves=8,
)


@given(DOCUMENTS)
def test_a_document_is_refused_exactly_when_it_repeats_a_key(document):
    repeats = []
    json.loads(document, object_pairs_hook=lambda pairs: repeats.append(len(dict(pairs)) < len(pairs)))
    if any(repeats):
        with pytest.raises(InputError, match="duplicate key"):
            jsonio.load_strictly(document.encode())
    else:
        assert json.loads(jsonio.dump(jsonio.load_strictly(document.encode()))) == json.loads(document)


@pytest.mark.parametrize("inner", [b'"a"', b'"\\ud83d"'])
def test_the_depth_limit_is_the_same_on_both_parsers(inner):
    def nested(depth):
        return b"[" * depth + inner + b"]" * depth

    assert jsonio.load_strictly(nested(jsonio.MAX_DEPTH))
    with pytest.raises(InputError, match="nested"):
        jsonio.load_strictly(nested(jsonio.MAX_DEPTH + 1))


@pytest.mark.parametrize("number", [b"NaN", b"-Infinity", b"1e999"])
def test_a_number_that_could_not_be_written_again_is_refused(number):
    with pytest.raises(InputError, match="too large"):
        jsonio.load_strictly(b'{"temperature": %b}' % number)


@pytest.mark.parametrize("load", [jsonio.load, jsonio.load_strictly])
def test_deep_nesting_never_reaches_the_recursive_parser(load, monkeypatch):
    monkeypatch.setattr(json, "loads", lambda *_, **__: pytest.fail("it would use up the stack"))
    with pytest.raises(ValueError, match="nested"):
        load(b'["]\\"]\\\\",' * 100_000)


def test_brackets_in_strings_are_not_nesting():
    value = ["\ud83d", '\\"[' * 300, "\\", "[" * 300]
    assert jsonio.load_strictly(json.dumps(value).encode()) == value


@pytest.mark.parametrize("filler", ["plain words ", "\\u00e9"], ids=["few escapes", "many escapes"])
def test_an_escaped_colon_hides_no_duplicate_key_in_a_long_body(filler):
    start = f'{{"text": "{filler * 5000}", "a": "\\u003A"'.encode()
    assert jsonio.load_strictly(start + b"}")["a"] == ":"
    with pytest.raises(InputError, match="duplicate key"):
        jsonio.load_strictly(start.replace(b'"a"', b'"a": 1, "a"') + b"}")
