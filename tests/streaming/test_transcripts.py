"""The response inspector, as transcripts of the events that it takes and the commands that it gives."""

import json

import pytest
from support.replies import API, Inspection, output_stage, through
from support.traffic import CANARY, CLEAN, LEAK
from support.wire_formats import DONE, Script, chunk, frame, stream, whole

from sluicegate.apis.deltas import HostedResult
from sluicegate.apis.jsonio import TooLarge
from sluicegate.apis.reply import Ending
from sluicegate.core import ToolCall
from sluicegate.streaming.inspector import State
from sluicegate.streaming.protocol import (
    BodyReceived,
    CatchUp,
    CheckFailed,
    CheckTools,
    ClaimIds,
    ClientIdle,
    DataReceived,
    Fault,
    Finish,
    HeadersReceived,
    Send,
    SetHeader,
    ToolsChecked,
    UnreadableReply,
    UpstreamClosed,
)

STREAM, WHOLE = HeadersReceived(200, {}, True), HeadersReceived(200, {}, False)
STOP = chunk(finish="stop")
BROKEN = Fault(502, "upstream_broken", "It broke.")


def raw(*events):
    return "".join(event if isinstance(event, str) else frame(event) for event in events).encode()


def data(*events):
    return DataReceived(raw(*events))


def say(text):
    return chunk({"content": text})


def call(index, name, arguments="{}"):
    function = {"name": name, "arguments": arguments}
    return chunk({"tool_calls": [{"index": index, "id": f"call_{name}", "function": function}]})


def events_of(command):
    return [json.loads(line[6:]) for line in command.data.splitlines() if line.startswith(b"data: {")]


def chat(**settings):
    inspection = Inspection(API["chat"], **settings)
    assert inspection(STREAM) == []
    return inspection


def test_clean_text_goes_as_it_came():
    reply = chat()
    assert reply(data(say("A lock lifts a narrow boat, too,"))) == [
        Send(raw(say("A lock lifts a narrow boat, too,")))
    ]
    assert reply(data(STOP)) == [Send(raw(STOP))]
    assert reply(data(DONE)) == [Send(raw(DONE), is_last=True)]
    assert reply(UpstreamClosed()) == [Finish(b"")]
    assert reply.inspector.state is State.ENDED


def test_what_may_be_a_canary_waits_until_it_is_not():
    reply, opening, closing = chat(), say(f"The model is the {CANARY[:7]}"), say(" from last year, in grey.")
    assert reply(data(opening)) == []
    assert reply(ClientIdle()) == [Send(b": keep-alive\n\n")]
    assert reply(data(closing, STOP)) == [Send(raw(opening, closing, STOP))]
    assert reply(ClientIdle()) == []


def test_a_canary_ends_the_stream_after_the_text_before_it():
    reply = chat()
    assert reply(data(say(f"The model is the {CANARY[:7]}"))) == []
    [finish] = reply(data(say(CANARY[7:] + " from last year.")))
    start, ending = (event["choices"][0] for event in events_of(finish))
    assert (start["delta"], ending["finish_reason"]) == ({"content": "The model is the "}, "content_filter")
    assert finish.data.endswith(DONE.encode())


@pytest.mark.parametrize(("before", "gap"), [(CLEAN, "\n\n"), ("", "")])
def test_a_refusal_message_ends_it_in_the_ordinary_way(before, gap):
    [finish] = chat(ending=Ending("Sorry.", filtered=False))(data(say(before + CANARY), STOP))
    ending = events_of(finish)[-1]["choices"][0]
    assert (ending["delta"]["content"], ending["finish_reason"]) == (gap + "Sorry.", "stop")


def test_a_call_waits_for_its_end_and_then_for_its_verdict():
    reply, halves = chat(), [call(0, "save", '{"path": '), call(0, "", '"a.txt"}')]
    halves[1]["choices"][0]["delta"]["tool_calls"][0].pop("id")
    assert reply(data(*halves)) == []
    assert reply(data(STOP)) == [CheckTools([ToolCall("save", {"path": "a.txt"}, "call_save")])]
    assert reply.inspector.state is State.CHECKING_TOOLS
    assert reply(ToolsChecked([False])) == [Send(raw(*halves, STOP))]


def test_a_stopped_call_leaves_no_gap_among_the_others():
    reply = chat()
    [check] = reply(data(call(0, "read"), call(1, "wipe"), call(2, "list"), STOP))
    assert [item.name for item in check.items] == ["read", "wipe", "list"]
    [sent] = reply(ToolsChecked([False, True, False]))
    calls = [own for event in events_of(sent) for own in event["choices"][0]["delta"].get("tool_calls", ())]
    assert [(own["index"], own["function"]["name"]) for own in calls] == [(0, "read"), (1, "list")]
    assert b"wipe" not in sent.data


def test_a_turn_whose_only_call_is_stopped_ends_as_a_cut():
    reply = chat()
    reply(data(call(0, "wipe"), chunk(finish="tool_calls")))
    [finish] = reply(ToolsChecked([True]))
    assert [event["choices"][0]["finish_reason"] for event in events_of(finish)] == [None, "content_filter"]
    assert b"wipe" not in finish.data


def test_half_a_call_never_leaves_when_the_upstream_breaks():
    reply = chat()
    assert reply(data(call(0, "save", '{"path": "/srv/da'))) == []
    [finish] = reply(UpstreamClosed(BROKEN))
    assert (finish.error, [event["error"]["code"] for event in events_of(finish)]) == (
        BROKEN.code,
        [BROKEN.code],
    )


def test_a_stream_without_an_ending_is_a_fault_but_its_text_goes():
    reply = chat()
    assert reply(data(say("Hi"))) == []
    [finish] = reply(UpstreamClosed())
    assert (finish.error, finish.data.startswith(raw(say("Hi")))) == ("upstream_unfinished", True)


def test_nothing_held_goes_after_a_failed_check():
    reply = chat()
    reply(data(say("Hi")))
    [finish] = reply(CheckFailed(Fault(503, "detector_unavailable", "Try again.")))
    assert [list(event) for event in events_of(finish)] == [["error"]]


def test_an_event_whose_type_is_no_string_is_scanned_like_any_unknown_one():
    first, *rest = (own.encode() for own in stream("messages", Script(CLEAN), {}))
    for text, is_cut in ((CLEAN, False), (LEAK, True)):
        odd = b"data: %b\n\n" % json.dumps({"type": {"note": text}}).encode()
        sent, cut, _ = through(API["messages"], [first, odd, *rest])
        assert (cut, odd in sent) == (is_cut, not is_cut)


def test_an_endless_event_is_refused():
    with pytest.raises(TooLarge, match="event_mb"):
        chat()(DataReceived(b"data: " + bytes(33 << 20)))


def test_a_leaking_header_is_dropped_and_cuts_the_reply():
    reply = Inspection(API["chat"])
    assert reply(HeadersReceived(200, {"x-debug": CANARY, "x-id": "r"}, False)) == [
        SetHeader("x-debug", None)
    ]
    [finish] = reply(BodyReceived(json.dumps(whole("chat", Script(CLEAN), {})).encode()))
    assert json.loads(finish.data)["choices"][0]["finish_reason"] == "content_filter"


def test_a_clean_whole_reply_keeps_its_bytes():
    reply, body = Inspection(API["chat"]), json.dumps(whole("chat", Script(CLEAN), {}), indent=1).encode()
    assert (reply(WHOLE), reply(BodyReceived(body))) == ([], [Finish(body)])


def test_a_page_is_no_reply():
    reply = Inspection(API["chat"])
    reply(WHOLE)
    with pytest.raises(UnreadableReply):
        reply(BodyReceived(b"<html>Sign in</html>"))


def test_an_error_passes_unless_it_leaks():
    for body, passes in (b'{"error": "no such model"}', True), (f"<p>{CANARY}</p>".encode(), False):
        reply = Inspection(API["chat"])
        reply(HeadersReceived(400, {}, False))
        assert (reply(BodyReceived(body)) == [Finish(body)]) == passes


def test_a_watched_reply_is_judged_only_when_it_has_gone():
    reply, output = chat(holds=False), output_stage()
    assert reply(data(say(LEAK), call(0, "save"), STOP, DONE)) == []
    assert (reply.inspector.state, reply.inspector.client_is_done) == (State.WATCHING, True)
    assert reply(CatchUp(output)) == [CheckTools([ToolCall("save", {}, "call_save")])]
    assert [finding.filter for finding in output.outcome().findings] == ["canary"]


def test_text_is_not_held_where_only_calls_are_enforced():
    reply = chat(enforces_output=False)
    assert reply(data(say(CANARY))) == [Send(raw(say(CANARY)))]
    assert reply(data(call(0, "save"))) == []


def test_ids_are_claimed_before_they_are_sent():
    reply, created = Inspection(API["responses"], claims=True), stream("responses", Script("Hi"), {})[0]
    reply(STREAM)
    claim, send = reply(data(created))
    assert (type(claim), claim.payload["response"]["id"], send) == (ClaimIds, "resp_1", Send(raw(created)))


@pytest.mark.parametrize(("name", "kind"), [("responses", "keepalive"), ("messages", "ping")])
def test_a_held_call_is_kept_alive_by_events_where_the_format_has_one(name, kind):
    reply = Inspection(API[name])
    reply(STREAM)
    reply(data(*stream(name, Script(arguments='{"path": "notes.txt"}'), {})[:5]))
    assert [event["type"] for event in events_of(reply(ClientIdle())[0])] == [kind]


def test_a_hosted_result_is_checked_before_the_call_that_follows_it():
    result = {"type": "web_fetch_tool_result", "tool_use_id": "srv_1", "content": "A page about locks."}
    message = whole("messages", Script(arguments="{}"), {})
    message["content"][:0] = [
        {"type": "server_tool_use", "id": "srv_1", "name": "web_fetch", "input": {}},
        result,
    ]
    reply = Inspection(API["messages"])
    reply(WHOLE)
    [check] = reply(BodyReceived(json.dumps(message).encode()))
    assert [type(item) for item in check.items] == [HostedResult, ToolCall]


def test_an_event_out_of_turn_is_a_bug():
    with pytest.raises(KeyError):
        Inspection(API["chat"])(data(STOP))
