"""Hides credentials and canaries in text that is to be stored."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from sluicegate.core import Finding, scannable
from sluicegate.filters.base import AnswerContext, Field, Watcher
from sluicegate.filters.leaks.canary import CanaryWatcher, compiled_canaries
from sluicegate.filters.leaks.encoding import EncodingWatcher
from sluicegate.filters.leaks.hidden import HiddenText
from sluicegate.filters.leaks.secret import CREDENTIALS, Secrets
from sluicegate.text.stream_matching import Shapes, ShapeWatcher

_BLOCK = 4096
_SHORTEST_PART = 8
# Hiding too much costs little here, so placeholders and looser shapes go too.
_SHAPES = Shapes(
    (
        *CREDENTIALS.values(),
        r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
        r"\b(?:Bearer|Basic) [\w.~+/=-]{16,}",
        r"(?i:passw(?:or)?d|secret|api[_-]?key|token)[\"']? ?[:=] ?[\"']?[^\s\"']{6,}",
        r"://[^\s:@/]*:[^\s@/]+@",
    ),
    bound=8192,
)


class _CredentialWatcher(ShapeWatcher):
    def _judge(self, start: int, end: int) -> tuple[list[Finding], int]:
        return [Finding("secret", "credential", 1.0, *self._span(start, end))], end


def _spans(text: str, watcher: Watcher) -> Iterator[tuple[int, int]]:
    findings = []
    for start in range(0, len(text), _BLOCK):
        findings += watcher.read(text[start : start + _BLOCK], False)
    # A text that was cut short may end in part of one.
    if len(text) - watcher.cleared >= _SHORTEST_PART and not isinstance(watcher, EncodingWatcher):
        yield max(watcher.cleared, 0), len(text)
    for finding in findings + watcher.read("", True):
        if finding.filter in ("canary", "secret"):
            yield finding.start, finding.end


def mask(text: str, canaries: Sequence[str]) -> str:
    """The text at the same length, so that findings' spans still fit it."""
    text, context = scannable(text), AnswerContext()
    compiled = compiled_canaries(tuple(canaries)) if canaries else None
    hidden = HiddenText(context, Field.CONTENT, compiled, Secrets(context, Field.CONTENT), lambda _: 0.0)
    watchers: list[Watcher] = [_CredentialWatcher(_SHAPES), EncodingWatcher(hidden)]
    if compiled:
        watchers.append(CanaryWatcher(compiled))
    characters = list(text)
    for watcher in watchers:
        for start, end in _spans(text, watcher):
            characters[start:end] = "*" * (end - start)
    return "".join(characters)


def masker(
    texts: Sequence[str], covered: Sequence[str], canaries: Sequence[str], is_key: Callable[[str], bool]
) -> Callable[[str], str]:
    """A function that masks any text of one exchange. The work is done when it is first called.

    `covered` is what secret, canary and pii findings covered. `is_key` knows the tenants' keys.
    """

    @cache
    def known() -> list[str]:
        tokens = {token for text in texts for token in re.findall(r"[\w.~+/=-]{12,}", text)}
        return [*canaries, *covered, *filter(is_key, tokens)]

    return lambda text: mask(text, known())
