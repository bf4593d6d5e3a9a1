"""Hides secrets, canaries and personal data in text that is to be stored."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from hashlib import sha256

from sluicegate.core import scannable
from sluicegate.core.caches import SizedCache
from sluicegate.core.edits import merged, starred
from sluicegate.filters.base import AnswerContext, Field, Watcher
from sluicegate.filters.leaks import encoding
from sluicegate.filters.leaks.canary import CanaryIndex, CanaryWatcher
from sluicegate.filters.leaks.likely_secrets import Span, chosen_passwords, secret_spans
from sluicegate.filters.leaks.markup import Renderer, both_forms, may_hold_markup
from sluicegate.filters.leaks.pii import KINDS, compiled_personal_data
from sluicegate.filters.leaks.randomness import looks_random
from sluicegate.filters.leaks.secret import SHAPES as SECRET_SHAPES
from sluicegate.filters.leaks.secret import Secrets, SecretWatcher, searchable_parts, secret_values
from sluicegate.text.decodings import decodings
from sluicegate.text.matching import blocks

_NEVER_STORED = frozenset({"credit_card", "iban", "us_ssn"})
_BLOCK = 4096
_LAYERS = 2  # of encoding
_SHORTEST_KEY, _LONGEST_KEY = 8, 512
# A tenant's key may hold any character, so text is split into tokens in more than one way.
_TOKENS = [
    re.compile(f"{own}{{{_SHORTEST_KEY},{_LONGEST_KEY}}}")
    for own in (r"[\w-]", r"[\w.~+/=-]", r"[^\s\"'`<>,;]")
]
# Clients resend their history, so what was found in each text is kept: as offsets, never as text.
_CACHE_BYTES, _ENTRY_BYTES, _SPAN_BYTES = 4 << 20, 350, 120
_cache = SizedCache[Hashable, list[Span]](_CACHE_BYTES, lambda spans: _ENTRY_BYTES + _SPAN_BYTES * len(spans))


def _digest(text: str) -> bytes:
    return sha256(text.encode("utf-8", "surrogatepass")).digest()


def _found(watcher: Watcher, text: str) -> Iterator[tuple[str, Span]]:
    for start in range(0, len(text), _BLOCK):
        for finding in watcher.read(text[start : start + _BLOCK], start + _BLOCK >= len(text)):
            yield finding.rule, (finding.start, finding.end)


def _personal_data(text: str, kinds: frozenset[str]) -> Iterator[tuple[str, Span]]:
    return compiled_personal_data(kinds).found_in(text)


def _occurrences(part: str, text: str) -> Iterator[Span]:
    end = 0
    while part and (start := text.find(part, end)) >= 0:
        yield start, (end := start + len(part))


def _tokens(text: str) -> list[str]:
    pieces = {piece for piece in text.split() if len(piece) >= _SHORTEST_KEY}
    tokens = {piece for piece in pieces if piece.isalnum() and len(piece) <= _LONGEST_KEY}
    rest = " ".join(pieces - tokens)
    tokens.update(*[pattern.findall(rest) for pattern in _TOKENS])
    tokens |= {token.strip(".:!?()[]{}*_") for token in tokens} | {own.partition("=")[2] for own in tokens}
    return sorted(token for token in tokens if len(token) >= _SHORTEST_KEY)


def _credentials(text: str) -> Iterator[Span]:
    yield from secret_spans(text, whole_addresses=True)
    # The watcher of answers also knows one that the text's end cut off.
    if SECRET_SHAPES.whole.occurs_in(text):
        yield from (span for _, span in _found(SecretWatcher(Secrets(AnswerContext(), Field.CONTENT)), text))


class _StoreMask:
    def __init__(
        self,
        texts: Sequence[str],
        covered: Sequence[str],
        canaries: Sequence[str],
        is_key: Callable[[str], bool],
        scope: Hashable,
    ) -> None:
        self._texts, self._covered, self._canaries, self._is_key = texts, covered, canaries, is_key
        self._scope = scope

    @cached_property
    def _secrets(self) -> list[str]:
        secrets: dict[str, None] = {}
        for text in (*self._covered, *self._texts):
            key = "blocks with secrets", self._scope, _digest(text)
            if (spans := _cache.get(key)) is None:
                spans = [(start, start + len(block)) for start, block in blocks(text, _BLOCK)]
            found = {span: own for span in spans if (own := self._secrets_in(text[slice(*span)]))}
            _cache.add(key, list(found))
            secrets |= dict.fromkeys(secret for own in found.values() for secret in own)
        return list(secrets)

    def _secrets_in(self, block: str) -> list[str]:
        secrets: list[str] = []
        for form in both_forms(scannable(block)):
            secrets += (*secret_values([form]), *chosen_passwords(form), *filter(self._is_key, _tokens(form)))
        return secrets

    @cached_property
    def _sought(self) -> bytes:
        """A digest of all that the rest of the exchange adds to the search of one text."""
        return _digest(repr((self._secrets, self._canaries, sorted(self._personal_kinds))))

    @cached_property
    def _known(self) -> CanaryIndex:
        """What is hidden however it is spelled. Not words, or a caller could hide an attack from review."""
        random = (own for own in self._secrets if looks_random(own, _SHORTEST_KEY))
        return CanaryIndex((*self._canaries, *(part for own in random for part in searchable_parts(own))))

    @cached_property
    def _literal(self) -> list[str]:
        return [own for own in self._secrets if not looks_random(own, _SHORTEST_KEY)]

    @cached_property
    def _personal_kinds(self) -> frozenset[str]:
        """Only a rule's first findings are listed, so a kind that one covered is hidden throughout."""
        found = (kind for text in self._covered for kind, _ in _personal_data(scannable(text), KINDS))
        return _NEVER_STORED.union(found)

    def __call__(self, text: str) -> str:
        text = scannable(text)
        covered = [span for part in set(self._covered) for span in _occurrences(scannable(part), text)]
        key = self._sought, self._scope, _digest(text)
        if (spans := _cache.get(key)) is None:
            _cache.add(key, spans := merged(self._spans(text, _LAYERS)))
        return starred(text, [*covered, *spans])

    def _recognised(self, text: str) -> Iterator[Span]:
        yield from _credentials(text)
        yield from (span for _, span in _personal_data(text, self._personal_kinds))
        for secret in (*self._literal, *filter(self._is_key, _tokens(text))):
            yield from _occurrences(secret, text)

    def _spans(self, text: str, layers: int) -> list[Span]:
        spans = list(self._recognised(text))
        renderer = Renderer()
        if may_hold_markup(text) and (rendered := renderer.render(text, True)) != text:
            spans += (renderer.source_span(*span) for span in self._recognised(rendered))
        if self._known.may_be_in(text):
            spans += (span for _, span in _found(CanaryWatcher(self._known), text))
        return spans + list(self._encoded(starred(text, spans), layers) if layers else ())

    def _encoded(self, text: str, layers: int) -> Iterator[Span]:
        """Of an encoded run, the digits that spell a secret; all of it if they can't be told apart."""
        end = 0
        for run in encoding.SHAPES.whole.all_in(text):
            start = text.index(run, end)
            end = start + len(run)
            for _, decoded in decodings(run):
                if secrets := [decoded[slice(*span)] for span in merged(self._spans(decoded, layers - 1))]:
                    index = CanaryIndex(tuple(dict.fromkeys(secrets)))
                    digits = [span for _, span in _found(CanaryWatcher(index), run)]
                    spans = digits if len(digits) >= len(secrets) else [(0, len(run))]
                    yield from ((start + first, start + last) for first, last in spans)


def masker(
    texts: Sequence[str],
    covered: Sequence[str],
    canaries: Sequence[str],
    is_key: Callable[[str], bool],
    scope: Hashable = None,
) -> Callable[[str], str]:
    """A function that masks any text of one exchange, keeping its length. The first call does the work.

    `texts` are all the texts of the exchange, and `covered` is what its secret, canary and pii findings
    covered. `is_key` says whether a token is some tenant's key. Maskers of one `scope` share their
    results, so their `is_key` must agree.
    """
    return _StoreMask(texts, covered, canaries, is_key, object() if scope is None else scope)


def mask(text: str, canaries: Sequence[str]) -> str:
    return masker([text], (), canaries, lambda _: False)(text)
