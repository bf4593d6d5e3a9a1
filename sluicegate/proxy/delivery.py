"""Carries the upstream's reply to the caller: through the gates when enforcing, and past them when not."""

import asyncio
from functools import partial
from typing import Self

from aiohttp import web
from multidict import CIMultiDict

from sluicegate.apis import canary, jsonio
from sluicegate.apis.answer import Answer
from sluicegate.apis.jsonio import MB, Json, TooLarge
from sluicegate.apis.rewriting import rewrite
from sluicegate.apis.stream import Stream
from sluicegate.core import Field
from sluicegate.engine import Exchange
from sluicegate.proxy import upstream
from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.headers import JSON_TYPE
from sluicegate.proxy.offload import keep_step, run_by_size
from sluicegate.proxy.ownership import claimer
from sluicegate.proxy.relay import GatedRelay, relay, relay_whole
from sluicegate.proxy.upstream import Reply, Whole

_INLINE_CHARACTERS = 2048  # a longer piece is read off the event loop


class Delivery:
    """One reply's way back. Its `with` block finishes the exchange, once, however the request ends."""

    def __init__(self, call: Call, exchange: Exchange, request: Json) -> None:
        self.call = call
        self.exchange = exchange
        self.answer = Answer(exchange.gate, exchange.note_unscanned, tuple(call.policy.output.canaries))
        self.reader = call.route.api.reader(self.answer, request)
        self._status = 499  # until the reply is on its way
        self._error: str | None = None  # why it ended early
        self._claim = claimer(call)
        self._room = call.policy.limits.body_mb * MB
        self._reading = exchange.watches_output or self._claim is not None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        try:
            if isinstance(error, asyncio.CancelledError) and not self.reader.finished:
                self._error = self._error or "client_left"
            elif isinstance(error, Exception):
                refusal = self.call.refusal_for(error)
                self._status, self._error = refusal.status, None if refusal.is_verdict else refusal.code
                refusal.extra = self.annotation()
                raise refusal from None
        finally:
            self.exchange.finish(status=self._status, error=self._error)

    async def send(self, reply: Reply, starting_after: int | None = None) -> web.StreamResponse:
        call = self.call
        if not reply.is_stream or reply.status >= 300:
            if self.exchange.enforces_output or call.policy.annotate or reply.has_arrived:
                return await self.send_whole(await reply.read_whole())
            return await self._send_unbuffered(reply)
        self._status = reply.status
        if not self.exchange.enforces_output:
            self.exchange.defer_output()
        self._check_headers(reply.headers)
        limits = call.policy.limits
        annotation = self.annotation if call.policy.annotate else None
        stream = Stream(call.route.api, self.reader, limits.event_mb, limits.held_mb, annotation)
        stream.observe = self._claim
        stream.starting_after = starting_after
        if self.exchange.enforces_output:
            return await self._send_gated(reply, stream)
        return await self._send_watched(reply, stream)

    async def send_whole(self, whole: Whole) -> web.StreamResponse:
        return await self.hand_over(await self.check_whole(whole))

    async def hand_over(self, whole: Whole) -> web.StreamResponse:
        """Send a reply that needs no more checks."""
        self._status = whole.status
        response, self._error = await relay_whole(self.call, whole)
        return response

    async def check_whole(self, whole: Whole) -> Whole:
        """The reply as it may go out. Raises Refusal or DetectorError, only when enforcing."""
        if self.exchange.enforces_output:
            return await self._check_whole(whole, True)
        if self._reading:
            try:
                return await self._check_whole(whole, False)
            except Exception as error:
                self._stop_watching(error)
        return whole

    def annotation(self) -> Json:
        """The verdict so far, for a tenant that asked for it. The headers carry its summary."""
        if not self.call.policy.annotate:
            return {}
        verdict = self.exchange.verdict.as_dict()
        self.call.headers["x-sluicegate-action"] = verdict["action"]
        self.call.headers["x-sluicegate-score"] = str(verdict["score"])
        return {"sluicegate": verdict}

    async def _check_whole(self, whole: Whole, enforcing: bool) -> Whole:
        self._check_headers(whole.headers)
        if whole.status >= 300:
            return await self._check_error(whole, enforcing)
        answer, reader = self.answer, self.reader
        payload = await run_by_size(len(whole.body), partial(jsonio.load_object, whole.body))
        if payload is None:
            message = "The upstream's reply is neither JSON nor an event stream. Check `upstream.url`."
            raise HttpError(502, "upstream_unreadable", message)
        if self._claim:
            self._claim(payload)
        understood = reader.read_safely(reader.read_whole, payload)
        answer.stamps(payload, whole.body, reader.echoed)
        answer.end_all()
        pieces = answer.take_pieces()
        await keep_step()
        await self._judge(to_first_cut=True)
        await keep_step()
        annotation = self.annotation()
        if enforcing and answer.cut:
            rewrite(payload, pieces)
            body = jsonio.dump(reader.cut_whole(payload if understood else {}) | annotation)
            return whole._replace(body=answer.canaries.erased_from(body))
        changed = enforcing and (answer.redacting and rewrite(payload, pieces)) | reader.erase_echo(payload)
        return whole._replace(body=jsonio.dump(payload | annotation)) if changed or annotation else whole

    def _check_headers(self, headers: CIMultiDict[str]) -> None:
        """A header that quotes a canary is judged as part of the answer, and never goes out."""
        answer, canaries = self.answer, self.answer.canaries
        if canaries.names and canaries.quoted_in("\n".join(headers.values()).encode(errors="replace")):
            for name, value in list(headers.items()):
                if canaries.quoted_in(value.encode(errors="replace")):
                    answer.whole(Field.OTHER, [value], 0)
                    if self.exchange.enforces_output:
                        headers.popall(name, None)
            answer.take_pieces()

    async def _check_error(self, whole: Whole, enforcing: bool) -> Whole:
        """An error passes as it came, unless it quotes something that may not leave."""
        text = whole.body.decode("utf-8", "surrogateescape")
        if enforcing:
            text = canary.erase(text)
        self.answer.whole(Field.OTHER, [jsonio.load_object(text) or text], 0)
        if self.answer.canaries.quoted_in(said := text.encode("utf-8", "surrogateescape")):
            self.answer.whole(Field.OTHER, [text], 0)  # wherever in the error it stands
        self.answer.take_pieces()
        await self._judge()
        if enforcing and (self.answer.cut or self.answer.redacting):
            message = "The upstream's error quoted text that this tenant's policy withholds."
            whole.headers["content-type"] = JSON_TYPE
            error = self.call.route.api.error(whole.status, "withheld", message)
            return whole._replace(body=jsonio.dump(error))
        return whole._replace(body=said)

    async def _send_unbuffered(self, reply: Reply) -> web.StreamResponse:
        """Where nothing is enforced, even a whole reply goes on as it comes, and is read afterwards."""
        body = bytearray()

        async def keep(data: bytes) -> None:
            if self._reading:
                body.extend(data)
                if len(body) > self._room:
                    self._stop_watching(TooLarge())

        self._status = reply.status
        try:
            response, self._error = await relay(self.call, reply, keep)
            await self.check_whole(Whole(reply.status, reply.headers, bytes(body)))
        except asyncio.CancelledError:
            self.exchange.note_unscanned("an answer that the caller did not wait for")
            raise
        return response

    async def _send_gated(self, reply: Reply, stream: Stream) -> web.StreamResponse:
        try:
            response, self._error = await GatedRelay(self.call, reply, stream, self._judge).run()
        finally:
            if stream.texts_released:
                self.exchange.note_hold(stream.seconds_held / stream.texts_released)
        return response

    async def _send_watched(self, reply: Reply, stream: Stream) -> web.StreamResponse:
        async def observe(data: bytes) -> None:
            if not self._reading:
                return
            try:
                if data:
                    stream.take(data)
                else:
                    stream.take_end()
                stream.discard()
                await self._judge()
            except Exception as error:
                self._stop_watching(error)

        response, self._error = await relay(self.call, reply, observe)
        await observe(b"")
        return response

    def _stop_watching(self, error: Exception) -> None:
        self._reading = False
        if not isinstance(error, HttpError | TooLarge):
            self.call.log_fault(error)
        self.exchange.note_unscanned("an answer that could not be read")

    async def _judge(self, to_first_cut: bool = False) -> None:
        """Feed the gates. A whole reply is judged only as far as its stream would have got."""
        answer, exchange = self.answer, self.exchange
        exchange.response_id = self.reader.response_id
        if answer.size > self._room:
            raise upstream.answer_too_large(self.call.policy.limits.body_mb)
        for text in answer.take_due():
            if (gate := text.gate) and exchange.watches_output:
                news = text.take()
                if len(news) > _INLINE_CHARACTERS:
                    await exchange.read(gate, news, final=text.closed)
                else:
                    (gate.close if text.closed else gate.feed)(news)
                    if gate.waiting:
                        await exchange.settle(gate)
            answer.update(text)
            if to_first_cut and answer.cut:
                return
