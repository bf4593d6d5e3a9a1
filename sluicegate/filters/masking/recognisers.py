"""Runs the recognisers of the kinds that a tenant masks over one text."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import translate
from typing import Literal, NamedTuple, get_args

from sluicegate.core.patterns import compile_pattern
from sluicegate.core.pausing import pause_point
from sluicegate.filters.leaks import pii
from sluicegate.filters.leaks.likely_secrets import secret_spans
from sluicegate.filters.masking.stand_ins import AS_SENT
from sluicegate.models.tagger import TAGS, shipped_tagger
from sluicegate.text.letters import letters_of
from sluicegate.text.matching import blocks
from sluicegate.text.view import View
from sluicegate.text.views.edits import Substitution, apply

MaskKind = Literal[
    "name", "address", "email", "phone", "credit_card", "iban", "us_ssn", "ip_address", "secret"
]
MASK_KINDS: tuple[str, ...] = get_args(MaskKind)

_LONGEST_SECRET = 8192
_ESCAPE = re.compile(r'\\(?:["\\nrt]|u(?![dD][89a-fA-F])[0-9a-fA-F]{4})')
_LETTER = r"(?:\\u[0-9a-fA-F]{4}|[^\W_]|[\u0300-\u036f\u0900-\u0dff])"
# A tagged value stays on one line and within its quotes, so that restoring it breaks no JSON.
_TAGGED_PIECE = re.compile(rf'(?<!\\){_LETTER}(?:(?:{_LETTER}|[^\n\r\t"\\<>|{{}}\[\]`=\w]|_)*{_LETTER})?')


class Found(NamedTuple):
    start: int
    end: int
    kind: str


class Recognisers:
    def __init__(self, kinds: Collection[str], patterns: Mapping[str, str], allowed: Collection[str]) -> None:
        """Raises ModelError."""
        self.tagger = shipped_tagger() if any(tag in kinds for tag in TAGS) else None
        self._kinds = kinds
        self._patterns = {kind: compile_pattern(regex) for kind, regex in patterns.items()}
        shaped = pii.KINDS.intersection(kinds)
        self._shaped = pii.compiled_personal_data(shaped) if shaped else None
        self._allowed_letters = {letters_of(own) for own in allowed if "*" not in own}
        self._allowed_globs = [re.compile(translate(own), re.IGNORECASE) for own in allowed if "*" in own]
        literals = sorted((re.escape(own) for own in allowed if "*" not in own), key=len, reverse=True)
        self._allowed = (
            re.compile(rf"(?i)(?<![a-z0-9])(?:{'|'.join(literals)})(?![a-z0-9])") if literals else None
        )

    def find(self, text: str, tagging: bool = True) -> list[Found]:
        """In order, and apart."""
        readable = unescaped(text)
        found = [
            _in_source(readable, start, end, kind)
            for start, end, kind in self._in_readable(readable.text, tagging)
        ]
        for kind, pattern in self._patterns.items():
            found += [Found(own.start(), own.end(), kind) for own in pattern.finditer(text) if own[0].strip()]
            pause_point()
        if "secret" in self._kinds:
            secrets = [
                Found(offset + start, offset + end, "secret")
                for offset, block in blocks(text, _LONGEST_SECRET)
                for start, end in secret_spans(block)
            ]
            # The password and host of an address look like an email address.
            ends = {own.end for own in secrets}
            found = secrets + [own for own in found if text.find("@", own.start, own.end) not in ends]
        return self.settled(text, found)

    def settled(self, text: str, found: list[Found]) -> list[Found]:
        """Without what is to be left alone, and with overlaps resolved."""
        if not found:
            return found
        alone = [
            match.span() for own in filter(None, (AS_SENT, self._allowed)) for match in own.finditer(text)
        ]
        exact = [own for own in found if own.kind not in TAGS]
        spared = [(own.start, own.end) for own in exact if self._is_allowed(text[own.start : own.end])]
        cover = bytearray(len(text))
        for start, end in (*alone, *spared):
            cover[start:end] = b"\1" * (end - start)
        kept = list(_joined(own for own in exact if cover.find(0, own.start, own.end) >= 0))
        for start, end, _ in kept:
            cover[start:end] = b"\1" * (end - start)
        # The tagger is the least sure, so it gets what the others have left.
        for start, end, kind in _joined(own for own in found if own.kind in TAGS):
            for gap in re.finditer(b"\0+", cover[start:end]):
                for piece in _TAGGED_PIECE.finditer(text, start + gap.start(), start + gap.end()):
                    kept += [] if self._is_allowed(piece[0]) else [Found(*piece.span(), kind)]
        return sorted(kept)

    def _in_readable(self, text: str, tagging: bool) -> Iterator[tuple[int, int, str]]:
        if self._shaped:
            yield from ((start, end, kind) for kind, (start, end) in self._shaped.found_in(text))
        if self.tagger and tagging:
            yield from (span for span in self.tagger.spans(text) if span[2] in self._kinds)

    def _is_allowed(self, value: str) -> bool:
        is_listed = bool(self._allowed_letters) and letters_of(value) in self._allowed_letters
        return is_listed or any(glob.match(value) for glob in self._allowed_globs)


def unescaped(text: str) -> View:
    """As JSON and code mean it, so that the n of a line break is not read as the start of a value."""
    if "\\" not in text:
        return View(text)
    edits = [Substitution(*match.span(), json.loads(f'"{match[0]}"'), "") for match in _ESCAPE.finditer(text)]
    return apply(View(text), edits)


def _in_source(view: View, start: int, end: int, kind: str) -> Found:
    start, end = view.origin(start, end)
    return Found(start, end, kind)


def _joined(found: Iterable[Found]) -> Iterator[Found]:
    """Spans that overlap become one, of the first one's kind."""
    last = None
    for own in sorted(found, key=lambda own: (own.start, -own.end)):
        if last and own.start < last.end:
            last = last._replace(end=max(last.end, own.end))
            continue
        if last:
            yield last
        last = own
    if last:
        yield last
