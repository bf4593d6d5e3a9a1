"""A body of very many small values must let other callers' work in, as a long text does."""

import pytest
from support.inspection import parse

from sluicegate.apis import jsonio, references
from sluicegate.core.pausing import on_pause

MESSAGES = [{"role": "user", "content": "Hello"}]


@pytest.fixture
def pauses():
    seen = []
    token = on_pause.set(lambda: seen.append(1))
    yield seen
    on_pause.reset(token)


@pytest.mark.parametrize("value", [[], 1, "a"], ids=str)
@pytest.mark.parametrize("key", ["documents", "unknown", "response_format", "metadata"])
def test_reading_many_values_pauses(key, value, pauses):
    parse("chat", {"messages": MESSAGES, key: {"list": [value] * 50_000}})
    assert len(pauses) >= 50


def test_looking_for_ids_among_many_values_pauses(pauses):
    references.References().read({"input": [[1] * 50_000]}, references.MODEL_FIELDS)
    assert len(pauses) >= 50


def test_a_short_body_of_many_values_counts_as_long_work():
    assert jsonio.parsing_work(b"[" + b"[]," * 10_000 + b"[]]") > jsonio.parsing_work(
        b'"%b"' % (b"a" * 500_000)
    )


def test_too_many_arrays_are_refused_but_brackets_in_strings_are_not():
    with pytest.raises(jsonio.TooLarge, match="arrays"):
        jsonio.load_strictly(b"[" + b"[ ], " * jsonio.MAX_ARRAYS + b"[]]")
    assert len(jsonio.load_strictly(b"[" + b'"[[[[[[[[[", ' * 200_000 + b"[]]")) == 200_001
