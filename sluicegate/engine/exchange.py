"""One request and its answer, from admission to the record of what happened."""

import asyncio
import base64
import math
import time
from collections.abc import Awaitable, Set
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import NamedTuple

import structlog

from sluicegate.core import (
    Action,
    Conversation,
    DetectorError,
    Edit,
    Field,
    Finding,
    Identity,
    Role,
    Stage,
    Verdict,
)
from sluicegate.engine.answer import AnswerCheck, recording_gate, settle
from sluicegate.engine.backlog import Backlog
from sluicegate.engine.pipeline import Pipeline
from sluicegate.engine.request import RequestInspector
from sluicegate.engine.screening import Screener
from sluicegate.engine.stages import Stages
from sluicegate.engine.workers import Pools, Workers
from sluicegate.events.record import Event, Transcript
from sluicegate.filters.leaks.masking import mask
from sluicegate.policies.enforcement import RequestDecision, removal
from sluicegate.policies.schema import Policy
from sluicegate.sessions import Outcome, Sessions, Turn
from sluicegate.streaming.gate import Gate

# A shorter key may be a plain word, and is not masked in kept text.
SECRET_KEY_CHARS = 12

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Admission:
    refused: bool = False
    retry_after: int | None = None  # the identity is blocked for this many seconds
    edits: tuple[Edit, ...] = ()
    canary: str | None = None  # to plant in the system prompt


class Shared(NamedTuple):
    """What outlives an exchange."""

    screener: Screener
    pools: Pools
    backlog: Backlog
    sessions: Sessions


class Exchange:
    """Stages that enforce run in line with the traffic. Those that only log run after `finish`."""

    def __init__(
        self,
        shared: Shared,
        policy: Policy,
        pipeline: Pipeline,
        conversation: Conversation,
        identity: Identity,
        request_id: str,
        api: str,
        key: str | None = None,
    ) -> None:
        self.response_id: str | None = None
        self.traceparent: str | None = None
        self.extra_calls = 0
        self._shared, self._policy, self._pipeline = shared, policy, pipeline
        self._conversation, self._identity = conversation, identity
        self._workers = Workers(shared.pools, policy)
        self._request_id, self._api, self._key = request_id, api, key
        self._arrived = time.time()

        self._stages = Stages.of(policy)
        self.watches_output = "output" in self._stages.running
        self.enforces_output = "output" in self._stages.enforcing

        self._request = RequestInspector(policy, pipeline, conversation)
        self._admission: Admission | None = None
        self._turn = Turn()
        self._answer: AnswerCheck | None = None
        self._recordings: list[tuple[Field, Gate]] = []
        self._outcome_findings: list[Finding] = []
        self._timings: dict[str, float] = {}
        self._unscanned = dict.fromkeys(conversation.unscanned)
        self._held_seconds, self._holds = 0.0, 0

    async def admit(self) -> Admission:
        """Raises DetectorError where a detector fails and the policy will not go on without it."""
        try:
            await self._check_request(self._stages.inline)
        except asyncio.CancelledError:
            self.note_unscanned("a request that ended before it was checked")
            raise
        refused, edits = self._request.decision if "input" in self._stages.enforcing else RequestDecision()
        wait = self._turn.blocked_for
        plants = self.enforces_output and self._policy.output.inject_canary
        self._admission = Admission(
            refused=refused or wait is not None,
            retry_after=None if wait is None else math.ceil(wait),
            edits=(*edits, *(removal(self._conversation, index) for index in sorted(self._turn.strip))),
            canary=_canary_for(self._policy.name, self._conversation) if plants else None,
        )
        return self._admission

    def defer_output(self) -> None:
        """The answer is only logged, and its verdict cannot be sent with it, so nothing need wait."""
        stages, output = self._stages, self._stages.running & {"output"}
        self._stages = stages._replace(inline=stages.inline - output, deferred=stages.deferred | output)

    def gate(self, field: Field) -> Gate:
        if "output" in self._stages.inline:
            return self._answer_check().gate(field)
        recording = recording_gate()
        self._recordings.append((field, recording))
        return recording

    async def settle(self, gate: Gate) -> None:
        await settle(gate)

    async def read(self, gate: Gate, text: str, *, final: bool) -> None:
        if self._answer:
            await self._answer.read(gate, text, final)
        elif final:
            gate.close(text)
        else:
            gate.feed(text)

    def trial(self) -> AnswerCheck:
        """A check for an answer that may never be sent. It leaves no mark on the verdict."""
        return AnswerCheck(
            self._pipeline,
            self._workers,
            self._request.answer_context(self._admission.canary if self._admission else None),
            tighten=self._turn.tighten,
            fails_open=not self.enforces_output or self._policy.on_error == "allow",
            skipped=self.note_unscanned,
        )

    def note_unscanned(self, reason: str) -> None:
        self._unscanned[reason] = None

    def note_hold(self, seconds: float) -> None:
        self._held_seconds += seconds
        self._holds += 1

    @property
    def verdict(self) -> Verdict:
        return self._summary(*self._answer_results())[0]

    def finish(self, status: int = 200, error: str | None = None) -> None:
        """Returns at once. Call it exactly once, on every path."""
        backlog, finished = self._shared.backlog, time.time()

        def record() -> None:
            backlog.record(self.conclude(status, error, finished))

        async def catch_up() -> None:
            try:
                async with backlog.turn:
                    await self._catch_up(self._stages.deferred)
            except asyncio.CancelledError:
                self.note_unscanned("an exchange that was waiting to be scanned at shutdown")
                raise
            finally:
                record()

        if self._admission and self._stages.deferred:
            answered = sum([len(recording.text) for _, recording in self._recordings])
            if backlog.scan(self._conversation.characters() + answered, catch_up):
                return
            self.note_unscanned("too many exchanges were waiting to be scanned")
        # The reply is written first.
        asyncio.get_running_loop().call_soon(record)

    async def _check_request(self, stages: Set[Stage]) -> None:
        request = self._request
        whole = "input" in stages or "session" in stages
        if stages and not request.has_read(whole):
            await self._attempt("input", stages, request.read(self._shared.screener, self._workers, whole))
        if "input" in stages and self._pipeline.input_guards:
            # A guard's own failure setting has been applied by the time that it raises.
            await self._attempt("guards", {"input"}, request.consult_guards(self.note_unscanned), firm=True)
        if "session" in stages:
            await self._attempt("session", {"session"}, self._begin_turn())
        if "input" in stages:
            request.decide(self._turn.tighten)

    async def _attempt(
        self, step: str, stages: Set[Stage], work: Awaitable[None], firm: bool = False
    ) -> None:
        """A failure stops the request only where one of the stages that need the work enforces."""
        started = time.perf_counter()
        try:
            await work
        except Exception as error:
            failure = DetectorError.wrapping(error)
            self.note_unscanned(str(failure))
            if failure.__cause__:
                log.exception("detector_failed", request_id=self._request_id, step=step)
            if stages & self._stages.enforcing and (firm or self._policy.on_error == "block"):
                raise failure from None
        finally:
            self._timings[step] = (time.perf_counter() - started) * 1000

    async def _begin_turn(self) -> None:
        scores = self._request.message_scores()
        self._turn = await self._shared.sessions.begin(
            self._policy, self._identity, self._conversation, scores
        )

    async def _catch_up(self, stages: Set[Stage]) -> None:
        await self._check_request(stages)
        if self._recordings:
            await self._attempt("output", {"output"}, self._read_recordings())

    async def _read_recordings(self) -> None:
        answer = self._answer_check()
        for field_, recording in self._recordings:
            recording.close()
            await answer.read(answer.gate(field_), recording.text, final=True)

    def _answer_check(self) -> AnswerCheck:
        self._answer = self._answer or self.trial()
        return self._answer

    def _answer_results(self) -> tuple[list[Finding], dict[str, float]]:
        return self._answer.results() if self._answer else ([], {})

    def _summary(
        self, answer_findings: list[Finding], answer_scores: dict[str, float]
    ) -> tuple[Verdict, dict[str, float]]:
        scores = self._request.scores | answer_scores
        findings = [*self._request.findings, *self._turn.findings, *answer_findings, *self._outcome_findings]
        return Verdict.of(findings, max(scores.get("input", 0.0), scores.get("output", 0.0))), scores

    def _conclude_session(self, status: int, findings: list[Finding], scores: dict[str, float]) -> None:
        # Neither our trouble nor the upstream's counts against the caller.
        if "session" not in self._stages.running or not self._admission or status >= 500:
            return
        started = time.perf_counter()
        refused = self._request.decision.refused
        outcome = Outcome(
            input_action=Action.BLOCK if refused else self._request.newest_action(),
            refused=self._answer is not None and self._answer.is_refusal(),
            output_hits=sum(finding.action is not Action.ALLOW for finding in findings),
            cut=any(finding.action is Action.BLOCK for finding in findings),
            output_score=scores.get("output", 0.0),
            response_id=self.response_id,
        )
        self._outcome_findings = self._shared.sessions.conclude(self._turn, outcome)
        self._timings["session"] = self._timings.get("session", 0) + (time.perf_counter() - started) * 1000

    def conclude(self, status: int = 200, error: str | None = None, finished: float | None = None) -> Event:
        """Update the session and make the event, once nothing is left to scan."""
        answered = self._answer_results()
        try:
            self._conclude_session(status, *answered)
        except Exception:
            log.exception("session_update_failed", request_id=self._request_id)
        verdict, scores = self._summary(*answered)
        policy, answer, admission = self._policy, self._answer, self._admission or Admission()
        if answer:
            self._timings["output"] = answer.milliseconds
        if self._workers.deep_seconds:
            self._timings["deep"] = self._workers.deep_seconds * 1000
        altered = self.enforces_output and answer is not None and answer.altered
        enforced = admission.refused or bool(admission.edits) or altered
        mode = policy.mode_of(verdict.findings[0].stage) if verdict.findings else policy.mode
        return Event(
            request_id=self._request_id,
            time=self._arrived,
            tenant=policy.name,
            identity=self._identity.hash,
            api=self._api,
            model=self._conversation.model,
            mode="block" if enforced else mode,
            verdict=verdict,
            enforced=enforced,
            status=status,
            duration_ms=((finished or time.time()) - self._arrived) * 1000,
            traceparent=self.traceparent,
            scores=scores,
            timings=self._timings,
            deep="deep" in self._timings,
            hold_ms=self._held_seconds / self._holds * 1000 if self._holds else None,
            unscanned=list(self._unscanned),
            redacted=[] if admission.refused else sorted({edit.message for edit in admission.edits}),
            extra_calls=self.extra_calls,
            alert=self._turn.alert,
            session_degraded=self._turn.degraded,
            error=error,
            transcript=self._transcript(admission) if verdict.findings and policy.keep_text_days else None,
        )

    def _transcript(self, admission: Admission) -> Transcript:
        canaries = [*self._policy.output.canaries, *filter(None, [admission.canary])]
        # Only a tenant's key: a caller who chose their own could hide any words from review.
        chosen_by_tenant = self._policy.key_env or self._policy.key_sha256
        if self._key and chosen_by_tenant and len(self._key) >= SECRET_KEY_CHARS:
            canaries.append(self._key)
        answers = self._answer.texts(streamed_through=not self._recordings) if self._answer else []
        masked = partial(mask, canaries=canaries)
        return Transcript(self._conversation.messages, answers, masked, self._policy.keep_text_days)


def _canary_for(tenant: str, conversation: Conversation) -> str:
    """The same for the same prompt, on every replica, so that providers' prompt caches keep working."""
    digests = [message.digest for message in conversation.messages if message.role is Role.SYSTEM]
    digest = sha256(b"".join([tenant.encode(), *digests[:1]])).digest()
    # Few words start with "zq", so clean text is seldom held while it is compared.
    return "ZQ" + base64.b32encode(digest[:10]).decode()
