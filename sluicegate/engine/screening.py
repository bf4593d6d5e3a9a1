"""Scans a request's messages: the fast stage, the deep stage, and a cache of both."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from sluicegate.core import Action, DetectorError, Edit, Finding, Message, MessageScores, Role
from sluicegate.core.caches import FairCache
from sluicegate.core.pausing import pause_point
from sluicegate.engine.pipeline import Pipeline
from sluicegate.engine.workers import Workers
from sluicegate.filters.attacks.prompt_classifier import Screening
from sluicegate.filters.attacks.tenant_head import TenantHead
from sluicegate.filters.base import View
from sluicegate.models.calibration import SETTLED_SCORE
from sluicegate.models.ngram_model import Logits
from sluicegate.text.views import reveal

CACHE_ENTRIES = 20_000
# What it costs to start on a message, in characters of text.
MESSAGE_OVERHEAD_CHARS = 600
# Messages go to the pool in batches of this size, which bounds the views that are kept at once.
BATCH_CHARS = 250_000
_LOOKUPS_AT_ONCE = 1000  # in the cache, before other requests get the event loop
_EXCUSE_COST = 4  # of a character that a head reads, beside one that the fast stage reads

# Text that we could not finish decoding must not pass as if we had.
_BUDGET_SPENT = Finding("views", "budget_exhausted", 1.0)
_CLASSIFIER_FILTERS = {"classifier", "harmful", "perplexity"}
_UNCLASSIFIED = Screening(0.0, 0.0, [], {})


@dataclass(slots=True)
class ScanResult:
    """All that the detectors made of one message. It holds no text."""

    findings: tuple[Finding, ...]
    scores: MessageScores
    peak: float  # the highest score that a threshold could turn into a block
    signals: dict[str, float]
    guarded: tuple[Finding, ...] | None = None  # the outside guards' findings, once all have answered
    cleaned: tuple[Edit, ...] | None = None  # the edits that take its orders out, once they are known


class _Draft(NamedTuple):
    views: list[View]
    screening: Screening
    evidence: list[Finding]
    others: list[Finding]


class Screener:
    def __init__(self) -> None:
        # Keyed by pipeline too: tenants share no entry, and a reload leaves the old ones behind.
        self._cache: FairCache[tuple[int, bytes], ScanResult] = FairCache(CACHE_ENTRIES)

    async def read(
        self,
        pipeline: Pipeline,
        messages: Iterable[tuple[Message, Role]],
        workers: Workers,
        known: dict[bytes, ScanResult],
    ) -> None:
        """Fills `known`, by digest. If the deep stage fails, what the fast stage found is there first."""
        failure = None
        new: dict[bytes, tuple[Message, Role]] = {}
        for number, (message, role) in enumerate(messages, 1):
            if not number % _LOOKUPS_AT_ONCE:
                await asyncio.sleep(0)
            if result := self._cache.get((pipeline.serial, message.digest)):
                known[message.digest] = result
            else:
                new[message.digest] = message, role

        for batch, cost in _batches(list(new.values())):
            drafts = await workers.scan_each(cost, _fast_stage, [(pipeline, *own) for own in batch])
            for (message, role), draft in zip(batch, drafts, strict=True):
                try:
                    if not failure:
                        draft = await _deep_stage(pipeline, draft, workers)
                        if pipeline.head:
                            draft = await _excused(pipeline, pipeline.head, role, draft, workers)
                except DetectorError as error:
                    failure = error
                if failure and draft.screening.escalated:
                    draft = draft._replace(screening=_UNCLASSIFIED)
                known[message.digest] = result = _result_of(pipeline, role, draft)
                if not failure:
                    self._cache.add((pipeline.serial, message.digest), result, owner=pipeline.serial)
        if failure:
            raise failure


def _batches(new: list[tuple[Message, Role]]) -> Iterable[tuple[list[tuple[Message, Role]], int]]:
    start = cost = 0
    for end, (message, _) in enumerate(new, 1):
        cost += len(message.text) + MESSAGE_OVERHEAD_CHARS
        if cost >= BATCH_CHARS or end == len(new):
            yield new[start:end], cost
            start, cost = end, 0


def _fast_stage(batch: Sequence[tuple[Pipeline, Message, Role]]) -> list[_Draft]:
    """Requests that arrive together may share a message, which is scanned once."""
    keys = [(pipeline.serial, message.digest, role) for pipeline, message, role in batch]
    distinct = dict(zip(keys, batch, strict=True))
    drafts = dict(zip(distinct, _drafts(list(distinct.values())), strict=True))
    return [drafts[key] for key in keys]


def _drafts(batch: Sequence[tuple[Pipeline, Message, Role]]) -> list[_Draft]:
    """Each step is taken for all the messages in turn, so that its code stays in the processor's cache."""
    drafts = [_revealed(*own) for own in batch]
    drafts = [
        _matched(pipeline, role, draft) for (pipeline, _, role), draft in zip(batch, drafts, strict=True)
    ]
    classified = (draft for own, draft in zip(batch, drafts, strict=True) if _classifies(own[0]))
    classifier = batch[0][0].detectors.prompts  # all pipelines share it
    scored_ahead = classifier.score_ahead(view for draft in classified for view in draft.views)
    return [
        _screened(pipeline, role, draft, scored_ahead)
        for (pipeline, _, role), draft in zip(batch, drafts, strict=True)
    ]


def _revealed(pipeline: Pipeline, message: Message, role: Role) -> _Draft:
    pause_point()
    revealed = reveal(message.parts, pipeline.allow)
    views = revealed.views
    others = _distinct(
        [found for own in pipeline.filters for view in views for found in own.scan(view, role)]
    )
    return _Draft(views, _UNCLASSIFIED, [], [*others, _BUDGET_SPENT] if revealed.exhausted else others)


def _matched(pipeline: Pipeline, role: Role, draft: _Draft) -> _Draft:
    pause_point()
    searched = () if "signature" in pipeline.input.disabled else draft.views
    if not (
        matches := [found for view in searched for found in pipeline.detectors.signatures.scan(view, role)]
    ):
        return draft
    # A signature that the tenant has turned off must not sway the classifier either.
    return draft._replace(
        evidence=_distinct([found for found in matches if pipeline.input.limit(found) is not Action.ALLOW])
    )


def _classifies(pipeline: Pipeline) -> bool:
    return not pipeline.input.disabled >= _CLASSIFIER_FILTERS


def _screened(pipeline: Pipeline, role: Role, draft: _Draft, scored_ahead: Mapping[str, Logits]) -> _Draft:
    if not _classifies(pipeline):
        return draft
    pause_point()
    views, _, evidence, others = draft
    return _Draft(
        views, pipeline.detectors.prompts.screen(views, role, evidence, scored_ahead), evidence, others
    )


async def _deep_stage(pipeline: Pipeline, draft: _Draft, workers: Workers) -> _Draft:
    if not draft.screening.escalated:
        return draft
    confirm = partial(pipeline.detectors.prompts.confirm, draft.screening)
    return draft._replace(screening=await workers.deep(confirm))


async def _excused(
    pipeline: Pipeline, head: TenantHead, role: Role, draft: _Draft, workers: Workers
) -> _Draft:
    """An alarming text, judged again in the light of the tenant's head."""
    first = draft.screening
    if all(found.score <= SETTLED_SCORE for found in (*first.findings, *draft.evidence)):
        return draft
    cost = sum(len(view.text) for view in draft.views)
    excuse = await workers.scan(cost * _EXCUSE_COST, partial(head.excuse, draft.views, role))
    if excuse.rest:
        rest = _Draft(excuse.rest, _UNCLASSIFIED, [], draft.others)
        draft = await workers.scan(
            cost, lambda: _screened(pipeline, role, _matched(pipeline, role, rest), {})
        )
        draft = await _deep_stage(pipeline, draft, workers)
    findings = list(map(excuse.quietened, draft.screening.findings))
    attack = max((found.score for found in findings if found.filter == "classifier"), default=0.0)
    # The harm score stays, so that the answer is watched as closely as before.
    screening = replace(first, attack=attack, findings=findings, signals=first.signals | {"head": attack})
    return draft._replace(screening=screening)


def _distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Views overlap, and a hit that two of them show is still one hit."""
    first: dict[tuple[str, int, int], Finding] = {}
    for finding in findings:
        first.setdefault((finding.rule, finding.start, finding.end), finding)
    return list(first.values())


def _result_of(pipeline: Pipeline, role: Role, draft: _Draft) -> ScanResult:
    screening = draft.screening
    findings = (*screening.findings, *map(screening.in_context, draft.evidence), *draft.others)
    hit = any(pipeline.input.action(finding, role) is not Action.ALLOW for finding in findings)
    scores = MessageScores(
        screening.attack, screening.harm, hit, _families(draft.evidence) if draft.evidence else {}
    )
    return ScanResult(
        findings, scores, pipeline.input.peak(findings, role), screening.signals | {"harm": screening.harm}
    )


def _families(evidence: list[Finding]) -> dict[str, int]:
    """Views show the same text again, so each family counts as often as the fullest view shows it."""
    by_view = Counter((found.category, found.view) for found in evidence)
    return {family: hits for (family, _), hits in reversed(by_view.most_common()) if family}
