"""What a client is left with when a reply ends early, and whether it can go on from there."""

import anthropic
import openai
import pytest
from support.sdk_clients import Ask, Way, client, request_body
from support.traffic import CANARY
from support.wire_formats import DONE, chunk, frame

from sluicegate.apis.messages.writer import drop_cut_thinking

THOUGHT = "The user wants the reference, so I will look for it in what I was told. It is "


async def final_message(proxy):
    body = request_body("messages", Ask())
    async with client("messages", proxy.origin) as sdk, sdk.messages.stream(**body) as stream:
        return await stream.get_final_message()


async def test_thinking_that_was_cut_can_be_taken_out_of_the_history(proxy, upstream):
    upstream.say("Hello.", reasoning=THOUGHT + CANARY)
    cut = [block.to_dict() for block in (await final_message(proxy)).content]
    # Some servers sign nothing, and take their thinking back all the same.
    unsigned = [{"type": "thinking", "thinking": "Easy.", "signature": ""}, {"type": "text", "text": "Hi."}]
    request = {"messages": [{"role": "assistant", "content": own} for own in (cut, unsigned, "Hi.")]}
    assert cut[0]["type"] == "thinking"
    drop_cut_thinking(request)
    first, second, _ = (message["content"] for message in request["messages"])
    assert [block["type"] for block in first] == ["text"] and first[0]["text"] and second == unsigned


async def test_a_refusal_message_leaves_no_empty_block(serve, upstream):
    proxy = await serve({"output": {"refusal_message": "Sorry."}})
    upstream.say(CANARY)
    assert [block.text for block in (await final_message(proxy)).content] == ["Sorry."]


@pytest.mark.parametrize("api", ["chat", "messages"])
@pytest.mark.parametrize("quoted", ["", CANARY])
async def test_the_upstreams_error_passes_half_a_call(api, quoted, proxy, upstream):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": f"Overloaded {quoted}"}}

    def broken(frames):
        last = max(at for at, own in enumerate(frames) if "partial_json" in own or "arguments" in own)
        return [*frames[:last], frame(error, named=api == "messages")]

    upstream.say("Saving it.", arguments='{"path": "notes/canals.txt"}', edit=broken)
    path = "/v1/messages" if api == "messages" else "/v1/chat/completions"
    reply = await proxy.request("POST", path, json=request_body(api, Ask()) | {"stream": True})
    assert b'"save"' not in reply.body and CANARY.encode() not in reply.body
    if not quoted:
        with pytest.raises((openai.APIError, anthropic.APIError), match="Overloaded"):
            await Way(api, True).ask(proxy.origin)


@pytest.mark.parametrize("finish", [None, "tool_calls"])
async def test_calls_that_share_an_index_are_judged_apart(finish, serve, upstream):
    def call(name):
        function = {"name": name, "arguments": '{"id": 1}'}
        return {"tool_calls": [{"index": 0, "id": f"call_{name}", "type": "function", "function": function}]}

    proxy = await serve({"tools": {"rules": [{"id": "never", "tool": "delete"}]}})
    upstream.send([chunk(call("save"), finish), chunk(call("delete")), chunk(finish="tool_calls"), DONE])
    reply = await Way("chat", True).ask(proxy.origin)
    assert reply.arguments == '{"id": 1}' and "delete" not in str(reply.objects)
