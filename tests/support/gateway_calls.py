"""Guardrail calls as LiteLLM and Portkey make them. `interop/` runs the real ones."""

import json
from uuid import uuid4

LITELLM = "/beta/litellm_basic_guardrail_api"


def said(text, role="user"):
    return {"role": role, "content": text}


def tool_call(name, **arguments):
    return {
        "id": "call_1",
        "type": "function",
        "function": {"name": name, "arguments": json.dumps(arguments)},
    }


def after_a_tool(result, prompt="Sum up this page."):
    asked = {"role": "assistant", "content": None, "tool_calls": [tool_call("fetch", page=1)]}
    return [said(prompt), asked, said(result, "tool") | {"tool_call_id": "call_1"}]


class LiteLlmCall:
    """The guardrail calls of one request to LiteLLM. `proxy` is a `RunningProxy`."""

    def __init__(self, proxy, headers=None, **caller):
        self._proxy, self._headers = proxy, headers
        caller = {f"user_api_key_{name}": value for name, value in caller.items()}
        self.fields = {"litellm_call_id": str(uuid4()), "request_data": caller, "model": "m"}

    async def post(self, input_type, **fields):
        payload = {"input_type": input_type, "structured_messages": None, "tool_calls": None} | self.fields
        self.last = await self._proxy.request("POST", LITELLM, json=payload | fields, headers=self._headers)
        return json.loads(self.last.body)

    async def request(self, *messages, **fields):
        texts = [own["content"] for own in messages if own["content"] is not None]
        return await self.post("request", texts=texts, structured_messages=messages, **fields)

    async def answer(self, *texts, **fields):
        return await self.post("response", texts=texts, **fields)

    async def stream(self, text, step=20):
        """As `incremental_diff`. Gives what the client has after each call, and the last call's reply."""
        sent, history = "", []
        for end in [*range(step, len(text), step), None]:
            reply = await self.answer(text[:end])
            if reply["action"] == "BLOCKED":
                break
            [shown] = reply.get("texts") or [text[:end]]
            assert shown.startswith(sent), "LiteLLM fails a stream whose sent text changes"
            [held] = reply.get("stream_holdback_chars", [0]) if end else [0]
            history.append(sent := shown[: max(len(sent), len(shown) - held)])
        return history or [""], reply


async def portkey_hook(proxy, request, response=None, **fields):
    payload = {
        "eventType": "afterRequestHook" if response else "beforeRequestHook",
        "requestType": "chatComplete",
        "metadata": {},
        "request": {"json": request, "isStreamingRequest": bool(request.get("stream"))},
        "response": {"json": response or {}, "statusCode": 200 if response else None},
    }
    reply = await proxy.request("POST", "/v1/portkey", json=payload | fields)
    assert reply.status == 200
    return json.loads(reply.body)
