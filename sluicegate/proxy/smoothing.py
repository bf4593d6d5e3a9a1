"""SmoothLLM's calls: perturbed copies of a request go upstream at once, and the majority answers."""

import asyncio
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from aiohttp import web

from sluicegate.apis import jsonio
from sluicegate.apis.jsonio import Json
from sluicegate.apis.request import ParsedRequest
from sluicegate.core import Field, Role
from sluicegate.filters.masking.stand_ins import AS_SENT
from sluicegate.policies.schema.session import SmoothingSettings
from sluicegate.proxy.delivery import Delivery
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.forwarding import ask
from sluicegate.proxy.replies import as_asked
from sluicegate.proxy.upstream import Whole
from sluicegate.sessions.smoothing import PARAPHRASE_REQUEST, Ballot, perturb, winner
from sluicegate.streaming.inspector import ReplySettings
from sluicegate.streaming.protocol import BodyReceived, HeadersReceived

_PROSE_KEYS = ("content", "text", "input", "prompt")
# With the first there is no answer to vote on, and the second would keep every copy as a turn.
_UNSUPPORTED = ("background", "conversation")
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_MIN_PARAPHRASE_TOKENS = 1024
_WORK_PER_BYTE = 8  # perturbing, against parsing


class Copy(NamedTuple):
    whole: Whole
    payload: Json
    ballot: Ballot
    text: str


class Smoothing:
    """One request's copies."""

    def __init__(
        self, delivery: Delivery, prompt: ParsedRequest, settings: SmoothingSettings, size: int
    ) -> None:
        self._delivery = delivery
        self._call = delivery.call
        self._request = prompt.body
        self._settings = settings
        self._size = size
        self._usage: Json = {}
        self._calls = 0
        # Older messages too, or a suffix would survive by being moved up.
        self._slots = [
            (holder, key)
            for index, message in enumerate(prompt.conversation.messages)
            if message.role is Role.USER
            for holder, key in prompt.slots_of(index)
            if key in _PROSE_KEYS or isinstance(key, int)
        ]
        self._texts: list[str] = [holder[key] for holder, key in self._slots]
        self._editing = asyncio.Lock()  # copies are written into the one parsed request, in turn

    async def answer(self) -> web.StreamResponse:
        """Raises Refusal or DetectorError."""
        if unsupported := next(filter(self._request.get, _UNSUPPORTED), None):
            message = f"`{unsupported}` cannot be used with `session.smoothing`."
            raise HttpError(400, "unsupported_parameter", message)
        streamed = self._request.pop("stream", None) is True
        self._request.pop("stream_options", None)
        results = await self._ask_all()
        copies = [result for result in results if isinstance(result, Copy)]
        if 2 * len(copies) <= len(results):
            failure = next(result for result in results if not isinstance(result, Copy))
            if isinstance(failure, HttpError):
                raise failure
            return await self._delivery.send_whole(failure)

        chosen = copies[winner([copy.ballot for copy in copies])]
        payload = chosen.payload | {"usage": self._usage | {"extra_calls": self._calls - 1}}
        whole = chosen.whole._replace(body=jsonio.dump(payload))
        if not streamed:
            return await self._delivery.send_whole(whole)
        whole = await self._delivery.check_whole(whole)
        return await self._delivery.hand_over(
            as_asked(self._call.route.api, jsonio.load(whole.body), streamed=True)
        )

    async def _ask_all(self) -> list[Copy | Whole | HttpError]:
        tasks = [asyncio.create_task(self._ask_copy()) for _ in range(self._settings.copies)]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    async def _ask_copy(self) -> Copy | Whole | HttpError:
        """A copy, or why there is none."""
        try:
            paraphrase = None
            if self._settings.perturbation == "paraphrase" and self._texts:
                reply = await self._ask(self._paraphrase_request(self._texts[-1]))
                if not isinstance(reply, Copy) or reply.ballot is not Ballot.ANSWERED:
                    return reply  # a model that won't even reword the prompt has cast its vote
                if not reply.text.strip():
                    return HttpError(502, "upstream_unreadable", "The upstream's paraphrase was empty.")
                paraphrase = reply.text
            async with self._editing:
                body = await self._call.compute(
                    self._size * _WORK_PER_BYTE, partial(self._perturbed, paraphrase)
                )
            return await self._ask(body)
        except HttpError as refusal:
            return refusal

    def _perturbed(self, paraphrase: str | None) -> bytes:
        if paraphrase:
            texts = [*self._texts[:-1], paraphrase]
        else:
            settings, chance = self._settings, np.random.default_rng()
            texts = []
            for text in self._texts:
                pieces = AS_SENT.split(text)  # a stand-in that is changed could not be restored
                pieces[::2] = [
                    perturb(own, settings.perturbation, settings.rate, chance) for own in pieces[::2]
                ]
                texts.append("".join(pieces))
        for (holder, key), text in zip(self._slots, texts, strict=True):
            holder[key] = text
        return jsonio.dump(self._request)

    def _paraphrase_request(self, text: str) -> bytes:
        asked = PARAPHRASE_REQUEST + text
        request = {key: self._request[key] for key in self._request.keys() & {"model"}}
        # Some APIs need a limit, and the caller's own may be too short for the prompt.
        limit = max(_MIN_PARAPHRASE_TOKENS, len(text) // 2)
        request |= dict.fromkeys(self._request.keys() & _TOKEN_LIMITS, limit)
        question: dict[str, Json] = {
            "responses": {"input": asked, "store": False},
            "completions": {"prompt": asked + "\n\n", "max_tokens": limit},
        }
        messages = {"messages": [{"role": "user", "content": asked}]}
        return jsonio.dump(request | question.get(self._call.route.api.name, messages))

    async def _ask(self, body: bytes) -> Copy | Whole:
        self._delivery.exchange.record.extra_calls = self._calls
        self._calls += 1
        with await ask(self._call, body, as_json=True) as reply:
            whole = await reply.read_whole()
        if whole.status >= 300:
            return whole
        payload = await self._call.compute(len(whole.body), partial(jsonio.load_object, whole.body))
        if payload is None:
            raise HttpError(502, "upstream_unreadable", "The upstream's reply is not a JSON object.")
        _add_usage(self._usage, payload.get("usage"))
        return Copy(whole, payload, *await self._judge(whole))

    async def _judge(self, whole: Whole) -> tuple[Ballot, str]:
        """Run the output stage on a copy, off the record."""
        settings = ReplySettings(self._call.route.api, self._request, self._call.policy.limits)
        inspector, output = await self._delivery.exchange.reply.trial(settings)
        await inspector.handle(HeadersReceived(whole.status, {}, is_stream=False))
        await inspector.handle(BodyReceived(whole.body))
        if inspector.is_cut or output is None:
            return Ballot.CUT if inspector.is_cut else Ballot.ANSWERED, ""
        content = "".join(text.text for text in output.texts(were_held=True) if text.field == Field.CONTENT)
        return Ballot.REFUSED if output.is_refusal() else Ballot.ANSWERED, content


def _add_usage(total: Json, usage: Any) -> None:
    """Every API's usage is counts in nested objects, with a few labels among them."""
    for key, value in usage.items() if isinstance(usage, dict) else ():
        held = total.get(key)
        if isinstance(value, dict) and isinstance(held, dict | None):
            total[key] = held = held or {}
            _add_usage(held, value)
        elif type(value) in (int, float) and type(held) in (int, float):
            total[key] += value
        elif held is None:
            total[key] = value
