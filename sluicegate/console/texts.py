"""What the console shows of stored text."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sluicegate.apis.canary import PLANTED
from sluicegate.events.store.passages import Passage, place_of
from sluicegate.filters.leaks.stored_text import mask
from sluicegate.text.view import View
from sluicegate.text.views import reveal

PREVIEW_LEAD = 30
PREVIEW_LENGTH = 200
DECODING_LENGTH = 20_000
MAX_DECODINGS, _MOST_READ = 8, 32

_SHORTEST_MASK = 6
_MASK = re.compile(rf"\*{{{_SHORTEST_MASK},}}")
_GAP = re.compile(rf"[^\s*]{{0,8}}{_MASK.pattern}[^\s*]{{0,8}}")


def preview(passages: list[Passage], findings: list[dict[str, Any]]) -> tuple[str, str, str]:
    """The text before, in and after the strongest finding that has a place; else the last message."""
    by_place = {(passage["stage"], passage["index"]): passage for passage in passages}
    for finding in findings:
        if passage := by_place.get(place_of(finding["stage"], finding.get("index"))):
            start, end = (max(0, finding[edge] - passage["offset"]) for edge in ("start", "end"))
            first = max(0, start - PREVIEW_LEAD)
            last, text = first + PREVIEW_LENGTH, passage["text"]
            return "…" * (first > 0) + text[first:start], text[start : min(end, last)], text[end:last]
    calls = [passage for passage in passages if passage["stage"] == "call"]
    spoken = calls or [passage for passage in passages if passage["role"] == "user"] or passages
    return spoken[-1]["text"][:PREVIEW_LENGTH], "", ""


def with_decodings(
    passages: list[Passage], findings: list[dict[str, Any]], canaries: Sequence[str]
) -> list[Passage]:
    """Add what each text with a finding says once its disguises are undone."""
    places = {place_of(finding["stage"], finding.get("index")) for finding in findings}
    return [
        passage | {"decodings": _decodings(passage["text"], canaries)}
        if (passage["stage"], passage["index"]) in places
        else passage
        for passage in passages
    ]


def _decodings(text: str, canaries: Sequence[str]) -> list[dict[str, Any]]:
    plain, *decoded = reveal([text]).views
    shown: list[tuple[str, str, str]] = []  # name, text, and text masked
    covered: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for view in decoded or [plain] * (plain.text != text):
        name, (start, end) = view.name or "plain letters", view.origin(0, len(view.text))
        # A decoding comes first by itself, and then again in its context.
        if len(shown) < _MOST_READ and all(end <= first or last <= start for first, last in covered[name]):
            covered[name].append((start, end))
            own = _with_gaps(view, text)
            shown.append((name, own, mask(own, [*canaries, *PLANTED.findall(own)])))
    with_secrets = [name for name, own, masked in shown if own != masked]
    # One step before or after a view with a secret, it is still there, in a form that masking misses.
    return [
        {"name": name, "text": (kept := masked[:DECODING_LENGTH] + "…" * (len(masked) > DECODING_LENGTH))}
        | {"masks": [run.span() for run in _MASK.finditer(kept)]}
        for name, _, masked in shown
        if name in with_secrets or not any(name.startswith(s) or s.startswith(name) for s in with_secrets)
    ][:MAX_DECODINGS]


def _with_gaps(view: View, source: str) -> str:
    """A masked secret splits an encoded run, whose two parts decode as two lines. This marks the gap."""

    def filled(line_break: re.Match[str]) -> str:
        at = line_break.start()
        between = source[view.origin(at - 1, at)[1] : view.origin(at + 1, at + 2)[0]]
        return "*" * _SHORTEST_MASK if _GAP.fullmatch(between) else "\n"

    return re.sub(r"(?<=.)\n(?=.)", filled, view.text) if _MASK.search(source) else view.text
