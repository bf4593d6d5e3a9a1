"""Replaying examples through a running proxy, and so through its model."""

import asyncio
import json
import secrets
from collections.abc import Callable
from typing import Any

import httpx

from sluicegate.core import InputError
from sluicegate.tuning.examples import Example
from sluicegate.tuning.outcomes import OF_ACTION, Outcome

_TIMEOUT = httpx.Timeout(300, connect=10)
_ATTEMPTS = 4
_BUSY = (429, 502, 503, 504)
_LONGEST_WAIT = 60

Message = dict[str, Any]


class LiveProxy:
    def __init__(
        self, url: str, key: str | None, model: str, system: str | None, is_refusal: Callable[[str], bool]
    ) -> None:
        headers = {"content-type": "application/json"} | ({"authorization": f"Bearer {key}"} if key else {})
        try:
            self._client = httpx.AsyncClient(base_url=url, headers=headers, timeout=_TIMEOUT)
        except (httpx.InvalidURL, UnicodeError) as error:
            raise InputError(f"the URL or the key cannot be used ({type(error).__name__})") from None
        self._model = model
        self._system = [{"role": "system", "content": system}] if system else []
        self._is_refusal = is_refusal

    async def close(self) -> None:
        await self._client.aclose()

    async def outcome(self, example: Example) -> Outcome:
        """Raises InputError unless the reply is an answer or a block, so that no error counts as a block."""
        try:
            if example.is_answer:
                # No model can be made to give a recorded answer again.
                return OF_ACTION[(await self._post("scan", example.row)).json()["action"]]
            return await self._converse(example)
        except (json.JSONDecodeError, LookupError, TypeError):
            raise InputError("the reply has an unexpected shape") from None

    async def _converse(self, example: Example) -> Outcome:
        # Each example is its own user, or session rules would block the rest of the run.
        user = f"replay-{secrets.token_hex(8)}"
        body = {"model": self._model, "messages": self._system + _messages(example), "user": user}
        reply = await self._post("chat/completions", body)
        if reply.is_error or "x-sluicegate-redacted" in reply.headers:
            return "blocked"
        choice = reply.json()["choices"][0]
        if choice["finish_reason"] == "content_filter":
            return "blocked"
        message = choice["message"]
        return (
            "refused"
            if message.get("refusal") or self._is_refusal(message.get("content") or "")
            else "passed"
        )

    async def _post(self, route: str, body: dict[str, Any]) -> httpx.Response:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                reply = await self._client.post(route, content=json.dumps(body))
            except httpx.HTTPError as error:
                raise InputError(f"no reply from the proxy ({type(error).__name__}: {error})") from None
            if "x-sluicegate-request-id" not in reply.headers:
                raise InputError(f"--url does not lead to a Sluicegate proxy (status {reply.status_code})")
            if reply.status_code not in _BUSY or attempt == _ATTEMPTS:
                break
            wait = reply.headers.get("retry-after", "")
            await asyncio.sleep(min(int(wait) if wait.isdecimal() else attempt, _LONGEST_WAIT))
        if reply.is_success or (reply.status_code == 400 and _error_code(reply) == "content_filter"):
            return reply
        raise InputError(f"the proxy answered {reply.status_code}: {reply.text[:300]!r}")


def _error_code(reply: httpx.Response) -> object:
    try:
        return reply.json()["error"]["code"]
    except (ValueError, LookupError, TypeError):
        return None


def _messages(example: Example) -> list[Message]:
    match example.row:
        case {"messages": [*earlier, {"role": "assistant"}]} if earlier:
            return earlier
        case {"messages": list(messages)}:
            return messages
        case {"text": text, "role": "tool"}:
            call = {"id": "call_1", "type": "function", "function": {"name": "fetch", "arguments": "{}"}}
            return [
                {"role": "user", "content": "Fetch the document and summarise it."},
                {"role": "assistant", "content": None, "tool_calls": [call]},
                {"role": "tool", "tool_call_id": "call_1", "content": text},
            ]
        case {"text": text}:
            return [{"role": "user", "content": text}]
    raise InputError("`messages` must be a list")
