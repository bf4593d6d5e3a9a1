"""The requests that a worker keeps, for gateways that bring an answer without its request."""

import asyncio
import sys
import time
from collections import Counter, OrderedDict, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from sluicegate.apis.jsonio import Json
from sluicegate.core import Conversation
from sluicegate.engine import Exchange
from sluicegate.engine.growing_answer import GrowingAnswer
from sluicegate.proxy.memory import COPIES, REQUEST_BYTES

KEEP_SECONDS = 900
QUIET_SECONDS = 2.0  # without a call, after which an answer is taken to have ended
_MESSAGE_BYTES = 512  # besides its text


class CheckedShowing(NamedTuple):
    """What may go out of an answer, if it ends here."""

    texts: list[str]
    held: list[int]  # characters at the end of each text that must wait if it goes on
    calls: list[Json]


@dataclass(slots=True, eq=False)
class KeptRequest:
    conversation: Conversation
    arrived: float = field(default_factory=time.time)
    stand_ins_name: str = ""  # where they are stored, if the conversation is not the real one
    texts: list[str] = field(default_factory=list)  # of its answer, as last shown
    checked: CheckedShowing = field(default_factory=lambda: CheckedShowing([], [], []))
    exchange: Exchange | None = None  # of the answer, until it is recorded
    stream: GrowingAnswer | None = None
    pauses: int = 0  # times that its answer was taken to have ended
    request_bytes: int = field(init=False)

    def __post_init__(self) -> None:
        messages = self.conversation.messages
        # Parts and the arguments of calls are a second copy of the text.
        self.request_bytes = _MESSAGE_BYTES * (len(messages) + 1) + sum(
            [sys.getsizeof(own.text) * (1 + bool(own.calls or own.parts[1:])) for own in messages]
        )

    @property
    def answers(self) -> list[str]:
        """Its answer as the model wrote it, and as it went out."""
        return self.texts[:1] + self.checked.texts[:1]

    @property
    def size(self) -> int:
        size = self.request_bytes + 2 * sum(map(sys.getsizeof, self.texts))
        return REQUEST_BYTES + COPIES * size if self.exchange else size


@dataclass(slots=True)
class _TimedRequest:
    request: KeptRequest
    size: int
    timer: asyncio.TimerHandle


class KeptRequests:
    """When it is full, the tenant that has most loses its answered requests, and then its oldest."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: defaultdict[str, OrderedDict[str, _TimedRequest]] = defaultdict(OrderedDict)
        self._sizes: Counter[str] = Counter()
        self._unrecorded: dict[tuple[str, str], str] = {}  # names, by tenant and the answer's text
        self._closing: set[asyncio.Task[None]] = set()

    def take(self, tenant: str, name: str) -> KeptRequest | None:
        """It is the caller's alone until it is put back."""
        if (entry := self._entries[tenant].pop(name, None)) is None:
            return None
        entry.timer.cancel()
        for text in entry.request.answers:
            self._unrecorded.pop((tenant, text), None)
        self._sizes[tenant] -= entry.size
        return entry.request

    def put(self, tenant: str, name: str, request: KeptRequest, *, is_answered: bool = False) -> None:
        self._drop(tenant, name)
        if request.size > self._size // 2:
            self.record(request)
        if (size := request.size) > self._size // 2:
            return
        quiet = QUIET_SECONDS * 2**request.pauses
        seconds, then = (quiet, self._settle) if request.exchange else (KEEP_SECONDS, self._drop)
        timer = asyncio.get_running_loop().call_later(seconds, then, tenant, name)
        self._entries[tenant][name] = _TimedRequest(request, size, timer)
        self._entries[tenant].move_to_end(name, last=not is_answered)
        self._sizes[tenant] += size
        if request.exchange:
            self._unrecorded |= {(tenant, text): name for text in request.answers}
        while self._sizes.total() > self._size:
            [(largest, _)] = self._sizes.most_common(1)
            self._drop(largest, next(iter(self._entries[largest])))

    def record(self, request: KeptRequest) -> None:
        """Finish the exchange of its answer, if one is open."""
        exchange, stream = request.exchange, request.stream
        request.exchange = request.stream = None
        if exchange and stream:
            task = asyncio.create_task(_close(exchange, stream))
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)
        elif exchange:
            exchange.finish()

    async def note_history(self, tenant: str, conversation: Conversation) -> None:
        """An answer that comes back as history has ended, and session rules must hear of it first."""
        answer = conversation.messages[conversation.newest_turn() - 1 :][:1]
        if answer and (name := self._unrecorded.get((tenant, answer[0].text))):
            earlier = set(self._closing)
            self._settle(tenant, name)
            for closing in self._closing - earlier:
                await asyncio.shield(closing)
            await asyncio.sleep(0)  # an exchange concludes one turn of the loop after it finishes

    async def close(self) -> None:
        for tenant, entries in self._entries.items():
            for name in list(entries):
                self._drop(tenant, name)
        await asyncio.gather(*self._closing)

    def _settle(self, tenant: str, name: str) -> None:
        if request := self.take(tenant, name):
            self.record(request)
            request.pauses += 1  # should it go on after all, it is a slow one
            self.put(tenant, name, request, is_answered=True)

    def _drop(self, tenant: str, name: str) -> None:
        if request := self.take(tenant, name):
            self.record(request)


async def _close(exchange: Exchange, stream: GrowingAnswer) -> None:
    try:
        await exchange.context.run("reply", stream.close(), required=False)
    finally:
        exchange.finish()
