import json

import pytest
from support.gateway_calls import LiteLlmCall, portkey_hook, said, tool_call
from support.traffic import CLEAN, body
from support.wire_formats import Script, whole

EMAIL = "ann.lee@acme.example"
ASKED = f"Write to {EMAIL} about the lock, and copy in {EMAIL}"
MASKING = {"input": {"mask": ["email"]}}


async def masked_by_litellm(proxy):
    call = LiteLlmCall(proxy)
    reply = await call.request(said(ASKED))
    assert EMAIL not in json.dumps(reply)
    return call, reply["texts"][0]


@pytest.mark.parametrize("output", ["block", "off"])
@pytest.mark.parametrize("step", [1, 4, 9, 20, 500])
async def test_litellm_gets_the_value_back_at_any_split(serve, output, step):
    call, masked = await masked_by_litellm(await serve(MASKING | {"output": {"mode": output}}))
    history, _ = await call.stream(f"{masked}. {CLEAN}{masked}", step)
    assert history[-1] == f"{ASKED}. {CLEAN}{ASKED}"


async def test_litellm_gets_the_value_back_in_a_call_and_from_another_replica(serve):
    call, masked = await masked_by_litellm(await serve(MASKING))
    elsewhere = LiteLlmCall(await serve(MASKING))
    assert "texts" not in await elsewhere.answer(masked)
    elsewhere.fields = call.fields
    for own in (call, elsewhere):
        reply = await own.answer(masked, tool_calls=[tool_call("mail", text=masked)])
        assert (reply["texts"], reply["tool_calls"]) == ([ASKED], [tool_call("mail", text=ASKED)])


async def test_portkey_gets_the_value_back_from_any_replica(serve):
    replicas = [await serve(MASKING), await serve(MASKING)]
    sent = (await portkey_hook(replicas[0], body(prompt=ASKED)))["transformedData"]["request"]["json"]
    assert EMAIL not in json.dumps(sent)
    for proxy in replicas:
        reply = await portkey_hook(proxy, sent, whole("chat", Script(sent["messages"][-1]["content"]), {}))
        assert reply["transformedData"]["response"]["json"] == whole("chat", Script(ASKED), {})


async def test_portkeys_embeddings_are_masked(serve):
    reply = await portkey_hook(await serve(MASKING), {"input": [ASKED]}, requestType="embed")
    [masked] = reply["transformedData"]["request"]["json"]["input"]
    assert "about the lock" in masked and EMAIL not in masked


async def test_the_plain_route_restores_from_the_request_alone(serve):
    async def check(**fields):
        return json.loads((await proxy.request("POST", "/v1/check", json=fields)).body)

    proxy, request = await serve(MASKING), body(prompt=ASKED)
    masked = (await check(request=request))["request"]["messages"][-1]["content"]
    reply = await check(request=request, response=whole("chat", Script(masked), {}), request_checked=True)
    assert EMAIL not in masked and reply["response"] == whole("chat", Script(ASKED), {})
