"""Makes an exchange's verdict and its event from the outcomes of its stages."""

import time
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter

from sluicegate.core import STAGES, Action, Conversation, Finding, Identity, Role, Stage, Verdict
from sluicegate.core.findings import Effect, StageOutcome
from sluicegate.engine.context import ExchangeContext
from sluicegate.engine.reply import ReplyStages
from sluicegate.events.record import Event, HitDetails, ModelCall, Transcript
from sluicegate.filters.leaks.stored_text import masker
from sluicegate.policies.decision import Levels
from sluicegate.sessions import Turn
from sluicegate.sessions.conversations import conversation_id, fingerprint

REMEMBERED_TEXTS = 20_000
_NEVER_STORED = ("secret", "canary", "pii")

Outcomes = Mapping[Stage, StageOutcome]


def verdict_of(outcomes: Outcomes) -> Verdict:
    highest = max([outcome.scores.get(stage, 0.0) for stage, outcome in outcomes.items()], default=0.0)
    return Verdict.of([finding for outcome in outcomes.values() for finding in outcome.findings], highest)


@cache
def _stages_off(running: frozenset[Stage]) -> tuple[Stage, ...]:
    return tuple(stage for stage in STAGES if stage not in running)


def _threshold(context: ExchangeContext, found: Finding, role: Role | None, tighten: float) -> float | None:
    if found.filter in ("session", "mask"):  # their settings give the action, with no decider
        return None
    levels: Levels | None = getattr(context.pipeline, found.stage).levels_of(found, role or Role.ASSISTANT)
    if found.stage == "tools" or role is Role.DEFINITION:
        tighten = 0
    return levels and (levels.flag if found.action is Action.FLAG else levels.block) - tighten


class ReportedTexts:
    """The texts whose hits have been reported. Callers write the history, so being in it is no proof."""

    def __init__(self) -> None:
        self._hashes: OrderedDict[int, None] = OrderedDict()

    def add(self, tenant: str, conversation: Conversation, findings: Iterable[Finding]) -> set[Finding]:
        """Note the strings that hold these findings. Returns those whose string was known."""
        segments_of = cache(lambda index: conversation.messages[index].segments(index))
        key_of = cache(lambda segment: hash((tenant, conversation.text_of(segment).strip())))
        keys: dict[Finding, int | None] = {}
        for found in findings:
            if (
                found.stage == "input"
                and found.index is not None
                and found.index < len(conversation.messages)
            ):
                segments = segments_of(found.index)
                at = max(bisect_right(segments, found.start, key=attrgetter("start")) - 1, 0)
                keys[found] = key_of(segments[at]) if segments else None
        known = {found for found, key in keys.items() if key is None or key in self._hashes}
        for key in filter(None, keys.values()):
            self._hashes[key] = self._hashes.pop(key, None)
        while len(self._hashes) > REMEMBERED_TEXTS:
            self._hashes.popitem(last=False)
        return known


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
        details = self._details(context, verdict, resent, turn, effects) if verdict.findings else {}
        is_resent = bool(details) and all(own.resent for own in details.values())
        original = context.documents.original_verdict(verdict)
        if details and original is not verdict:
            places = dict(zip(verdict.findings, original.findings, strict=True))
            details = {places[found]: own for found, own in details.items()}
        keeps_text = verdict.findings and policy.keep_text_days and not is_resent
        return Event(
            request_id=context.request_id,
            time=self.arrived,
            tenant=policy.name,
            identity=self.identity.hash,
            api=self.api,
            model=context.conversation.model,
            mode="block" if enforced else mode,
            verdict=original,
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
            details=details,
            off=_stages_off(stages.running),
            conversation=turn.conversation or conversation_id(context.conversation),
            shared_key=self.identity.shared,
            sanctions=[{"rule": rule, **own._asdict()} for rule, own in turn.sanctions.items()],
            extra_calls=self.extra_calls,
            alert=turn.alert,
            session_degraded=turn.degraded,
            transcript=self._transcript(context, verdict, reply) if keeps_text else None,
        )

    def _details(
        self,
        context: ExchangeContext,
        verdict: Verdict,
        in_history: Set[Finding],
        turn: Turn,
        effects: Mapping[Stage, tuple[Effect, bool]],
    ) -> dict[Finding, HitDetails]:
        hits = [found for found in verdict.findings if found.action is not Action.ALLOW]
        known = self.reported.add(context.policy.name, context.conversation, hits)
        blocking = {found for found in hits if found.stage == "input" and found.action is Action.BLOCK}
        if effects.get("input", [None])[0] is Effect.REFUSED and in_history >= blocking:
            in_history = set()  # every refusal is news, even if old text caused it
        messages, details = context.conversation.messages, {}
        for found in hits:
            role, mark = None, 0
            if found.stage == "input" and found.index is not None:
                role = Role.TOOL  # a hosted tool's result, unless the request has it
                if found.index < len(messages):
                    role, mark = messages[found.index].role, fingerprint(messages[found.index].text)
                if role is Role.SYSTEM and context.policy.input.system_prompt == "untrusted":
                    role = Role.TOOL
            is_old = found in in_history
            threshold = _threshold(context, found, role, turn.tighten)
            details[found] = HitDetails(role, threshold, is_old, is_old and found in known, mark)
        return details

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
        # A key is added only by a reload, which makes a new pipeline.
        mask = masker(texts, covered, reply.canaries, self.is_key, scope=context.pipeline.serial)
        edits = context.documents.original_edits(reply.edits)
        return Transcript(messages, answers, mask, context.policy.keep_text_days, calls, edits)
