"""The one way that spans of a text are replaced."""

from collections.abc import Iterable


def spliced(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Each edit is a span and its new text, in order. Edits that overlap are one, with the first's text."""
    pieces: list[str] = []
    done = 0
    for start, end, new in edits:
        if start >= done:
            pieces += text[done:start], new
        done = max(done, end)
    return "".join(pieces) + text[done:]
