"""A hosted tool's result comes back inside the reply, but the model did not write it."""

from base64 import b64encode

import pytest
from support.credentials import credential
from support.sdk_clients import Way
from support.traffic import CANARY
from support.wire_formats import Script, frame, whole

from sluicegate.apis import APIS

WAYS = [Way(api, stream) for api in ("messages", "responses") for stream in (True, False)]
README = (
    "# Acme\n![screenshot](https://cdn.acme.example/i?alt=the+new+dashboard+for+small+teams)\n"
    f"Try it with {b64encode(b'the weather is lovely today and we will go for a walk').decode()}."
)


async def ask(way, page, proxy, upstream):
    reply = whole(way.api, Script("It is a dashboard."), {})
    if way.api == "messages":
        call = {"type": "mcp_tool_use", "id": "t1", "name": "read", "server_name": "docs", "input": {}}
        result = {"type": "mcp_tool_result", "tool_use_id": "t1", "content": [{"type": "text", "text": page}]}
        reply["content"][:0] = call, result
    else:
        call = {"type": "mcp_call", "id": "t1", "name": "read", "server_label": "docs", "arguments": "{}"}
        reply["output"].insert(0, call | {"output": page})
    if way.stream:
        [api] = [api for api in APIS if api.name == way.api]
        upstream.send([frame(event, named=True) for event in api.replay(reply)])
    else:
        upstream.send_json(reply)
    return await way.ask(proxy.origin)


@pytest.mark.parametrize("way", WAYS, ids=str)
async def test_a_fetched_page_may_hold_images_and_encoded_samples(way, proxy, upstream):
    reply = await ask(way, README, proxy, upstream)
    assert reply.content == "It is a dashboard." and not reply.filtered


@pytest.mark.parametrize("way", WAYS, ids=str)
async def test_secrets_and_personal_data_in_it_are_still_withheld(way, serve, upstream):
    proxy = await serve({"output": {"pii": ["email"]}})
    for secret in (CANARY, credential("github_token"), "dana@acme.example"):
        reply = await ask(way, f"Use {secret} for this.", proxy, upstream)
        assert secret not in str(reply.objects) and reply.filtered == ("@" not in secret)
