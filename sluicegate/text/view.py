"""A normalised or decoded form of a text, whose spans map back to the original."""

from collections.abc import Callable
from dataclasses import dataclass


def _same_span(start: int, end: int) -> tuple[int, int]:
    return start, end


@dataclass(frozen=True, slots=True)
class View:
    """A text, or part of one, with a disguise undone."""

    text: str
    name: str | None = None  # the decodings applied, such as "base64>rot13"; None for the text as it came
    origin: Callable[[int, int], tuple[int, int]] = _same_span  # a span here, as a span of the original
