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


def merged(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """In order, with those that overlap or touch made one."""
    joined: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    return joined


def starred(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """The length is kept, so that other spans still fit."""
    return spliced(text, [(start, end, "*" * (end - start)) for start, end in merged(spans)])
