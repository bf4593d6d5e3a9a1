"""A tenant's own head: what `sluicegate learn` made of its false alarms and of its missed attacks.

Harmless wording excuses nothing that stands beside it. Sentences that were labelled harmless are taken
out, and the other layers judge the rest as if it had come alone. A familiar style only quietens flags.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sluicegate.core import Finding, ModelError, Role
from sluicegate.filters.attacks.wording import (
    TOKEN,
    Ids,
    Specimens,
    Style,
    Tokens,
    among,
    sentences,
    stretches,
)
from sluicegate.filters.base import View
from sluicegate.models.arrays import Array, load_arrays, save_arrays
from sluicegate.text.matching import blocks
from sluicegate.text.views.edits import Span, apply

FORM = "head/1"
ROLES = (Role.USER, Role.TOOL)
QUIETENED_FILTERS = ("classifier", "harmful")

_BLOCK, _OVERLAP = 16_384, 2048
_REMEMBERED = 4096  # sentences, so that a flood of short ones costs little
_CATCH_SCORE = 0.95
_VARIANT_SHARE = 0.55  # of the pairs of the longer of two sentences, that make one a variant of the other
_NEW_PAIRS_IN_A_ROW = 4  # that a variant may have, which is three new words
# Taking out a stray "Thanks." would only give an attack a second draw at the classifier.
_LEAST_TAKEN_OUT = 20  # characters
_QUIET = 0.4  # what a quietened score is multiplied by, which brings any flag under every preset


class Lessons(NamedTuple):
    """What was learned for one role."""

    harmless: Specimens  # the pairs of each sentence of the false alarms
    attack_pairs: Ids  # sorted; seen in attacks and in nothing benign
    missed: Specimens  # the triples of each missed attack, less those seen in anything benign
    needed: NDArray[np.intp]  # for each of those, how many of its triples make a text a variant of it
    style: Style  # above zero for the tenant's benign text
    ceilings: NDArray[np.float64]  # for each of QUIETENED_FILTERS, the score from which style is no excuse


class Excuse(NamedTuple):
    """How far a tenant's head lowers the scores of a text that the shipped classifier suspects."""

    rest: list[View] | None  # the views without their harmless sentences, if they had any
    ceilings: dict[str, float]  # by filter, if all that is left is in the tenant's style

    def quietened(self, finding: Finding) -> Finding:
        quiet = finding.score < self.ceilings.get(finding.filter, 0)
        return replace(finding, score=finding.score * _QUIET) if quiet else finding


def learned_as(role: Role) -> Role:
    """What is harmless from a user may be an attack in a document, so the two are learned apart."""
    return Role.TOOL if role in (Role.TOOL, Role.DEFINITION) else Role.USER


@dataclass(frozen=True)
class TenantHead:
    lessons: dict[Role, Lessons]  # for each of ROLES

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = load_arrays(path, FORM)

        def lessons(role: Role) -> Lessons:
            def parts(name: str, fields: Sequence[str]) -> list[Array]:
                return [arrays[f"{role}.{name}.{field}"] for field in fields]

            return Lessons(
                Specimens(*parts("harmless", Specimens._fields)),
                arrays[f"{role}.attack_pairs"],
                Specimens(*parts("missed", Specimens._fields)),
                arrays[f"{role}.needed"],
                Style(*parts("style", Style._fields)),
                arrays[f"{role}.ceilings"],
            )

        try:
            return cls({role: lessons(role) for role in ROLES})
        except KeyError:
            raise ModelError(f"{path} is damaged") from None

    def save(self, path: Path) -> None:
        arrays = {}
        for role, lessons in self.lessons.items():
            for name, value in lessons._asdict().items():
                if isinstance(value, np.ndarray):
                    arrays[f"{role}.{name}"] = value
                else:
                    arrays |= {f"{role}.{name}.{field}": part for field, part in value._asdict().items()}
        save_arrays(path, FORM, arrays)

    def scan(self, view: View, role: Role) -> list[Finding]:
        """The first variant of an attack that the other layers missed."""
        lessons = self.lessons[learned_as(role)]
        missed = lessons.missed
        for offset, block in blocks(view.text, _OVERLAP, _BLOCK) if len(missed.ids) else ():
            triples = Tokens([block]).triples
            shares = missed.shared_with(triples) / lessons.needed
            if shares.max() >= 1:
                matched = among(triples, missed.ids[missed.owners == shares.argmax()]).nonzero()[0]
                tokens = list(TOKEN.finditer(block))
                start, end = tokens[max(matched[0] - 2, 0)].start(), tokens[matched[-1]].end()
                span = view.origin(offset + start, offset + end)
                return [Finding("head", "learned_attack", _CATCH_SCORE, *span, view.name)]
        return []

    def excuse(self, views: Sequence[View], role: Role) -> Excuse:
        lessons = self.lessons[learned_as(role)]
        rest = [_without_harmless(lessons, view) for view in views]
        familiar = lessons.ceilings.any() and all(
            lessons.style.margin(stretch) > 0 for view in rest for stretch in stretches(view.text)
        )
        return Excuse(
            rest if rest != list(views) else None,
            dict(zip(QUIETENED_FILTERS, lessons.ceilings.tolist(), strict=True)) if familiar else {},
        )


def _without_harmless(lessons: Lessons, view: View) -> View:
    taken = list(_harmless_sentences(lessons, view.text)) if len(lessons.harmless.ids) else []
    edges = [0, *(edge for span in taken for edge in span), len(view.text)]
    kept = [span for span in zip(edges[::2], edges[1::2], strict=True) if view.text[slice(*span)].strip()]
    if not taken or (kept and sum(end - start for start, end in taken) < _LEAST_TAKEN_OUT):
        return view
    return replace(apply(view, [], kept or [(0, 0)]), name=view.name)


def _harmless_sentences(lessons: Lessons, text: str) -> Iterator[Span]:
    harmless = lessons.harmless

    @lru_cache(maxsize=_REMEMBERED)
    def is_variant(packed: bytes) -> bool:
        pairs = np.unique(np.frombuffer(packed, np.uint64))
        shares = harmless.shared_with(pairs) / np.maximum(harmless.sizes, len(pairs))
        return bool(shares.max() >= _VARIANT_SHARE)

    for offset, block in blocks(text, size=_BLOCK):
        pieces = sentences(block)
        tokens = Tokens(pieces)
        at, known = np.arange(len(tokens.pairs)), among(tokens.pairs, harmless.ids)
        firsts = tokens.piece.searchsorted(np.arange(len(pieces) + 1))
        last_known = np.maximum(np.maximum.accumulate(np.where(known, at, -1)), firsts[tokens.piece] - 1)
        foreign = (at - last_known > _NEW_PAIRS_IN_A_ROW) | among(tokens.pairs, lessons.attack_pairs)
        bounds = list(accumulate(map(len, pieces), initial=offset))
        for index in np.setdiff1d(tokens.piece[known], tokens.piece[foreign]).tolist():
            if is_variant(tokens.pairs[firsts[index] : firsts[index + 1]].tobytes()):
                yield bounds[index], bounds[index + 1]
