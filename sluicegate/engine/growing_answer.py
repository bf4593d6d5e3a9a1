"""Inspects a stream for a gateway that shows all of its text so far, and never says when it has ended.

Any showing may be the last, after which the gateway sends what was held back. So the held text is also
judged as if the answer ended there, on a trial inspector that leaves no mark.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from sluicegate.apis import jsonio, sse
from sluicegate.apis.base import DONE
from sluicegate.engine.reply import ReplyStages
from sluicegate.streaming.inspector import ReplySettings, State
from sluicegate.streaming.protocol import Command, DataReceived, Finish, HeadersReceived, Send

# Characters of released text that a trial reads before the held text. It reads more while a filter is in
# doubt, which shows in how many pieces are held.
_CONTEXT, _CONTEXT_IN_DOUBT, _USUALLY_HELD = 256, 2048, 3
_TAIL = 64  # the end of a long addition is a piece of its own, since a piece is released only whole
_HEAD = HeadersReceived(200, {}, is_stream=True)
_END = sse.encode(DONE)


class ShownText(NamedTuple):
    released: str
    held: str  # what follows it if the answer ends here


class GrowingAnswer:
    """Call `read` with each showing, then `close`. `settings` are for a chat stream."""

    def __init__(self, reply: ReplyStages, settings: ReplySettings) -> None:
        reply.open(settings)
        assert reply.inspector
        self._reply, self._settings, self._inspector = reply, settings, reply.inspector
        self._texts: Sequence[str] = ()
        self._pieces: list[tuple[int, str]] = []  # each with the text that it belongs to
        self._first_held = 0
        self._released: defaultdict[int, str] = defaultdict(str)

    def is_continued_by(self, texts: Sequence[str]) -> bool:
        return len(texts) >= len(self._texts) and all(map(str.startswith, texts, self._texts))

    async def read(self, texts: Sequence[str]) -> list[ShownText] | None:
        """None if the answer is cut. Raises as `ResponseInspector.handle` does."""
        if self._inspector.state is State.NEW:
            await self._reply.inspect(_HEAD)
        first = len(self._pieces)
        for index, (text, known) in enumerate(zip_longest(texts, self._texts, fillvalue="")):
            news = text[len(known) :]
            self._pieces += [(index, piece) for piece in (news[:-_TAIL], news[-_TAIL:]) if piece]
        self._texts = texts
        for number, index, said in _said(await self._reply.inspect(DataReceived(self._frames(first)))):
            self._first_held = number + 1
            self._released[index] += said
        if not self._settings.holds:
            return [ShownText(text, "") for text in texts]
        if self._inspector.is_cut:
            return None
        held = await self._held_if_ended(self._start_of_context())
        return [ShownText(self._released[index], held[index]) for index in range(len(texts))]

    async def close(self) -> None:
        if self._inspector.state is not State.ENDED:
            await self._reply.inspect(DataReceived(_END))

    def _start_of_context(self) -> int:
        first, characters = self._first_held, 0
        in_doubt = len(self._pieces) - first > _USUALLY_HELD * len(self._texts)
        while first and characters < (_CONTEXT_IN_DOUBT if in_doubt else _CONTEXT) * len(self._texts):
            first -= 1
            characters += len(self._pieces[first][1])
        return first

    async def _held_if_ended(self, first: int) -> defaultdict[int, str]:
        trial, _ = await self._reply.trial(self._settings)
        await trial.handle(_HEAD)
        commands = await trial.handle(DataReceived(self._frames(first) + _END))
        if trial.is_cut and first:
            # An excerpt can look worse than the text that it comes from.
            return await self._held_if_ended(0)
        held: defaultdict[int, str] = defaultdict(str)
        for number, index, said in _said(commands):
            if number >= self._first_held:
                held[index] += said
        return held

    def _frames(self, first: int) -> bytes:
        """Each carries its piece's number as `created`, where a cut's ending has a far larger one."""
        events = (
            {"created": number, "choices": [{"index": index, "delta": {"content": piece}}]}
            for number, (index, piece) in enumerate(self._pieces[first:], first)
        )
        return b"".join([sse.encode(jsonio.dump(event)) for event in events])


def _said(commands: Iterable[Command]) -> Iterator[tuple[int, int, str]]:
    """The pieces that go out, each after its number and that of its text."""
    sent = b"".join([command.data for command in commands if isinstance(command, Send | Finish)])
    for frame in sse.Splitter().feed(sent):
        if (data := sse.parse(frame)[1]) and data != DONE:
            event = jsonio.load(data)
            for choice in event["choices"]:
                yield event["created"], choice["index"], choice["delta"].get("content", "")
