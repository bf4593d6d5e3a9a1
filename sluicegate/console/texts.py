"""What the console shows of stored text."""

import re
from collections.abc import Sequence
from typing import Any

from sluicegate.events.store.passages import Passage, place_of
from sluicegate.filters.leaks.masking import mask
from sluicegate.text.views import reveal

PREVIEW_LEAD = 30
PREVIEW_LENGTH = 200
DECODING_LENGTH = 20_000
MAX_DECODINGS = 8

# No policy lists the canary that the engine plants, so it is known by its shape.
_PLANTED_CANARY = re.compile("ZQ[A-Z2-7]{16}", re.IGNORECASE)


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


def _decodings(text: str, canaries: Sequence[str]) -> list[dict[str, str]]:
    plain, *decoded = reveal([text]).views
    views: dict[str, str] = {}
    for view in decoded or [plain] * (plain.text != text):
        views.setdefault(view.name or "plain letters", view.text)
    masked = {name: mask(view, [*canaries, *_PLANTED_CANARY.findall(view)]) for name, view in views.items()}
    with_secrets = [name for name in views if masked[name] != views[name]]
    # One step before or after a view with a secret, it is still there, in a form that masking misses.
    return [
        {"name": name, "text": view[:DECODING_LENGTH] + "…" * (len(view) > DECODING_LENGTH)}
        for name, view in masked.items()
        if name in with_secrets or not any(name.startswith(s) or s.startswith(name) for s in with_secrets)
    ][:MAX_DECODINGS]
