"""Narrows a hit down to the segments that cause it, by scanning them apart, so that the rest can stay."""

import re
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from heapq import nlargest
from itertools import accumulate, pairwise

from sluicegate.core import Action, Conversation, Finding, Role, Segment, TextKind
from sluicegate.policies.enforcement import Suspect, overlap

MAX_SCANNED_ALONE = 32  # segments of one message; the others are judged together

_PARAGRAPH_END = re.compile(r"(?<=\n)\n(?!\n)")
_MATCHERS = ("signature", "pattern")  # filters whose spans cover just the words that they found

# Takes groups of segments, and gives each one's decided findings. Spans index its segments joined by lines.
Scan = Callable[[Sequence[Sequence[Segment]]], Awaitable[list[Sequence[Finding]]]]


def segments_of(conversation: Conversation, index: int) -> list[Segment]:
    """An application packs unrelated notices into one system message, so its paragraphs count apart."""
    message = conversation.messages[index]
    segments = message.segments(index)
    if message.role is not Role.SYSTEM:
        return segments
    paragraphs = []
    for segment in segments:
        gaps = [gap.start() for gap in _PARAGRAPH_END.finditer(message.text, segment.start, segment.end)]
        edges = pairwise([segment.start - 1, *gaps, segment.end])
        paragraphs += [segment._replace(start=before + 1, end=end) for before, end in edges]
    return paragraphs


def unnarrowed(segments: Sequence[Segment], findings: Sequence[Finding]) -> Suspect:
    """Blames all the free text. Keys and ids are blamed only where there is nothing else."""
    texts = [segment for segment in segments if segment.kind is not TextKind.NAME]
    return Suspect(texts or segments, _located(segments, findings))


async def narrow(
    segments: Sequence[Segment],
    findings: Sequence[Finding],
    scan: Scan,
    said: Sequence[Segment],
    removed: Sequence[Segment] = (),
) -> list[Suspect]:
    """`findings` are those of all the segments together.

    `said` is what the user has just said, and `removed` is text that has to go in any case.
    """
    if len(segments) == 1:
        return [unnarrowed(segments, findings)]
    level = _rank(findings)
    hits = [found for found in findings if found.action.rank == level]
    starts = _starts(segments)
    covered = [segments[slice(*_covered(starts, found))] for found in hits]
    suspects = [
        Suspect(own, _located(segments, [found]))
        for found, own in zip(hits, covered, strict=True)
        if found.filter in _MATCHERS and len(own) > 1 and overlap(own, said)
    ]

    touched = {segment for own in covered for segment in own}
    likeliest = nlargest(MAX_SCANNED_ALONE, segments, key=lambda own: (own in touched, own.end - own.start))
    singles = [[segment] for segment in sorted(likeliest)]
    alone = [unnarrowed(*pair) for pair in zip(singles, await scan(singles), strict=True)]
    guilty = [suspect for suspect in alone if suspect.action.rank >= level]
    rest = [segment for segment in segments if not overlap([segment], removed)]

    async def blame(blamed: list[Suspect]) -> Sequence[Finding]:
        """Returns what is still found without them."""
        suspects.extend(blamed)
        gone = {segment for suspect in blamed for segment in suspect.segments}
        rest[:] = [segment for segment in rest if segment not in gone]
        return (await scan([rest]))[0] if rest else ()

    if guilty or len(rest) < len(segments):
        findings = await blame(guilty)
    # Any hit that is left spans segments. These may all be names, or all come before the user's last text.
    for is_member in (lambda own: own.kind is TextKind.NAME, lambda own: not overlap([own], said)):
        group = list(filter(is_member, rest))
        if _rank(findings) and 0 < len(group) < len(rest):
            [found] = await scan([group])
            if _rank(found) >= _rank(findings):
                findings = await blame([unnarrowed(group, found)])
    return [*suspects, unnarrowed(rest, findings)] if _rank(findings) else suspects


def _rank(findings: Sequence[Finding]) -> int:
    return max((found.action.rank for found in findings), default=Action.ALLOW.rank)


def _starts(segments: Sequence[Segment]) -> list[int]:
    return [0, *accumulate(segment.end - segment.start + 1 for segment in segments[:-1])]


def _covered(starts: Sequence[int], finding: Finding) -> tuple[int, int]:
    """The range of segments that a finding touches, which is never empty."""
    first = bisect_right(starts, finding.start) - 1
    return first, max(bisect_right(starts, finding.end - 1), first + 1)


def _located(segments: Sequence[Segment], findings: Sequence[Finding]) -> list[Finding]:
    """With spans in the conversation. One that crosses messages is shown in the last of them."""
    starts, located = _starts(segments), []
    for found in findings:
        first, after = _covered(starts, found)
        one, other = segments[first], segments[after - 1]
        start = one.start + found.start - starts[first] if one.message == other.message else other.start
        end = other.start + found.end - starts[after - 1]
        located.append(replace(found, index=other.message, start=start, end=end))
    return located
