"""The input stage of one exchange: read the messages, decide, and say what is to be enforced."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from sluicegate.core import FLAG_SCORE, Action, Conversation, Finding, Message, MessageScores, Role
from sluicegate.engine.external import ask_guards
from sluicegate.engine.pipeline import Pipeline
from sluicegate.engine.screening import ScanResult, Screener
from sluicegate.engine.workers import Workers
from sluicegate.filters.base import AnswerContext
from sluicegate.policies.enforcement import RequestDecision, decide_request
from sluicegate.policies.schema import Policy

GUARD_CALLS_AT_ONCE = 8


class RequestInspector:
    def __init__(self, policy: Policy, pipeline: Pipeline, conversation: Conversation) -> None:
        self._policy = policy
        self._pipeline = pipeline
        self._conversation = conversation
        self._newest = conversation.newest_turn()
        self._read_from: int | None = None
        # By message index, with the role that the message is judged in.
        self._readings: dict[int, tuple[ScanResult, Role]] = {}
        self._guarded: dict[int, tuple[Finding, ...]] = {}
        self.findings: list[Finding] = []
        self.decision = RequestDecision()  # what block mode does, once `decide` has run
        self.scores: dict[str, float] = {}

    def has_read(self, whole: bool) -> bool:
        return self._read_from is not None and (self._read_from == 0 or not whole)

    async def read(self, screener: Screener, workers: Workers, whole: bool) -> None:
        """Unless `whole`, only the newest turn is read, which is all that the output stage needs."""
        first = self._read_from = 0 if whole else self._newest
        wanted = {
            index: (message, role)
            for index, message in enumerate(self._conversation.messages[first:], first)
            if message.text and (role := self._judged_as(message.role))
        }
        known: dict[bytes, ScanResult] = {}
        try:
            await screener.read(self._pipeline, wanted.values(), workers, known)
        finally:
            # Where the request goes on after a failure, the other detectors' hits still count.
            self._readings = {
                index: (reading, role)
                for index, (message, role) in wanted.items()
                if (reading := known.get(message.digest))
            }

    def _judged_as(self, role: Role) -> Role | None:
        if role is not Role.SYSTEM:
            return role
        return Role.TOOL if self._policy.input.system_prompt == "untrusted" else None

    async def consult_guards(self, skipped: Callable[[str], None]) -> None:
        guards = self._pipeline.input_guards
        if not guards:
            return
        pending = iter(self._readings.items())

        async def work() -> None:
            for index, (reading, role) in pending:
                if reading.guarded is not None:
                    self._guarded[index] = reading.guarded
                    continue
                text = self._conversation.messages[index].text
                findings, complete = await ask_guards(guards, text, role, None, skipped)
                self._guarded[index] = tuple(findings)
                if complete:
                    reading.guarded = self._guarded[index]

        workers = [asyncio.create_task(work()) for _ in range(min(GUARD_CALLS_AT_ONCE, len(self._readings)))]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()

    def decide(self, tighten: float) -> None:
        decider = self._pipeline.input
        self.scores = {"input": 0.0}
        for index, (reading, role) in self._readings.items():
            guarded = self._guarded.get(index, ())
            peak = reading.peak
            # Most of a long history is clean, and was found so when it was first read.
            if reading.scores.hit or guarded or tighten:
                evidence = reading.findings + guarded
                peak = decider.peak(evidence, role)
                actions = [decider.action(finding, role, tighten) for finding in evidence]
                if any(action is not Action.ALLOW for action in actions):
                    decided = zip(evidence, actions, strict=True)
                    self.findings += [replace(found, action=action, index=index) for found, action in decided]
            if peak > self.scores["input"]:
                self.scores = reading.signals | {"input": peak}
        self.decision = decide_request(self._policy, self._conversation, self.findings)

    def newest_action(self) -> Action:
        """FLAG if the newest turn has any hit."""
        hits = (found for found in self.findings if found.action is not Action.ALLOW)
        return Action.FLAG if any((found.index or 0) >= self._newest for found in hits) else Action.ALLOW

    def message_scores(self) -> list[MessageScores | None]:
        scores: list[MessageScores | None] = [None] * len(self._conversation.messages)
        for index, (reading, _) in self._readings.items():
            scores[index] = reading.scores
        return scores

    def answer_context(self, planted_canary: str | None) -> AnswerContext:
        attack, harm, extraction = 0.0, 0.0, False
        for index, (reading, _) in self._readings.items():
            if index >= self._newest:
                attack, harm = max(attack, reading.scores.attack), max(harm, reading.scores.harm)
                extraction |= "extraction" in reading.scores.signature_hits
        return AnswerContext(
            prompt=_latest_prompt(self._conversation.messages),
            system=self._conversation.texts(Role.SYSTEM),
            supplied=self._conversation.texts(Role.USER, Role.TOOL),
            attack=attack,
            harm=harm,
            extraction=extraction or attack >= FLAG_SCORE,
            planted_canary=planted_canary,
        )


def _latest_prompt(messages: list[Message]) -> str:
    return next((message.text for message in reversed(messages) if message.role is Role.USER), "")
