"""Makes the text inside `input.document_tags` a message of its own, so that every layer takes it for data."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from sluicegate.core import Conversation, Edit, Finding, Message, Origin, Role, Segment, TextKind, Verdict
from sluicegate.text.view import View
from sluicegate.text.views.edits import Span, Substitution, apply

# As in "the sources are in <document> tags". Only the application writes what comes before a document.
_MENTION = re.compile(
    r"(?:\b(?:in|inside|within|between|the|these|by|with|of|xml) |(?<!`)`)\Z", re.IGNORECASE
)


class _Provenance(NamedTuple):
    message: int  # its index in the request as it came
    view: View


class TaggedDocuments:
    """`conversation` has each document before the message that held it. Spans in it can be mapped back."""

    def __init__(self, conversation: Conversation, tags: Sequence[str] = ()) -> None:
        self.conversation = self.original = conversation
        self._sources: list[_Provenance] = []
        if not tags:
            return
        messages = []
        for index, message in enumerate(conversation.messages):
            for own, view in _split(message, tags):
                messages.append(own)
                self._sources.append(_Provenance(index, view))
        self.conversation = replace(conversation, messages=messages)

    def original_edits(self, edits: Iterable[Edit]) -> tuple[Edit, ...]:
        if not self._sources:
            return tuple(edits)
        return tuple(Edit(*self._original(*edit[:3]), edit.text) for edit in edits)

    def original_verdict(self, verdict: Verdict) -> Verdict:
        if not self._sources:
            return verdict
        return replace(verdict, findings=tuple(map(self._original_finding, verdict.findings)))

    def _original_finding(self, found: Finding) -> Finding:
        if found.index is None or found.stage == "output":
            return found
        index, start, end = self._original(found.index, found.start, found.end)
        return replace(found, index=index, start=start, end=end)

    def _original(self, index: int, start: int, end: int) -> tuple[int, int, int]:
        if index >= len(self._sources):  # hosted tools' results follow the request's messages
            return index - len(self.conversation.messages) + len(self.original.messages), start, end
        source = self._sources[index]
        return source.message, *source.view.origin(start, end)


def document_spans(text: str, tags: Sequence[str]) -> list[Span]:
    """From each tag's first opening to its last closing, or to the end if one is left open.

    A document can hold tags too, so what lies between two documents can't be told from a part of one.
    """
    spans = []
    for name in tags:
        start, end, depth = None, 0, 0
        for tag in re.finditer(rf"<(/?){re.escape(name)}(?:>|(\s))", text, re.IGNORECASE):
            if tag[1]:
                end, depth = tag.start(), max(depth - 1, 0)
            elif not _MENTION.search(text, max(tag.start() - 9, 0), tag.start()):
                depth += 1
                if start is None:
                    start = tag.start() if tag[2] else tag.end()  # attributes, such as a title, are data too
        if start is not None:
            spans.append((start, len(text) if depth else end))
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(merged.pop()[1], end)
        merged.append((start, end))
    return merged


def _split(message: Message, tags: Sequence[str]) -> Iterator[tuple[Message, View]]:
    spans = [] if message.role.origin is Origin.DATA else document_spans(message.text, tags)
    if not spans:
        yield message, View(message.text)
        return
    documents: list[list[Segment]] = [[] for _ in spans]
    rest: list[list[Segment]] = []  # the pieces that are left of each segment
    for segment in message.segments(0):
        rest.append([segment])
        for (start, end), document in zip(spans, documents, strict=True):
            start, end = max(start, segment.start), min(end, segment.end)
            if start < end and segment.kind is not TextKind.NAME:
                document.append(segment._replace(start=start, end=end))
                rest[-1][-1:] = rest[-1][-1]._replace(end=start), segment._replace(start=end)
    for document in filter(None, documents):
        # A system message's documents change from request to request, and must not end the system prompt.
        standalone = message.standalone or message.role is Role.SYSTEM
        yield _excerpt(message, [[own] for own in document], Role.TOOL, standalone)
    yield _excerpt(message, rest, message.role, message.standalone)


def _excerpt(
    message: Message, parts: list[list[Segment]], role: Role, standalone: bool
) -> tuple[Message, View]:
    texts = ["".join(message.text[own.start : own.end] for own in part) for part in parts]
    layout = [(len(text), part[0].kind) for text, part in zip(texts, parts, strict=True)]
    cuts = [Substitution(one.end, other.start, "", "") for part in parts for one, other in pairwise(part)]
    view = apply(View(message.text), cuts, [(part[0].start, part[-1].end) for part in parts])
    calls = message.calls if role is message.role else ()
    return Message(role, texts, calls=calls, standalone=standalone, layout=layout), view
