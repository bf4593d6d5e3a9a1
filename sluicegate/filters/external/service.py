"""Guards that are reached over HTTP."""

from typing import Annotated, Any, TypeVar

import httpx
from pydantic import BaseModel, Field, ValidationError

from sluicegate.core import DetectorError
from sluicegate.core.settings import read_variable
from sluicegate.filters.external.base import Guard
from sluicegate.filters.external.settings import (
    JudgeSettings,
    LlamaGuardSettings,
    ModerationSettings,
    PromptShieldsSettings,
)

LARGEST_REPLY = 1 << 20
PROMPT_CHARS = 2000


class ServiceReply(BaseModel, strict=True):
    """Strict, so that a field which is missing or of another type can never read as a pass."""


Shape = TypeVar("Shape", bound=ServiceReply)


class _Message(ServiceReply):
    content: str


class _Choice(ServiceReply):
    message: _Message


class _ChatReply(ServiceReply):
    choices: Annotated[list[_Choice], Field(min_length=1)]


def read_reply(shape: type[Shape], data: str | bytes) -> Shape:
    try:
        return shape.model_validate_json(data)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"][:3]))
        raise DetectorError("its reply cannot be read" + (f" at {where}" if where else "")) from None


def abridged(prompt: str) -> str:
    """A long prompt's two ends. It is only context here: the input stage reads all of it."""
    half = PROMPT_CHARS // 2
    return prompt if len(prompt) <= PROMPT_CHARS else f"{prompt[:half]} […] {prompt[-half:]}"


class ServiceGuard(Guard):
    key_header, key_prefix = "Authorization", "Bearer "

    def __init__(
        self,
        settings: JudgeSettings | LlamaGuardSettings | ModerationSettings | PromptShieldsSettings,
        query: dict[str, str] | None = None,
    ) -> None:
        super().__init__(settings, settings.window_chars)
        variable, url = settings.api_key_env, httpx.URL(settings.url)
        self._client = httpx.AsyncClient(
            base_url=url.copy_with(query=None),
            params=url.params.merge(query),
            headers={self.key_header: self.key_prefix + read_variable(variable)} if variable else {},
            timeout=None,  # `check` holds the one time-out
        )

    async def post(self, path: str, body: dict[str, Any], shape: type[Shape]) -> Shape:
        data = b""
        try:
            async with self._client.stream("POST", path, json=body) as response:
                if response.status_code != httpx.codes.OK:
                    raise DetectorError(f"it answered with status {response.status_code}")
                async for piece in response.aiter_bytes():
                    if len(data := data + piece) > LARGEST_REPLY:
                        raise DetectorError("its reply is too large")
        except httpx.HTTPError as error:
            raise DetectorError(f"it cannot be reached ({type(error).__name__})") from None
        return read_reply(shape, data)

    async def chat(self, turns: list[tuple[str, str]], **fields: Any) -> str:
        messages = [{"role": role, "content": content} for role, content in turns]
        reply = await self.post("chat/completions", fields | {"messages": messages}, _ChatReply)
        return reply.choices[0].message.content

    async def close(self) -> None:
        await self._client.aclose()
