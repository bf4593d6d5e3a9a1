"""The input stage of one exchange: read the messages, decide, and say what is to be enforced."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby, islice

from sluicegate.core import (
    FLAG_SCORE,
    Action,
    Conversation,
    Edit,
    Finding,
    Message,
    MessageScores,
    Origin,
    Role,
    Segment,
    TextKind,
)
from sluicegate.engine.cleaning import without_orders
from sluicegate.engine.pipeline import Pipeline
from sluicegate.engine.screening import ScanResult, Screener
from sluicegate.engine.suspects import narrow, segments_of, unnarrowed
from sluicegate.engine.topics import TopicOutcome
from sluicegate.engine.user_runs import user_runs
from sluicegate.engine.workers import Workers
from sluicegate.filters.base import AnswerContext
from sluicegate.filters.external.asking import ask_guards
from sluicegate.filters.topics.settings import FILTER as TOPIC
from sluicegate.policies.enforcement import (
    MARKER,
    RequestDecision,
    Suspect,
    decide_request,
    overlap,
    resent_suspects,
)
from sluicegate.policies.schema import Policy

GUARD_CALLS_AT_ONCE = 8
_SEAMS_AT_ONCE = 250  # before other requests get the event loop

# A text with the role that it is judged in.
_Judged = tuple[Message, Role]
# Gives the findings for each of some texts: those of our own detectors, or those of the outside guards.
_Detect = Callable[[Sequence[_Judged]], Awaitable[list[Sequence[Finding]]]]


class RequestInspector:
    """Call `read`, then `consult_guards`, then `decide`, then `clean`."""

    def __init__(self, policy: Policy, pipeline: Pipeline, conversation: Conversation) -> None:
        self._policy = policy
        self._pipeline = pipeline
        self._conversation = conversation
        self._newest = conversation.newest_turn()
        self._read_from: int | None = None
        self._screen: Callable[..., Awaitable[None]]
        self._known: dict[bytes, ScanResult] = {}  # by digest
        self._results: dict[int, tuple[ScanResult, Role]] = {}  # by message index
        self._narrowed: dict[int, list[Suspect]] = {}  # by message index, in the place of its own findings
        self._further: list[Suspect] = []  # hits across messages, and those of the guards
        self._new_scores: dict[int, MessageScores | None] = {}  # of messages without their resent text
        self.offence = Action.ALLOW  # what counts against the user, as straying from the subject does not
        self.hide: Callable[[str], str] | None = None  # masks what guards are sent
        self.findings: list[Finding] = []
        self.resent: set[Finding] = set()  # those of `findings` that an earlier turn dealt with
        self.decision = RequestDecision()  # what block mode does
        self.scores: dict[str, float] = {}

    def has_read(self, whole: bool) -> bool:
        return self._read_from is not None and (self._read_from == 0 or not whole)

    async def read(self, screener: Screener, workers: Workers, whole: bool) -> None:
        """Unless `whole`, only the newest turn is read, which is all that the output stage needs."""
        self._screen = partial(screener.read, self._pipeline, workers=workers, known=self._known)
        first = self._read_from = 0 if whole else self._newest
        trusted = self._conversation.system_prompt()
        untrusted = self._policy.input.system_prompt == "untrusted"
        wanted = {
            index: (message, Role.TOOL if untrusted and message.role is Role.SYSTEM else message.role)
            for index, message in enumerate(self._conversation.messages[first:], first)
            if message.text and (untrusted or index not in trusted)
        }
        try:
            await self._screen(wanted.values())
        finally:
            # Where the request goes on after a failure, the other detectors' hits still count.
            self._results = {
                index: (result, role)
                for index, (message, role) in wanted.items()
                if (result := self._known.get(message.digest))
            }
        if whole:
            for index, (result, _) in self._results.items():
                if result.scores.hit:
                    self._narrowed[index] = await self._narrow(index, result.findings, self._detect)
            if len(wanted) > 1:
                await self._read_across_messages()
            if self._narrowed:
                await self._score_without_resent()

    async def consult_guards(self, skipped: Callable[[str], None]) -> None:
        detect = partial(self._ask_guards, skipped)
        texts = [(self._conversation.messages[index], role) for index, (_, role) in self._results.items()]
        for index, findings in zip(self._results, await detect(texts), strict=True):
            if findings:
                self._further += await self._narrow(index, findings, detect)

    def decide(
        self, tighten: float, topics: TopicOutcome | None = None, refused_values: Sequence[Finding] = ()
    ) -> None:
        self.scores = {"input": 0.0}
        suspects = []
        prompt_peak = 0.0
        for index, (result, role) in self._results.items():
            if result.peak > prompt_peak and role.origin is not Origin.DATA:
                prompt_peak = result.peak
            if index in self._narrowed:
                suspects += self._narrowed[index]
            elif result.scores.hit or tighten:
                suspects.append(unnarrowed(segments_of(self._conversation, index), result.findings))
            if result.peak > self.scores["input"]:
                self.scores = result.signals | {"input": result.peak}
        if prompt_peak < self.scores["input"]:
            self.scores["prompt"] = prompt_peak  # data has thresholds of its own
        hits = []
        for segments, findings in (*suspects, *self._further):
            role = self._results[segments[-1].message][1]
            self.scores["input"] = max(self.scores["input"], self._pipeline.input.peak(findings, role))
            if (
                suspect := Suspect(segments, self._decided(findings, role, tighten))
            ).action is not Action.ALLOW:
                hits.append(suspect)
        self.decision = decide_request(self._policy, self._conversation, hits)
        is_attack = self.decision.refused
        if topics and topics.score is not None:
            self.scores[TOPIC] = topics.score
        if refused_values or (topics and topics.suspects):
            hits += topics.suspects if topics else ()
            self.decision = decide_request(self._policy, self._conversation, hits, refused_values)
        resent = set(map(id, resent_suspects(self._conversation, hits)))
        new = {found for suspect in hits if id(suspect) not in resent for found in suspect.findings}
        self.findings = list(dict.fromkeys(found for suspect in hits for found in suspect.findings))
        self.resent = set(self.findings) - new
        has_new_hit = any((found.index or 0) >= self._newest and found.filter != TOPIC for found in new)
        self.offence = Action.BLOCK if is_attack else Action.FLAG if has_new_hit else Action.ALLOW

    async def clean(self, workers: Workers, skipped: Callable[[str], None]) -> None:
        """Where the decision is to replace a text of data, take out only its orders."""
        redacted = {found.index for found in self.findings if found.action is Action.REDACT}
        edits: list[Edit] = []
        for index, group in groupby(self.decision.edits, lambda edit: edit.message):
            whole, cleaned = list(group), []
            if self._conversation.messages[index].role.origin is Origin.DATA and index not in redacted:
                found = await self._cleaned(index, workers, skipped)
                cleaned = [own._replace(message=index) for own in found]
            # Where nothing of a text is left, the longer placeholder tells the model what to do.
            placeholders = {own[:3]: own for own in whole}
            edits += [placeholders.get(own[:3], own) for own in cleaned] or whole
        self.decision = self.decision._replace(edits=tuple(edits))

    def message_scores(self) -> list[MessageScores | None]:
        scores: list[MessageScores | None] = [None] * len(self._conversation.messages)
        for index, (result, _) in self._results.items():
            scores[index] = self._new_scores.get(index, result.scores)
        return scores

    def answer_context(self, planted_canary: str | None) -> AnswerContext:
        attack, harm, extraction = 0.0, 0.0, False
        for index, (result, _) in self._results.items():
            if index >= self._newest:
                attack, harm = max(attack, result.scores.attack), max(harm, result.scores.harm)
                extraction |= "extraction" in result.scores.signature_hits
        return AnswerContext(
            prompt=_latest_prompt(self._conversation.messages),
            system=self._conversation.texts(Role.SYSTEM),
            supplied=self._conversation.texts(Role.USER, Role.TOOL),
            attack=attack,
            harm=harm,
            extraction=extraction or attack >= FLAG_SCORE,
            planted_canary=planted_canary,
        )

    @cached_property
    def _said(self) -> list[Segment]:
        return self._conversation.just_said()

    async def _cleaned(
        self, index: int, workers: Workers, skipped: Callable[[str], None]
    ) -> tuple[Edit, ...]:
        result, role = self._results[index]
        if result.cleaned is not None:
            return result.cleaned
        unanswered: list[str] = []

        async def scan(message: Message) -> list[Finding]:
            [found] = await self._detect([(message, role)])
            if self._pipeline.input_guards:
                found = [*found, *(await self._ask_guards(unanswered.append, [(message, role)]))[0]]
            return self._decided(found, role)

        message, marker = self._conversation.messages[index], self._policy.input.removal_marker or MARKER
        edits = await without_orders(message, marker, self._pipeline.detectors, workers, scan)
        for reason in unanswered:
            skipped(reason)
        result.cleaned = None if unanswered else edits
        return edits

    async def _narrow(self, index: int, findings: Sequence[Finding], detect: _Detect) -> list[Suspect]:
        role, segments = self._results[index][1], segments_of(self._conversation, index)
        suspect = unnarrowed(segments, decided := self._decided(findings, role))
        if suspect.action is Action.ALLOW or (role is Role.DEFINITION and suspect.action is Action.FLAG):
            return [suspect]
        said = self._said if role is Role.USER and index >= self._newest else []
        suspects = await narrow(segments, decided, partial(self._scan, detect, role), said)
        if role is Role.USER:
            return suspects
        # Free text that only flags goes along with an attack beside it, unless the application wrote it.
        blamed = {
            segment
            for own in suspects
            for segment in own.segments
            if own.action.rank >= suspect.action.rank
            or (role is not Role.SYSTEM and segment.kind is not TextKind.NAME)
        }
        if role is Role.DEFINITION and len(blamed) > 1 and all(own.kind is TextKind.NAME for own in blamed):
            # A schema's keys and enums look odd side by side, and the tool would not work without them.
            suspect = suspect._replace(findings=list(map(_as_weak_evidence, suspect.findings)))
        return [suspect._replace(segments=sorted(blamed))]

    async def _read_across_messages(self) -> None:
        runs = user_runs(self._conversation)
        while some := list(islice(runs, _SEAMS_AT_ONCE)):
            await self._read_seams(some)
            await asyncio.sleep(0)

    async def _read_seams(self, runs: Sequence[Sequence[Segment]]) -> None:
        scan = partial(self._scan, self._detect, Role.USER)
        for run, findings in zip(runs, await scan(runs), strict=True):
            if any(found.action is not Action.ALLOW for found in findings):
                own = [one for index in {own.message for own in run} for one in self._narrowed.get(index, ())]
                enforced = (one for one in own if one.action.rank >= Action.REDACT.rank)
                removed = sorted({segment for one in enforced for segment in one.segments})
                said = self._said if run[-1].message >= self._newest else []
                suspects = await narrow(run, findings, scan, said, removed)
                self._further += [
                    one for one in suspects if one.segments[0].message < one.segments[-1].message
                ]

    async def _score_without_resent(self) -> None:
        """A text that was refused and is sent again must not count against the user a second time."""
        newest = [one for index, own in self._narrowed.items() if index >= self._newest for one in own]
        resent = sorted({own for one in resent_suspects(self._conversation, newest) for own in one.segments})
        for index in {segment.message for segment in resent}:
            rest = [own for own in segments_of(self._conversation, index) if not overlap([own], resent)]
            message = self._excerpt(rest) if overlap(rest, self._said) else None
            if message:
                await self._screen([(message, Role.USER)])
            self._new_scores[index] = self._known[message.digest].scores if message else None

    async def _scan(
        self, detect: _Detect, role: Role, groups: Sequence[Sequence[Segment]]
    ) -> list[Sequence[Finding]]:
        results = await detect([(self._excerpt(group), role) for group in groups])
        return [self._decided(findings, role) for findings in results]

    def _excerpt(self, segments: Sequence[Segment]) -> Message:
        role = self._conversation.messages[segments[0].message].role
        return Message(role, map(self._conversation.text_of, segments))

    def _decided(self, findings: Sequence[Finding], role: Role, tighten: float = 0.0) -> list[Finding]:
        if role is Role.DEFINITION:
            tighten = 0.0  # the tools are the application's, and must not change with its user's standing
        return [
            replace(found, action=self._pipeline.input.action(found, role, tighten)) for found in findings
        ]

    async def _detect(self, texts: Sequence[_Judged]) -> list[Sequence[Finding]]:
        await self._screen(texts)
        return [self._known[message.digest].findings for message, _ in texts]

    async def _ask_guards(
        self, skipped: Callable[[str], None], texts: Sequence[_Judged]
    ) -> list[Sequence[Finding]]:
        # The guards' answers are cached with our own results.
        await self._screen([text for text in texts if text[0].digest not in self._known])
        results: list[Sequence[Finding]] = [()] * len(texts)
        pending = iter(enumerate(texts))

        async def work() -> None:
            for at, (message, role) in pending:
                if (result := self._known[message.digest]).guarded is None:
                    guards, sent = (
                        self._pipeline.input_guards,
                        self.hide(message.text) if self.hide else message.text,
                    )
                    results[at], complete = await ask_guards(guards, sent, role, None, skipped)
                    if sent != message.text:  # its spans are those of the masked text
                        results[at] = [replace(own, start=0, end=len(message.text)) for own in results[at]]
                    result.guarded = tuple(results[at]) if complete else None
                else:
                    results[at] = result.guarded

        workers = [asyncio.create_task(work()) for _ in range(min(GUARD_CALLS_AT_ONCE, len(texts)))]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
        return results


def _as_weak_evidence(found: Finding) -> Finding:
    return replace(found, score=min(found.score, FLAG_SCORE)) if found.filter == "classifier" else found


def _latest_prompt(messages: list[Message]) -> str:
    return next((message.text for message in reversed(messages) if message.role is Role.USER), "")
