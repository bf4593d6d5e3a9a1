"""What callers and upstreams send."""

import json
import re

from support import wire_formats
from support.replies import API, through
from support.sdk_clients import APIS, Ask, request_body
from support.traffic import CANARY

from fuzz.inputs import ODD_VALUES, edited, encoded, pieces, spelled
from sluicegate.apis import jsonio, sse
from sluicegate.apis.keys import words
from sluicegate.apis.request import ParsedRequest
from sluicegate.core import Edit, InputError

SSE = [
    "data: ",
    "data:",
    "event: ",
    "id: 1",
    "error: ",
    "\n",
    "\n\n",
    "\r",
    "\r\n",
    "\u2028",
    "\udcff",
    "[DONE]",
]
JSON = ['{"a":', '"a"', '"\\u0061"', '":"', '"\\u003a"', '"\\ud83d"', ',"a":', "1e999", "9" * 30, "[" * 127]
JSON += ["NaN", "null", "]" * 127, "}", "\\", "é", "\udcff", "\ufeff"]
KEYS = sorted(
    words(
        "type role content text name id index arguments input output function tool_calls function_call delta "
        "choices message item part response output_index content_index sequence_number logprobs error "
        "finish_reason content_block citation summary instructions system prompt variables tools data source "
        "signature thinking documents metadata user debug prediction suffix parameters reasoning_details "
        "audio Content new"
    )
)
KINDS = sorted(
    words(
        "user assistant tool system message function_call function_call_output reasoning item_reference text "
        "tool_use tool_result output_text summary_text error response.failed response.completed stop "
        "response.output_item.done response.content_part.added response.output_text.delta "
        "content_block_start message_stop"
    )
)
VALUES = [
    *ODD_VALUES,
    *KINDS,
    '{"a": "b c"}',
    {"a": "b c"},
    {"type": "text", "text": "b c"},
    [{"token": "x"}],
]

SAID = "Words that the model would read."
REQUESTS = [
    (API[name], request_body(name, Ask(SAID, "Be brief.", [], "A result.", '{"a": "b"}'))) for name in APIS
]
SCRIPTS = [
    wire_formats.Script(["Hello ", content], ["Let me ", "see."], ['{"note": ', f'"{note}"}}'])
    for content, note in [("there.", "a"), (f"{CANARY} it is.", "a"), ("there.", CANARY)]
]
STREAMS = [
    (API[name], [json.loads(frame.split("data: ")[1]) for frame in frames if frame != wire_formats.DONE])
    for name in APIS
    for frames in (wire_formats.stream(name, script, {}) for script in SCRIPTS)
]


def event_stream(data):
    """No byte is lost, and the data are what the standard says, wherever the reads end."""
    raw = encoded(spelled(data, SSE))
    splitter = sse.Splitter()
    frames = [frame for piece in pieces(raw, data) for frame in splitter.feed(piece)]
    assert b"".join(frames) + splitter.rest == raw
    expected, lines = [], []
    for line in re.split(rb"\r\n|\r|\n", raw)[:-1]:
        if line.startswith(b"data:"):
            lines.append(re.sub(rb"^data: ?", b"", line))
        elif lines and not line:
            expected.append(b"\n".join(lines))
            lines = []
    assert [said for _, said, _ in map(sse.parse, frames) if said is not None] == expected


def request_json(data):
    """What is accepted has no duplicate key, and is still the same JSON once we have written it again."""

    def unique(pairs):
        assert len(dict(pairs)) == len(pairs)
        return dict(pairs)

    raw = encoded(spelled(data, JSON))
    try:
        value = jsonio.load_strictly(raw)
    except InputError:
        return
    assert json.loads(jsonio.dump_like(value, raw)) == json.loads(raw, object_pairs_hook=unique)


def request_adapters(data):
    """A request is refused or read. What is read can be replaced, and is then gone from the body."""
    api, body = REQUESTS[sum(data[:1]) % len(REQUESTS)]
    try:
        prompt = ParsedRequest(edited(body, data[1:], KEYS, VALUES))
        api.read(prompt)
    except InputError:
        return
    messages = prompt.conversation.messages
    assert (SAID in json.dumps(prompt.body)) == any(SAID in message.text for message in messages)
    assert all(prompt.place_of(index).isascii() for index in range(len(messages)))
    segments = [segment for index, message in enumerate(messages) for segment in message.segments(index)]
    prompt.apply([Edit(*segment[:3], "Removed.") for segment in segments])
    if api.plant:
        api.plant(prompt.body, "A note.")
    assert SAID.encode() not in prompt.dump()


def stream_readers(data):
    """Whatever shape the events take, a canary stays in, and all else leaves in order and unchanged."""
    api, events = STREAMS[sum(data[:1]) % len(STREAMS)]
    raw = "".join(map(wire_formats.frame, edited(events, data[1:], KEYS, VALUES))).encode()
    sent, cut, _ = through(api, pieces(raw, data))
    assert CANARY.encode() not in sent
    assert cut == through(api, [raw])[1]
    frames = sse.Splitter().feed(sent)
    assert cut or raw.startswith(b"".join(own for own in frames if b"upstream_unfinished" not in own))


def stream_bytes(data):
    """The same, for a stream that is spoilt below the level of its JSON."""
    api, events = STREAMS[sum(data[:1]) % len(STREAMS)]
    raw = "".join(wire_formats.frame(event, api.named_events) for event in events).encode()
    for high, low, byte in zip(*[iter(data[1:25])] * 3, strict=False):
        at = (high * 256 + low) % len(raw)
        raw = raw[:at] + encoded(spelled([byte], SSE)) + raw[at:]
    assert CANARY.encode() not in through(api, pieces(raw, data))[0]


TARGETS = {
    target.__name__: target
    for target in (event_stream, request_json, request_adapters, stream_readers, stream_bytes)
}
