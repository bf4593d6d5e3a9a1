"""The hold-back gate: decides how much of one text of an answer may go out."""

import sys
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

from sluicegate.core import Action, Finding
from sluicegate.filters.base import DENSE_STEP, Field, SlowWatcher, Watcher
from sluicegate.streaming.unescape import Unescaper
from sluicegate.text.haystack import is_dense

REDACTED = "[redacted]"
MAX_REPEATS = 16  # findings listed for one rule and action; later ones are enforced all the same

_STRIDE = 16  # watchers run each time the text passes a multiple of this, as the classifier's blocks do
_ARGUMENTS_STRIDE = 256  # a tool call is held anyway
BLOCK_CHARS = 4096  # the most that is read at once
_KEPT = 512  # how much text that every watcher has read may stay in the buffer

# Gives the watchers once there is text. It is told the text if that came whole, and may then leave some out.
MakeWatchers = Callable[[str | None], Sequence[Watcher]]


class _Link:
    """One watcher in the chain, and how far it has read."""

    __slots__ = ("cut", "findings", "pending", "read", "saw_end", "slow", "watcher")

    def __init__(self, watcher: Watcher) -> None:
        self.watcher = watcher
        self.slow = cast(SlowWatcher, watcher) if hasattr(watcher, "consult") else None
        self.read = 0
        self.saw_end = False
        self.findings: list[Finding] = []
        self.pending: list[Finding] = []  # on text that the watchers before it have yet to clear
        self.cut: Finding | None = None


class Gate:
    """Passes a text down a chain of watchers, and releases what comes out at the end.

    A watcher reads only what those before it have cleared or, if one of them cuts, up to the end of
    that finding. So what each one gets to read, and hence the findings, follow from the text alone.
    A slow watcher, whose findings end where it had read to, may read ahead so that its delay does not
    add to theirs; its findings count once they have cleared that far.

    `released` and `redactions` count characters as they were fed; findings index `text`.
    """

    def __init__(
        self, watchers: Sequence[Watcher] | MakeWatchers, decide: Callable[[Finding], Action], field: Field
    ) -> None:
        self.released = 0
        self.redactions: list[tuple[int, int, str]] = []
        self.cut = False
        self.waiting = False
        self._make_watchers: MakeWatchers | None = watchers if callable(watchers) else lambda _: watchers
        self._chain: list[_Link] = []
        self._active = self._chain
        self.decide = decide
        self._is_call = field is Field.ARGUMENTS
        self._next_run = _ARGUMENTS_STRIDE if self._is_call else _STRIDE  # before the watchers run again
        self._unescaper = Unescaper(json_escapes=self._is_call)
        self._unread = ""
        self._done: list[str] = []
        self._buffer = ""
        self._buffer_start = 0
        self._closed = False
        self._cut_by: _Link | None = None
        self._asking: _Link | None = None
        self._repeats: dict[tuple[str, str, Action], int] = {}

    @property
    def text(self) -> str:
        return "".join(self._done) + self._buffer

    @property
    def findings(self) -> list[Finding]:
        findings: list[Finding] = []
        for link in self._chain:
            if link is self._cut_by and link.cut:
                # Earlier watchers have run ahead, by as much as the chunking let them.
                findings = [finding for finding in findings if finding.end < link.cut.end]
            findings += link.findings
        return sorted(findings, key=lambda finding: (finding.action is Action.BLOCK, finding.end))

    def place_of(self, fed: int) -> int:
        """Where in `text` this many characters, as they were fed, end."""
        return self._unescaper.read_offset(fed)

    def recent(self, start: int, end: int) -> str:
        """A short span of the text that was read last. It costs the same however long the text is."""
        kept = "".join(self._done[-2:])
        first = self._buffer_start - len(kept)
        return (kept + self._buffer)[max(start - first, 0) : end - first]

    def defers(self, text: str) -> bool:
        """Take a piece that is too short for the watchers to run, and no other."""
        if is_short := len(self._unread) + len(text) < self._next_run:
            self._unread += text
        return is_short

    def feed(self, text: str) -> None:
        if not self.defers(text):
            self._take(self._unread + text, final=False)

    def close(self, text: str = "") -> None:
        """No more text comes after this. A whole reply is read faster here than by `feed`."""
        if not self._closed:
            self._take(self._unread + text, final=True)

    async def settle(self) -> None:
        """Consult the slow watchers until none is waiting. Raises DetectorError."""
        while (link := self._asking) and link.slow:
            link.pending += await link.slow.consult()
            self._advance()

    def _take(self, sent: str, final: bool) -> None:
        self._unread = ""
        for start in range(0, len(sent) or 1, BLOCK_CHARS):
            if self._cut_by:
                return
            self._closed = final and start + BLOCK_CHARS >= len(sent)
            self._buffer += self._unescaper.decode(sent[start : start + BLOCK_CHARS], self._closed)
            if self._make_watchers:
                self._chain += map(_Link, self._make_watchers(self._buffer if self._closed else None))
                self._make_watchers = None
            self._advance()

    def _advance(self) -> None:
        buffer, base = self._buffer, self._buffer_start
        length, final, self._asking = base + len(buffer), self._closed, None
        if self._cut_by and self._cut_by.cut:
            length, final = self._cut_by.cut.end, False
        limit = slowest = length
        for link in self._active:
            reach = length if link.slow else limit
            if reach > link.read or (final and not link.saw_end):
                piece = buffer[link.read - base : reach - base]
                link.read, link.saw_end = reach, final
                link.pending += link.watcher.read(piece, final)
            if link.read < slowest:
                slowest = link.read
            if link.pending:
                self._judge(link, limit if link.slow and not final else sys.maxsize)
                if link.cut:
                    length = limit = link.cut.end
                    final, self._asking = False, None
                    continue
            cleared = min(finding.start for finding in link.pending) if link.pending else link.watcher.cleared
            if link.slow and link.slow.waiting and not link.pending and (final or cleared < limit):
                self._asking, final = self._asking or link, False
            if not final and cleared < limit:
                limit = cleared
        if slowest - base > _KEPT:
            self._done.append(buffer[: slowest - base])
            self._buffer, self._buffer_start = buffer[slowest - base :], slowest
        if not self._is_call:
            # What is held for a moment is looked at again with the very next piece.
            stride = _STRIDE if buffer.isascii() or not is_dense(buffer[-_STRIDE:]) else DENSE_STEP
            into_stride = length % stride
            self._next_run = 1 if into_stride < length - limit < stride else stride - into_stride
        self.waiting = self._asking is not None
        self._release(limit, final)

    def _judge(self, link: _Link, limit: int) -> None:
        findings, link.pending = link.pending, []
        for index, finding in enumerate(findings):
            if finding.end > limit:
                link.pending = findings[index:]
                return
            action = self.decide(finding)
            key = finding.filter, finding.rule, action
            self._repeats[key] = repeats = self._repeats.get(key, 0) + 1
            if action is Action.BLOCK:
                link.cut = replace(finding, action=action, stage="output")
                # A passage may be of several harm categories, and an operator needs to see them all.
                beside = [own for own in findings[index + 1 :] if link.slow and own.end == finding.end]
                link.findings += [
                    link.cut,
                    *(replace(own, action=self.decide(own), stage="output") for own in beside),
                ]
                self._cut_by, self._active = link, self._chain[self._chain.index(link) + 1 :]
                return
            if repeats <= MAX_REPEATS:
                link.findings.append(replace(finding, action=action, stage="output"))
            if action is Action.REDACT:
                self._redact(finding)

    def _redact(self, finding: Finding) -> None:
        start = max(self._unescaper.sent_offset(finding.start), self.released)
        end = self._unescaper.sent_offset(finding.end)
        if start >= end:
            return
        first = last = bisect_left(self.redactions, start, key=lambda span: span[1])
        while last < len(self.redactions) and self.redactions[last][0] <= end:
            start, end = min(start, self.redactions[last][0]), max(end, self.redactions[last][1])
            last += 1
        self.redactions[first:last] = [(start, end, REDACTED)]

    def _release(self, cleared: int, final: bool) -> None:
        if self._cut_by:
            self.cut = not self.waiting
            for link in self._chain:
                if link.cut:
                    cleared = min(cleared, link.cut.start, link.watcher.cleared)
        if self._is_call and not final:
            return
        offset = self._unescaper.sent_offset(cleared)
        if self.redactions and not final:
            # A redaction goes out whole, and only once nothing can lengthen it.
            index = bisect_left(self.redactions, offset, key=lambda span: span[1])
            if index < len(self.redactions):
                offset = min(offset, self.redactions[index][0])
        if offset > self.released:
            self.released = offset
