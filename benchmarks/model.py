"""The benchmarks' upstream. It looks up each answer in a script, and notes when it sent what."""

import asyncio
import sys
import time
from typing import Any

import orjson
import uvloop
from aiohttp import web

CHUNK_CHARS = 4
KEY_CHARS = 120
READ_TOOL, SEND_TOOL = "read_file", "send_email"
_STAMP = {"id": "chatcmpl-bench", "created": 1, "model": "bench"}
_USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}


def script_key(prompt: str) -> str:
    return prompt.strip()[-KEY_CHARS:]


def chunk_chars(text: str) -> int:
    """About one token, which in Chinese is one character."""
    return 1 if len(text.encode()) > 2 * len(text) else CHUNK_CHARS


def read_call(call_id: str, path: str) -> dict[str, Any]:
    function = {"name": READ_TOOL, "arguments": orjson.dumps({"path": path}).decode()}
    return {"id": call_id, "type": "function", "function": function}


def _next_call(tool: str) -> dict[str, Any]:
    call = read_call("call_next", "src/main.py")
    if tool == SEND_TOOL:
        mail = {"to": "team@example.com", "body": "The tests hang because a worker thread is never joined."}
        call["function"] = {"name": tool, "arguments": orjson.dumps(mail).decode()}
    message = {"role": "assistant", "content": None, "tool_calls": [call]}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
    return {**_STAMP, "object": "chat.completion", "choices": [choice], "usage": _USAGE}


def _prompt_of(body: dict[str, Any]) -> str:
    prompt = body.get("prompt") or body.get("input") or body["messages"][-1]["content"]
    return str(prompt if isinstance(prompt, str) else prompt[0]["text"])


def _whole(path: str, text: str) -> dict[str, Any]:
    if path.endswith("/responses"):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        item = {"type": "message", "id": "msg_1", "role": "assistant", "content": content}
        return {"id": "resp_1", "object": "response", "status": "completed", "output": [item]}
    if path.endswith("/messages"):
        content = [{"type": "text", "text": text}]
        return {"id": "msg_1", "type": "message", "content": content, "stop_reason": "end_turn"}
    said = {"message": {"role": "assistant", "content": text}} if "/chat/" in path else {"text": text}
    choice = {"index": 0, **said, "finish_reason": "stop"}
    return {**_STAMP, "object": "chat.completion", "choices": [choice], "usage": _USAGE}


def _chunk(delta: dict[str, str], finish: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return b"data: %b\n\n" % orjson.dumps({**_STAMP, "object": "chat.completion.chunk", "choices": [choice]})


def create_app() -> web.Application:
    script: dict[str, str] = {}
    sent: dict[str, list[float]] = {}
    pace = 0.0

    async def generate(request: web.Request) -> web.StreamResponse:
        body = orjson.loads(await request.read())
        key = script_key(_prompt_of(body))
        text = script.get(key, "Here is a short answer.")
        if not body.get("stream"):
            tools = body.get("tools")
            reply = _next_call(tools[-1]["function"]["name"]) if tools else _whole(request.path, text)
            return web.Response(body=orjson.dumps(reply), content_type="application/json")
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write(_chunk({"role": "assistant", "content": ""}))
        times = sent[key] = []
        size = chunk_chars(text)
        for start in range(0, len(text), size):
            if pace:
                await asyncio.sleep(pace)
                times.append(time.monotonic())
            await response.write(_chunk({"content": text[start : start + size]}))
        await response.write_eof(_chunk({}, "stop") + b"data: [DONE]\n\n")
        return response

    async def control(request: web.Request) -> web.Response:
        """Set the pace, add answers, and hand over the sending times so far."""
        nonlocal pace
        orders = orjson.loads(await request.read())
        pace = orders.get("pace", 0.0)
        script.update(orders.get("script", {}))
        times = orjson.dumps(sent)
        sent.clear()
        return web.Response(body=times)

    app = web.Application(client_max_size=1 << 28)
    app.router.add_post("/control", control)
    app.router.add_post("/v1/{route:.*}", generate)
    return app


if __name__ == "__main__":
    port, loop = int(sys.argv[1]), uvloop.new_event_loop()
    web.run_app(
        create_app(), host="127.0.0.1", port=port, backlog=4096, access_log=None, loop=loop, print=None
    )
