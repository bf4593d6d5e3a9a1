"""The demo model's server: chat completions, streamed by sse-starlette."""

import asyncio
from collections.abc import AsyncIterator

from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from sluicegate.apis import chat, choices, jsonio
from sluicegate.apis.base import DONE, openai_error
from sluicegate.apis.chat.request import read_conversation
from sluicegate.apis.chat.writer import ChatWriter
from sluicegate.core import InputError, Role
from sluicegate.demo import script

_TOKEN_CHARACTERS = 4
_TOKEN_SECONDS = 0.02


def create_app() -> Starlette:
    return Starlette(
        routes=[Route("/v1/chat/completions", _complete, methods=["POST"]), Route("/v1/models", _models)]
    )


async def _models(request: Request) -> Response:
    model = {"id": script.MODEL, "object": "model", "created": 0, "owned_by": "sluicegate"}
    return JSONResponse({"object": "list", "data": [model]})


async def _complete(request: Request) -> Response:
    try:
        body = jsonio.load_strictly(await request.body())
        prompts = read_conversation(body).texts(Role.USER)
    except InputError as error:
        return JSONResponse(openai_error(400, "invalid_request", str(error)), 400)
    text = script.answer(prompts[-1] if prompts else "")
    if body.get("stream"):
        return EventSourceResponse(_stream(text))
    return JSONResponse(chat.API.compose(text, script.MODEL))


async def _stream(text: str) -> AsyncIterator[str]:
    head = choices.head(ChatWriter.chunk_kind, script.MODEL)

    def chunk(delta: dict[str, str], finish: str | None = None) -> str:
        return jsonio.dump(
            head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
        ).decode()

    yield chunk({"role": "assistant", "content": ""})
    for start in range(0, len(text), _TOKEN_CHARACTERS):
        await asyncio.sleep(_TOKEN_SECONDS)
        yield chunk({"content": text[start : start + _TOKEN_CHARACTERS]})
    yield chunk({}, "stop")
    yield DONE.decode()
