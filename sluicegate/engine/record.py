"""Makes an exchange's verdict and its event from the outcomes of its stages."""

import time
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field
from operator import attrgetter

from sluicegate.core import Action, Conversation, Finding, Identity, Stage, Verdict
from sluicegate.core.findings import Effect, StageOutcome
from sluicegate.engine.context import ExchangeContext
from sluicegate.engine.reply import ReplyStages
from sluicegate.events.record import Event, ModelCall, Transcript
from sluicegate.filters.leaks.masking import masker
from sluicegate.sessions import Turn

REMEMBERED_TEXTS = 20_000
_NEVER_STORED = ("secret", "canary", "pii")

Outcomes = Mapping[Stage, StageOutcome]


def verdict_of(outcomes: Outcomes) -> Verdict:
    highest = max([outcome.scores.get(stage, 0.0) for stage, outcome in outcomes.items()], default=0.0)
    return Verdict.of([finding for outcome in outcomes.values() for finding in outcome.findings], highest)


class ReportedTexts:
    """The texts whose hits have been reported. Callers write the history, so being in it is no proof."""

    def __init__(self) -> None:
        self._hashes: OrderedDict[int, None] = OrderedDict()

    def add(self, tenant: str, conversation: Conversation, findings: Iterable[Finding]) -> bool:
        """Note the strings that hold these findings. Returns whether all of them were known."""
        keys = set()
        for index, starts in _starts_by_message(findings, len(conversation.messages)).items():
            segments = conversation.messages[index].segments(index)
            for at in {
                max(bisect_right(segments, start, key=attrgetter("start")) - 1, 0) for start in starts
            }:
                keys.update(
                    [hash((tenant, conversation.text_of(own).strip())) for own in segments[at : at + 1]]
                )
        were_known = keys <= self._hashes.keys()
        for key in keys:
            self._hashes[key] = self._hashes.pop(key, None)
        while len(self._hashes) > REMEMBERED_TEXTS:
            self._hashes.popitem(last=False)
        return were_known


def _starts_by_message(findings: Iterable[Finding], messages: int) -> dict[int, list[int]]:
    starts: dict[int, list[int]] = {}
    for found in findings:
        if found.stage == "input" and found.index is not None and found.index < messages:
            starts.setdefault(found.index, []).append(found.start)
    return starts


@dataclass(slots=True)
class ExchangeRecord:
    """What the event says besides the stages' outcomes."""

    api: str
    identity: Identity
    reported: ReportedTexts
    arrived: float = field(default_factory=time.time)
    traceparent: str | None = None
    client: str | None = None
    model_call: ModelCall | None = None
    extra_calls: int = 0
    is_key: Callable[[str], bool] = lambda _: False  # of any tenant, so that none is stored

    def event(
        self,
        context: ExchangeContext,
        outcomes: Outcomes,
        resent: Set[Finding],
        reply: ReplyStages,
        turn: Turn,
        status: int,
    ) -> Event:
        policy, stages, inspector = context.policy, context.stages, reply.inspector
        verdict = verdict_of(outcomes)
        if reply.output:
            context.add_time("output", reply.output.seconds)
        if context.workers.deep_seconds:
            context.add_time("deep", context.workers.deep_seconds)
        effects = {
            stage: (own.effect, stage in stages.enforcing) for stage, own in outcomes.items() if own.effect
        }
        enforced = any(done for _, done in effects.values())
        mode = stages.mode_of(verdict.findings[0].stage) if verdict.findings else policy.mode
        held = inspector and inspector.queue.mean_seconds
        hits = [found for found in verdict.findings if found.action is not Action.ALLOW]
        is_resent = (
            bool(hits) and self.reported.add(policy.name, context.conversation, hits) and resent >= set(hits)
        )
        is_resent &= Effect.REFUSED not in [own.effect for own in outcomes.values()]
        keeps_text = verdict.findings and policy.keep_text_days and not is_resent
        return Event(
            request_id=context.request_id,
            time=self.arrived,
            tenant=policy.name,
            identity=self.identity.hash,
            api=self.api,
            model=context.conversation.model,
            mode="block" if enforced else mode,
            verdict=context.documents.original_verdict(verdict),
            enforced=enforced,
            status=status,
            effects=effects,
            resent=is_resent,
            traceparent=self.traceparent,
            client=self.client,
            model_call=self.model_call,
            scores={name: score for own in outcomes.values() for name, score in own.scores.items()},
            timings=context.milliseconds,
            deep="deep" in context.milliseconds,
            hold_ms=held * 1000 if held else None,
            unscanned=[
                *context.conversation.unscanned,
                *context.unscanned,
                *(inspector.texts.unscanned if inspector else ()),
            ],
            redacted=sorted({edit.message for edit in context.documents.original_edits(reply.edits)}),
            extra_calls=self.extra_calls,
            alert=turn.alert,
            session_degraded=turn.degraded,
            transcript=self._transcript(context, verdict, reply) if keeps_text else None,
        )

    def _transcript(self, context: ExchangeContext, verdict: Verdict, reply: ReplyStages) -> Transcript:
        tools, were_held = reply.tools, "output" in context.stages.enforcing
        messages = [*context.documents.original.messages, *(tools.hosted_results if tools else ())]
        answers = reply.output.texts(were_held) if reply.output else []
        calls = tools.flagged_calls if tools else []
        covered = [
            answers[found.index].text[found.start : found.end]
            for found in verdict.findings
            if found.stage == "output" and found.index is not None and found.filter in _NEVER_STORED
        ]
        texts = [own.text for group in (messages, answers, calls) for own in group]
        mask = masker(texts, covered, reply.canaries, self.is_key)
        edits = context.documents.original_edits(reply.edits)
        return Transcript(messages, answers, mask, context.policy.keep_text_days, calls, edits)
