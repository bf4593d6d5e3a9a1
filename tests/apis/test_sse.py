import pytest
from hypothesis import given
from hypothesis import strategies as st

from sluicegate.apis import sse


def read(chunks):
    splitter = sse.Splitter()
    frames = [frame for chunk in chunks for frame in splitter.feed(chunk)]
    assert b"".join(frames) + splitter.rest == b"".join(chunks)
    return [parsed for frame in frames if (parsed := sse.parse(frame)) != (None, None, [])]


@pytest.mark.parametrize("end", [b"\n", b"\r", b"\r\n"])
def test_every_line_end_at_every_split(end):
    raw = b"event: a\ndata: 1\ndata:2\n\n: note\n\ndata: 3\n\n".replace(b"\n", end)
    expected = [(b"a", b"1\n2", []), (None, None, [b": note"]), (None, b"3", [])]
    assert read([bytes([byte]) for byte in raw]) == expected
    for cut in range(len(raw)):
        assert read([raw[:cut], raw[cut:]]) == expected


def test_a_bom_is_skipped_and_a_unicode_line_separator_is_data():
    text = '"a\u2028b\x85c"'.encode()
    assert read([b"\xef\xbb\xbfdata: " + text + b"\n\n"]) == [(None, text, [])]


def test_an_unfinished_frame_waits():
    splitter = sse.Splitter()
    assert splitter.feed(b"data: 1\r\n") == []
    assert splitter.rest == b"data: 1\r\n"


@given(
    st.lists(st.sampled_from([b"data: x", b"data:", b"event: e", b":c", b"\n", b"\r", b"\r\n"])), st.data()
)
def test_the_events_do_not_depend_on_the_reads(tokens, data):
    raw = b"".join(tokens) + b"\n\n\n"
    cuts = sorted(data.draw(st.sets(st.integers(0, len(raw)))))
    assert read([raw[start:end] for start, end in zip([0, *cuts], [*cuts, len(raw)], strict=True)]) == read(
        [raw]
    )


@given(st.binary().filter(lambda data: b"\r" not in data))
def test_what_is_encoded_parses_back(data):
    assert read([sse.encode(data, b"name")]) == [(b"name", data, [])]
