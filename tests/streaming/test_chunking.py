"""The queue between the gates and the client, with no socket."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.replies import API, through
from support.sdk_clients import APIS as NAMES
from support.traffic import CANARY, CLEAN
from support.wire_formats import DONE, Script, chunk, frame, stream, whole


def content_of(raw):
    events = (json.loads(line[6:]) for line in raw.splitlines() if line.startswith(b"data: {"))
    said = [(event.get("choices") or [event])[0] for event in events]
    deltas = [part.get("delta", part if "finish_reason" in part else {}) for part in said]
    return "".join(d if isinstance(d, str) else d.get("content") or d.get("text") or "" for d in deltas)


def split(whole, data):
    cuts = sorted(data.draw(st.sets(st.integers(1, len(whole) - 1), max_size=12)))
    return [whole[start:end] for start, end in zip([0, *cuts], [*cuts, len(whole)], strict=True)]


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=40)
@given(
    before=st.text('ab Zé😀\n\u2028"\\.', min_size=2, max_size=20),
    secret=st.sampled_from(["", CANARY[:-6], CANARY, " ".join(CANARY.lower())]),
    single_bytes=st.booleans(),
    data=st.data(),
)
def test_neither_deltas_nor_reads_change_what_is_released(name, before, secret, single_bytes, data):
    text = f"{before} {secret} is it."
    raw = "".join(stream(name, Script(split(text, data)), {})).encode()
    sent, cut, _ = through(API[name], [bytes([byte]) for byte in raw] if single_bytes else split(raw, data))
    assert cut == (len(secret) >= len(CANARY))
    if cut:
        assert f"{before} ".startswith(content_of(sent))
        assert content_of(sent) == content_of(
            through(API[name], ["".join(stream(name, Script([text]), {})).encode()])[0]
        )
    else:
        assert sent == raw


@pytest.mark.parametrize("name", NAMES)
def test_an_event_like_the_last_is_not_read_again(name, monkeypatch):
    reader, read = API[name].reader, []
    read_event = reader.read_event
    monkeypatch.setattr(
        reader, "read_event", lambda own, *given: read.append(given) or read_event(own, *given)
    )
    raw = "".join(stream(name, Script(CLEAN * 4), {})).encode()
    assert through(API[name], [raw])[0] == raw
    assert len(read) < 12 < raw.count(b"data:") / 8


@pytest.mark.parametrize(
    "other",
    [
        lambda text: chunk({"content": "a", "refusal": text}),
        lambda text: chunk({"content": [text]}),
        lambda text: chunk({"content": "a"}, note=text),
        lambda text: chunk({"content": "a"}) | {"note": text},
    ],
)
def test_an_event_that_differs_in_more_than_its_text_is(other):
    events = [*[chunk({"content": "a"})] * 3, other(CANARY[::-1].lower())]
    sent, cut, _ = through(API["chat"], [(frame(event)).encode() for event in events] + [DONE.encode()])
    assert cut
    assert b"dihcro" not in sent


@pytest.mark.parametrize("name", NAMES)
def test_repeats_ids_and_padding_cost_no_gate(name):
    raw = "".join(stream(name, Script(CLEAN), {"instructions": "Be brief."})).encode()
    assert through(API[name], [raw]) == (raw, False, 1)


@pytest.mark.parametrize("name", NAMES)
def test_a_replayed_reply_is_a_finished_stream_of_the_same_text(name):
    api = API[name]
    raw = api.encode(api.replay(whole(name, Script(CLEAN), {})))
    assert through(api, [raw])[:2] == (raw, False)
    assert content_of(raw) == CLEAN


@pytest.mark.parametrize(
    ("name", "usual", "odd"),
    [
        ("messages", '_start", "index": 0', '_start", "index": []'),
        (
            "messages",
            '0, "content_block": {"type": "text", "text": ""',
            '[], "content_block": {"type": "text", "text": "a"',
        ),
        ("responses", '"output_index": 0, "content_index": 0, "part"', '"output_index": [], "part"'),
        ("responses", '"content": []', '"content": 1'),
        ("responses", '"text": ""', '"text": ["x"]'),
    ],
)
def test_an_event_of_an_odd_shape_does_not_cost_a_cut_its_ending(name, usual, odd):
    raw = "".join(stream(name, Script([CLEAN, CANARY]), {}))
    assert usual in raw
    sent, cut, _ = through(API[name], [raw.replace(usual, odd).encode()])
    assert cut and CANARY.encode() not in sent
    assert b"message_stop" in sent or b"response.incomplete" in sent
