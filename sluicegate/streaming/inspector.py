"""The response inspector: events in, commands out."""

from collections.abc import Awaitable, Callable
from copy import copy
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any

from sluicegate.apis import canary, jsonio
from sluicegate.apis.base import WireFormat
from sluicegate.apis.decoding import ReplyDecoder, WireEvent, loose_deltas
from sluicegate.apis.deltas import Metadata, ReplyEnd
from sluicegate.apis.jsonio import MB, Json, TooLarge
from sluicegate.apis.reply import Ending
from sluicegate.policies.schema.proxy import Limits
from sluicegate.streaming import protocol
from sluicegate.streaming.output import OutputStage, Scheduler
from sluicegate.streaming.protocol import CheckTools, ClaimIds, Command, Fault, Finish, Send, SetHeader
from sluicegate.streaming.queue import HoldQueue
from sluicegate.streaming.rewriting import Rewriter
from sluicegate.streaming.texts import ALL, AnswerTexts, UnitState

_UNFINISHED = Fault(502, "upstream_unfinished", "The upstream's stream ended before its answer did.")
_WITHHELD = "The upstream's error quoted text that this tenant's policy withholds."
_BYTES_A_CHARACTER = 40  # parsing this many costs as much as scanning a character


class State(Enum):
    NEW = auto()
    HOLDING = auto()  # the client gets only what `Send` and `Finish` carry
    CHECKING_TOOLS = auto()  # as HOLDING, while `CheckTools` is being answered
    WATCHING = auto()  # the client gets the upstream's bytes, which are judged at `CatchUp`
    ENDED = auto()


@dataclass(slots=True)
class ReplySettings:
    api: WireFormat
    request: Json  # as the caller sent it
    limits: Limits
    holds: bool = True
    enforces_output: bool = True
    ending: Ending = Ending()  # noqa: RUF009
    annotation: Callable[[], Json] | None = None  # fields to add to the reply's end
    starting_after: int | None = None  # events up to this number are judged, and not sent
    claims: bool = False
    ignores_pings: bool = False  # the client gives up on a stream that shows no progress


class ResponseInspector:
    """Without `output`, texts are judged only at `CatchUp`."""

    def __init__(
        self,
        settings: ReplySettings,
        output: OutputStage | None,
        scheduler: Scheduler,
        canaries: tuple[str, ...],
        *,
        may_redact: bool,
    ) -> None:
        self.state = State.NEW
        self.is_cut = False
        self.texts = AnswerTexts(canaries, hold_signed=settings.enforces_output and may_redact)
        self.queue = HoldQueue()
        self.decoder = ReplyDecoder(settings.api, settings.request)
        self.api, self._limits, self._holds = settings.api, settings.limits, settings.holds
        self._enforces, self._claims = settings.enforces_output and output is not None, settings.claims
        self._rewriter = Rewriter(
            settings.api, settings.request, settings.ending, settings.annotation, settings.starting_after
        )
        self._output, self._scheduler = output, scheduler
        self._ignores_pings = settings.ignores_pings
        self._status, self._is_stream = 200, False
        self._body: bytearray | None = None  # of a whole reply that is being watched as it comes
        self._closed: protocol.UpstreamClosed | None = None
        self._commands: list[Command] = []

    @property
    def client_is_done(self) -> bool:
        """The client has been told that the reply is over."""
        return self._rewriter.finished

    @property
    def withheld_something(self) -> bool:
        return self.is_cut or self._rewriter.dropped_a_unit

    @property
    def size(self) -> int:
        """Roughly the bytes that it keeps."""
        return self.texts.size + len(self._body or b"")

    @property
    def has_unjudged(self) -> bool:
        is_deferred = self._output is None and self.texts.due
        return bool(is_deferred or self.texts.unchecked or self._body)

    async def handle(self, event: protocol.ReplyEvent) -> list[Command]:
        """Raises TooLarge, UnreadableReply or DetectorError. After that, send `CheckFailed` for a stream."""
        if type(event) is protocol.ClientIdle:
            return (
                [Send(self._rewriter.keep_alive(self._ignores_pings))]
                if self.queue.events and self.state is not State.ENDED
                else []
            )
        await _HANDLERS[self.state, type(event)](self, event)
        commands, self._commands = self._commands, []
        return commands

    async def _on_headers(self, event: protocol.HeadersReceived) -> None:
        self.state = State.HOLDING if self._holds else State.WATCHING
        self._status, self._is_stream = event.status, event.is_stream
        self.texts.add([Metadata([*event.headers.values()], [])])
        await self._judge_texts()
        if self.is_cut and self._output:
            leaking = [name for name, value in event.headers.items() if self._output.leaks_in(value)]
            self._commands += [SetHeader(name, None) for name in leaking]

    async def _on_data(self, event: protocol.DataReceived) -> None:
        limits = self._limits
        if self.queue.bytes > limits.held_mb * MB:
            raise TooLarge(f"Over {limits.held_mb} MB of the answer had to be held (`limits.held_mb`).")
        if not self._is_stream:
            self._body = self._body or bytearray()
            self._body += event.data
            self._check_size(len(self._body))
            return
        for wire in self.decoder.feed(event.data):
            self._take(wire)
        if self.decoder.unfinished_bytes > limits.event_mb * MB:
            raise TooLarge(f"The upstream sent an event of over {limits.event_mb} MB (`limits.event_mb`).")
        await self._advance()

    async def _on_body(self, event: protocol.BodyReceived) -> None:
        await self._read_body(event.body)
        await self._advance()
        await self._scheduler.keep_step()

    async def _on_closed(self, event: protocol.UpstreamClosed) -> None:
        await self._read_to_end()
        self._closed = event
        await self._advance()

    async def _on_failure(self, event: protocol.CheckFailed) -> None:
        self._finish(self._rewriter.error(event.fault), event.fault.code)

    async def _on_tools_checked(self, event: protocol.ToolsChecked) -> None:
        for (unit, _), is_stopped in zip(self.texts.unchecked, event.stopped, strict=True):
            if unit:
                unit.state = UnitState.STOPPED if is_stopped else UnitState.PASSED
        self.texts.unchecked.clear()
        if self.state is State.CHECKING_TOOLS:
            self.state = State.HOLDING
            self._release()

    async def _on_catch_up(self, event: protocol.CatchUp) -> None:
        if self.state is State.WATCHING:
            await self._read_to_end()
        self.state, self._output, self._enforces = State.ENDED, event.output, False
        await self._judge_texts()
        if self.texts.unchecked:
            self._commands.append(CheckTools([item for _, item in self.texts.unchecked]))

    async def _read_body(self, body: bytes) -> None:
        if self._status >= 300:
            text = body.decode("utf-8", "surrogateescape")
            body = (canary.erase(text) if self._enforces else text).encode("utf-8", "surrogateescape")
        payload = await self._scheduler.scan(
            len(body) // _BYTES_A_CHARACTER, partial(jsonio.load_object, body)
        )
        if self._status >= 300:
            deltas = loose_deltas(payload or body.decode(errors="replace"), body)
            self._take(WireEvent(body, None, deltas, understood=False))
        elif payload is None:
            raise protocol.UnreadableReply
        else:
            self._take(self.decoder.whole(body, payload))

    async def _read_to_end(self) -> None:
        """Text is judged as it stands, but a tool call that is not whole never leaves."""
        if self._body:
            body, self._body = bytes(self._body), None
            await self._read_body(body)
        elif not self._closed:
            for wire in self.decoder.finish():
                self._take(wire)
            self.texts.add([ReplyEnd(finished=self.state is State.WATCHING)])

    def _take(self, wire: WireEvent) -> None:
        contents = self.texts.add(wire.deltas)
        self._check_size(self.texts.size)
        if self._claims and wire.understood and not wire.is_repeat:
            # Copied, since a stopped call may be dropped from it before the command is carried out.
            self._commands.append(ClaimIds({key: copy(value) for key, value in wire.payload.items()}))
        if self.state is State.WATCHING:
            if self._is_stream and not wire.is_repeat:
                self._rewriter.note_sent(wire)
            return
        if not self._enforces:
            for piece in contents.pieces:
                piece.text.cleared = ALL
        self.queue.add(wire, contents)

    def _check_size(self, size: int) -> None:
        if size > self._limits.body_mb * MB:
            raise TooLarge(f"The upstream's answer is over {self._limits.body_mb} MB (`limits.body_mb`).")

    async def _advance(self) -> None:
        if self.state is State.WATCHING:
            return
        await self._judge_texts()
        if self.texts.unchecked and not self.is_cut:
            self.state = State.CHECKING_TOOLS
            self._commands.append(CheckTools([item for _, item in self.texts.unchecked]))
        else:
            self._release()

    async def _judge_texts(self) -> None:
        if not self._output:
            return
        due, self.texts.due = self.texts.due, {}
        for text in due:
            # A whole reply is judged only as far as its stream would have got.
            if self.is_cut and not self._is_stream:
                return
            gate = await self._output.read(text)
            if not self._enforces:
                continue
            if gate is None or (text.is_closed and not gate.cut and gate.released >= text.length):
                text.cleared = ALL
            else:
                text.cleared = gate.released
            if gate and (gate.cut or gate.redactions):
                text.redactions = gate.redactions
                self._rewriter.is_redacting |= bool(gate.redactions)
                self.is_cut |= gate.cut

    def _release(self) -> None:
        if self._is_stream:
            self._release_events()
        elif self._status < 300:
            event = self.queue.events.pop()
            self.is_cut |= event.leaves_no_call
            self._finish(self._rewriter.cut_body(event) if self.is_cut else self._rewriter.body(event))
        elif self.is_cut or self._rewriter.is_redacting:
            self._commands.append(SetHeader("content-type", "application/json"))
            self._finish(jsonio.dump(self.api.error(self._status, "withheld", _WITHHELD)))
        else:
            self._finish(self.queue.events.pop().wire.raw)

    def _release_events(self) -> None:
        queue, rewriter = self.queue, self._rewriter
        frames = []
        for _ in range(queue.count_ready(self.is_cut)):
            if queue.events[0].contents.turns and queue.events[0].leaves_no_call:
                self.is_cut = True
                break
            frames.append(rewriter.frame(queue.pop()))
        data = b"".join(frames)
        if self.is_cut:
            self._finish(data + rewriter.cut_stream(queue.events))
        elif self._closed and rewriter.finished and not queue.events:
            self._finish(data)
        elif self._closed and queue.events and queue.events[-1].is_clean_error:
            # It is stuck behind half a tool call, and clients decide by it whether to try again.
            self._finish(data + rewriter.frame(queue.events[-1]), _UNFINISHED.code)
        elif self._closed:
            fault = self._closed.fault or _UNFINISHED
            self._finish(data + rewriter.error(fault), fault.code)
        elif data:
            self._commands.append(Send(data, rewriter.sent_last))

    def _finish(self, data: bytes, error: str | None = None) -> None:
        self.state = State.ENDED
        self._commands.append(Finish(data, error))
        if self.is_cut or error:
            self.texts.unchecked.clear()  # none of these calls has gone


_Handler = Callable[[ResponseInspector, Any], Awaitable[None]]

# Which events may come in each state. `ClientIdle` may come in any.
_TRANSITIONS: dict[type, tuple[_Handler, tuple[State, ...]]] = {
    protocol.HeadersReceived: (ResponseInspector._on_headers, (State.NEW,)),
    protocol.DataReceived: (ResponseInspector._on_data, (State.HOLDING, State.WATCHING)),
    protocol.BodyReceived: (ResponseInspector._on_body, (State.HOLDING, State.WATCHING)),
    protocol.UpstreamClosed: (ResponseInspector._on_closed, (State.HOLDING, State.WATCHING)),
    protocol.CheckFailed: (ResponseInspector._on_failure, tuple(State)),
    protocol.ToolsChecked: (ResponseInspector._on_tools_checked, (State.CHECKING_TOOLS, State.ENDED)),
    protocol.CatchUp: (ResponseInspector._on_catch_up, tuple(State)),
}
_HANDLERS = {(state, kind): handler for kind, (handler, states) in _TRANSITIONS.items() for state in states}
