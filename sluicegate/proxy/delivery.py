"""Hands the upstream's reply to the exchange's inspector, and carries out its commands."""

import asyncio
import weakref
from functools import partial
from typing import Self

from aiohttp import web
from multidict import CIMultiDict

from sluicegate.apis.base import RouteKind
from sluicegate.apis.jsonio import Json, TooLarge
from sluicegate.apis.reply import Ending
from sluicegate.engine import Exchange
from sluicegate.proxy import ownership
from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.headers import REQUEST_ID
from sluicegate.proxy.relay import HeldRelay, relay, relay_whole
from sluicegate.proxy.restoration import Restoration
from sluicegate.proxy.stored_prompts import StoredPrompts
from sluicegate.proxy.upstream import Reply, Whole
from sluicegate.streaming import protocol
from sluicegate.streaming.inspector import ReplySettings
from sluicegate.streaming.protocol import ClaimIds, Finish, Send, SetHeader

_CLAUDE_CODE = "x-claude-code-session-id"
# Claude Code and Codex take a reply that is marked as filtered for a fault, and ask the model again.
_RETRYING_CLIENTS = (_CLAUDE_CODE, "x-codex-turn-metadata")
_RETRYING_AGENTS = ("claude-cli/", "codex")
_NOTICE = (
    "[Sluicegate stopped this answer under the application's policy. Ask in another way, "
    "or give its operator the request id {}.]"
)


class Delivery:
    """One reply's way back. Its `with` block finishes the exchange, however the request ends."""

    def __init__(
        self, call: Call, exchange: Exchange, request: Json, prompts: StoredPrompts | None = None
    ) -> None:
        self.call = call
        self.prompts = prompts
        self.exchange = exchange
        # What the upstream kept of a request may come from a stored prompt, which the caller never saw.
        self._request = request if call.route.kind is RouteKind.GENERATE else {"model": request.get("model")}
        self._claim = ownership.claimer(call) if call.route.is_forwarded else None
        self._headers: CIMultiDict[str] = CIMultiDict()
        self._status = 499  # until the reply is on its way
        self._error: str | None = None  # why it ended early
        self._restoration: Restoration | None = None  # of a stream
        self._is_watching = bool(exchange.context.stages.running or self._claim)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        inspector = self.exchange.reply.inspector
        try:
            if isinstance(error, asyncio.CancelledError) and not (inspector and inspector.client_is_done):
                self._error = self._error or "client_left"
            elif isinstance(error, Exception):
                refusal = self.call.refusal_for(error)
                self._status, self._error = refusal.status, None if refusal.is_verdict else refusal.code
                refusal.extra = self.annotation()
                raise refusal from None
        finally:
            self.exchange.finish(self._status, self._error)

    async def send(self, reply: Reply, starting_after: int | None = None) -> web.StreamResponse:
        is_stream, enforces = reply.is_stream and reply.status < 300, self.exchange.reply.enforces
        if not is_stream and (enforces or self.call.policy.annotate or reply.has_arrived):
            whole = await reply.read_whole()
            await self.call.resources.replies.join()
            return await self.send_whole(whole)
        self._restoration = self._restoration_for(reply.status, starting_after)
        self._open(reply.headers, enforces, None if self._restoration else starting_after)
        self._request, self._status = {}, reply.status  # a stream may stay open for minutes
        head = protocol.HeadersReceived(reply.status, reply.headers, is_stream)
        if enforces:
            await self._inspect(head)
            response, self._error = await HeldRelay(self.call, reply, self._inspect).run(self._record_any_hit)
            return response
        await self._watch(head)
        response, self._error = await relay(
            self.call, reply, lambda data: self._watch(protocol.DataReceived(data))
        )
        await self._watch(protocol.UpstreamClosed())
        return response

    async def send_whole(self, whole: Whole) -> web.StreamResponse:
        return await self.hand_over(await self.check_whole(whole))

    async def hand_over(self, whole: Whole) -> web.StreamResponse:
        """Send a reply that needs no more checks."""
        self._status = whole.status
        if restoration := self._restoration_for(whole.status):
            whole = await restoration.of_whole(whole)
        self._record_any_hit()
        response, self._error = await relay_whole(self.call, whole)
        return response

    async def check_whole(self, whole: Whole) -> Whole:
        """The reply as it may go out. Raises HttpError or DetectorError, only when enforcing."""
        enforces = self.exchange.reply.enforces
        self._open(whole.headers, enforces or self.call.policy.annotate)
        handle = self._inspect if enforces else self._watch
        await handle(protocol.HeadersReceived(whole.status, whole.headers, is_stream=False))
        commands = await handle(protocol.BodyReceived(whole.body))
        return whole._replace(body=commands[-1].data) if commands else whole

    async def note_ids(self, payload: Json) -> None:
        """Before the client learns of an id, since its next request may reach another worker at once."""
        if self._claim:
            self._claim(payload)
            await self.call.engine.sessions.share_claims()
        if self.prompts and self.prompts.has_notes:
            await self.prompts.note(payload)

    def annotation(self) -> Json:
        """The verdict so far, for a tenant that asked for it. The headers carry its summary."""
        if not self.call.policy.annotate:
            return {}
        verdict = self.exchange.verdict.as_dict()
        self.call.headers["x-sluicegate-action"] = verdict["action"]
        self.call.headers["x-sluicegate-score"] = str(verdict["score"])
        return {"sluicegate": verdict}

    def _restoration_for(self, status: int, starting_after: int | None = None) -> Restoration | None:
        masking = self.exchange.context.masking
        if masking and masking.restores and status < 300:
            return Restoration(self.call, masking, self._request, starting_after)
        return None

    def _open(self, headers: CIMultiDict[str], holds: bool, starting_after: int | None = None) -> None:
        call, self._headers = self.call, headers
        self.exchange.reply.open(
            ReplySettings(
                call.route.api,
                self._request,
                call.policy.limits,
                holds=holds,
                enforces_output="output" in self.exchange.context.stages.enforcing,
                ending=_ending_for(call),
                annotation=partial(Delivery.annotation, weakref.proxy(self))
                if call.policy.annotate
                else None,
                starting_after=starting_after,
                claims=bool(self._claim or (self.prompts and self.prompts.has_notes)),
                ignores_pings=_CLAUDE_CODE in call.request.headers,
            )
        )

    async def _inspect(self, event: protocol.ReplyEvent) -> list[Send | Finish]:
        """Returns the commands that write. Raises HttpError or DetectorError."""
        try:
            commands = await self.exchange.reply.inspect(event)
        except TooLarge as error:
            raise HttpError(502, "answer_too_large", str(error)) from None
        except protocol.UnreadableReply:
            message = "The upstream's reply is neither JSON nor an event stream. Check `upstream.url`."
            raise HttpError(502, "upstream_unreadable", message) from None
        writes: list[Send | Finish] = []
        for command in commands:
            match command:
                case Send(data, is_last=True) if self.exchange.has_hit:
                    writes.append(Finish(data))
                case Send() | Finish():
                    writes.append(command)
                case SetHeader(name, value):
                    self._headers.popall(name, None)
                    self._headers.extend({name: value} if value else {})
                case ClaimIds(payload):
                    await self.note_ids(payload)
        if self._restoration and writes and type(event) is not protocol.ClientIdle:
            return await self._restoration.of_stream(writes)
        return writes

    async def _watch(self, event: protocol.ReplyEvent) -> list[Send | Finish]:
        """Where nothing is enforced, no fault of ours fails the reply."""
        try:
            return await self._inspect(event) if self._is_watching else []
        except Exception as error:
            self._is_watching = False
            if not isinstance(error, HttpError):
                self.call.log_fault(error)
            self.exchange.context.note_unscanned("an answer that could not be read")
            return []

    def _record_any_hit(self, error: str | None = None) -> None:
        """Before the reply's last bytes go, so that a client never has what the record lacks."""
        if self.exchange.has_hit:
            self.exchange.finish(self._status, error)


def _ending_for(call: Call) -> Ending:
    if message := call.policy.output.refusal_message:
        return Ending(message, filtered=False)
    headers = call.request.headers
    if any(name in headers for name in _RETRYING_CLIENTS) or headers.get("user-agent", "").startswith(
        _RETRYING_AGENTS
    ):
        return Ending(_NOTICE.format(call.headers[REQUEST_ID]), filtered=False)
    return Ending()
