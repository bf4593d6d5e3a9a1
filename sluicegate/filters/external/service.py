"""Guards that are reached over HTTP."""

from collections.abc import Iterable
from typing import Annotated, Any, TypeVar

import httpx
from pydantic import BaseModel, Field, ValidationError

from sluicegate.core import DetectorError
from sluicegate.core.secrets import latest_secret, read_secret
from sluicegate.filters.external.base import Guard, Outage
from sluicegate.filters.external.settings import (
    JudgeSettings,
    LlamaGuardSettings,
    ModerationSettings,
    PromptShieldsSettings,
)

LARGEST_REPLY = 1 << 20
PROMPT_CHARS = 2000
# The request or its key is wrong. Any other status, 404 included, can come from a gateway during a restart.
_LASTING_STATUSES = (400, 401, 403, 405, 422)


class ServiceReply(BaseModel, strict=True):
    """Strict, so that a field which is missing or of another type can never read as a pass."""


Shape = TypeVar("Shape", bound=ServiceReply)


class _ChatMessage(ServiceReply):
    content: str


class _ChatChoice(ServiceReply):
    message: _ChatMessage


class ChatReply(ServiceReply):
    choices: Annotated[list[_ChatChoice], Field(min_length=1)]
    usage: Any = None

    @property
    def text(self) -> str:
        return self.choices[0].message.content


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
        self._key_variable, url = settings.api_key_env, httpx.URL(settings.url)
        if self._key_variable:
            read_secret(self._key_variable)
        self.needs_self_test = True
        self._client = httpx.AsyncClient(
            base_url=url.copy_with(query=None),
            params=url.params.merge(query),
            timeout=None,  # `check` applies the time-out, to all of a text's calls together
        )

    async def post(self, path: str, body: dict[str, Any], shape: type[Shape]) -> Shape:
        data, variable = b"", self._key_variable
        headers = {self.key_header: self.key_prefix + latest_secret(variable)} if variable else {}
        try:
            async with self._client.stream("POST", path, json=body, headers=headers) as response:
                if response.status_code != httpx.codes.OK:
                    failure = DetectorError if response.status_code in _LASTING_STATUSES else Outage
                    raise failure(f"it answered with status {response.status_code}")
                async for piece in response.aiter_bytes():
                    if len(data := data + piece) > LARGEST_REPLY:
                        raise DetectorError("its reply is too large")
        except httpx.HTTPError as error:
            raise Outage(f"it cannot be reached ({type(error).__name__})") from None
        if not data.lstrip().startswith(b"{"):
            raise Outage("its reply is not JSON")  # such as a maintenance page
        return read_reply(shape, data)

    async def chat(self, turns: Iterable[tuple[str, Any]], **fields: Any) -> ChatReply:
        messages = [{"role": role, "content": content} for role, content in turns]
        return await self.post("chat/completions", fields | {"messages": messages}, ChatReply)

    async def close(self) -> None:
        await self._client.aclose()
