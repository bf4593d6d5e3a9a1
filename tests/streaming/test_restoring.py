"""Stand-ins in a reply, as bytes in and bytes out."""

import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.credentials import credential
from support.wire_formats import DONE, PATHS, Script, chunk, frame, stream, whole

from sluicegate.apis import APIS
from sluicegate.core import Message, Role
from sluicegate.core.edits import spliced
from sluicegate.filters.masking.known import KnownValues
from sluicegate.filters.masking.masker import Masker
from sluicegate.filters.masking.recognisers import MASK_KINDS
from sluicegate.filters.masking.stand_ins import AS_SENT, MaskedValue, Reach, StandIns
from sluicegate.streaming.restoring import Restorer

API = {api.name: api for api in APIS}
VALUES = [
    *("jo.o'neil@example.org", "+44 20 7946 0958", "4111 1111 1111 1111", "536-22-1874", "203.0.113.42"),
    *("I am Zoë Müller-Smith", "12 Mill Lane, Leeds", credential("private_key"), 'T"7\\\t😀'),
]
NEAR_MISSES = ["[", "]", "[EMAIL_", "email", "NAME_2", "[PHONE_2AAAAAAA]", "\\", "\\n", '"', " ", "\n", "_"]
prompts = st.lists(st.sampled_from(VALUES) | st.sampled_from(NEAR_MISSES) | st.text(max_size=6), max_size=10)
SPELLINGS = [str, str.lower, str.title, lambda own: own[1:-1], lambda own: own.replace("_", "\\_")]


@pytest.fixture(scope="module")
def masker():
    return Masker([*MASK_KINDS, "ticket_no"], {"ticket_no": r'T"\d\\\t.'}, ())


def masked(masker, text):
    stand_ins = StandIns(b"key")
    edits = [
        (start, end, stand_ins.add(MaskedValue(kind, text[start:end], Reach.ANYWHERE)))
        for start, end, kind in masker.find(Message(Role.USER, text), KnownValues())
    ]
    return spliced(text, edits), stand_ins


def one_value(value="jo@example.org"):
    stand_ins = StandIns(b"key")
    return stand_ins.add(MaskedValue("email", value, Reach.ANYWHERE)), stand_ins


def pieces(text, cuts):
    return [
        text[start:end]
        for start, end in pairwise(sorted({0, len(text), *(cut % (len(text) + 1) for cut in cuts)}))
    ]


def restored(api, script, stand_ins):
    restorer = Restorer(API[api], {}, stand_ins)
    return b"".join(restorer.feed(own.encode()) for own in stream(api, script, {}))


def heard(data):
    """The streamed content and arguments."""
    content = arguments = ""
    for line in data.split(b"\n"):
        event = json.loads(line[6:]) if line.startswith(b"data: {") else {}
        choice = event.get("choices", [event])[0]
        delta = choice.get("delta", choice if "choices" in event else {})
        if isinstance(delta, str):
            delta = {"partial_json" if "arguments" in event["type"] else "text": delta}
        content += delta.get("content") or delta.get("text", "")
        arguments += delta.get("partial_json", "")
        arguments += "".join(call["function"]["arguments"] for call in delta.get("tool_calls", ()))
    return content, arguments


@pytest.mark.parametrize("api", PATHS)
@settings(max_examples=100, derandomize=True, deadline=None)
@given(parts=prompts, cuts=st.lists(st.integers(0, 999), max_size=40) | st.just(range(999)))
def test_an_echoed_prompt_is_restored_exactly_at_any_chunking(api, masker, parts, cuts):
    prompt = "".join(parts)
    sent, stand_ins = masked(masker, prompt)
    call = "" if api == "completions" else json.dumps({"text": sent})
    content, arguments = heard(restored(api, Script(pieces(sent, cuts), "", pieces(call, cuts)), stand_ins))
    assert content == prompt
    assert not call or json.loads(arguments) == {"text": prompt}
    body = json.dumps(whole(api, Script(sent), {})).encode()
    assert json.loads(Restorer(API[api], {}, stand_ins).body(body)) == whole(api, Script(prompt), {})


@pytest.mark.parametrize("spell", SPELLINGS)
def test_a_stand_in_that_the_model_respells_is_restored_at_any_split(masker, spell):
    prompt = "; ".join(VALUES)
    sent, stand_ins = masked(masker, prompt)
    assert len(stand_ins.by_tag) >= len(VALUES) - 2
    answer = AS_SENT.sub(lambda match: spell(match[0]), sent)
    call = json.dumps([answer])
    for cuts in [range(999), *(range(first, 999, 7) for first in range(7))]:
        content, arguments = heard(
            restored("chat", Script(pieces(answer, cuts), "", pieces(call, cuts)), stand_ins)
        )
        assert [content] == json.loads(arguments) == [prompt]


@pytest.mark.parametrize("api", PATHS)
def test_a_stream_without_a_stand_in_keeps_its_bytes(api):
    script = Script(["Send an", " email", ", as in [", "1], to", " me"], "Use an e", ['{"e', 'mail": 2}'])
    assert restored(api, script, one_value()[1]) == "".join(stream(api, script, {})).encode()


def test_text_waits_only_while_it_could_be_a_stand_in():
    stand_in, stand_ins = one_value()
    restorer = Restorer(API["chat"], {}, stand_ins)
    said = ["Hi", " " + stand_in[:4], stand_in[4:9], stand_in[9:], "!"]
    sent = [heard(restorer.feed(frame(chunk({"content": text})).encode()))[0] for text in said]
    assert sent == ["Hi", "", " ", "jo@example.org", "!"]


def test_choices_that_take_turns_are_restored_apart():
    stand_in, stand_ins = one_value()
    frames = [frame(chunk({"content": own}, index=index)) for own in stand_in for index in (0, 1)]
    data = Restorer(API["chat"], {}, stand_ins).feed("".join([*frames, DONE]).encode())
    assert heard(data)[0] == "jo@example.org" * 2


def test_a_stream_that_breaks_off_gives_up_what_it_held():
    restorer = Restorer(API["chat"], {}, one_value()[1])
    assert restorer.feed(frame(chunk({"content": "To [EM"})).encode()) == b""
    assert heard(restorer.feed(b"", final=True))[0] == "To [EM"
