"""One request and its reply: runs the stages in order, each at the time that its mode calls for."""

import asyncio
import math
import time
from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import structlog

from sluicegate.apis import canary
from sluicegate.core import Action, Conversation, Edit, Identity, MessageScores, Role, Stage, Verdict
from sluicegate.core.findings import Effect, StageOutcome
from sluicegate.engine import record
from sluicegate.engine.backlog import Backlog
from sluicegate.engine.external import GuardWatcher
from sluicegate.engine.pipeline import Pipeline
from sluicegate.engine.request import RequestInspector
from sluicegate.engine.screening import Screener
from sluicegate.engine.session import SessionStage
from sluicegate.engine.steps import StepLog
from sluicegate.engine.tools import ToolStage
from sluicegate.engine.workers import Pools, Workers
from sluicegate.events.record import Event
from sluicegate.policies.answers import AnswerDecider
from sluicegate.policies.enforcement import RequestDecision, removal
from sluicegate.policies.modes import Stages
from sluicegate.policies.schema import Policy
from sluicegate.sessions import Sessions
from sluicegate.streaming.inspector import ReplySettings, ResponseInspector
from sluicegate.streaming.output import OutputStage
from sluicegate.streaming.protocol import CatchUp, CheckTools, Command, ReplyEvent, ToolsChecked

_REQUEST_STAGES: frozenset[Stage] = frozenset(["input", "session"])
_NOTHING = StageOutcome()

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
    """Call `admit`, then `open_reply` and `inspect`, then `finish`. Stages that only log run after that."""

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
        self.stages = Stages.of(policy)
        self.steps = StepLog(request_id, conversation.unscanned)
        self.inspector: ResponseInspector | None = None
        self.traceparent: str | None = None
        self.extra_calls = 0
        self.is_key: Callable[[str], bool] = lambda _: False  # of any tenant, so that none is stored
        self._shared, self._policy, self._pipeline = shared, policy, pipeline
        self._conversation, self._identity = conversation, identity
        self._request_id, self._api, self._arrived = request_id, api, time.time()
        self._workers = Workers(shared.pools, policy, key)
        self._request = RequestInspector(policy, pipeline, conversation)
        self._session = SessionStage(shared.sessions)
        self._output: OutputStage | None = None
        self._tools: ToolStage | None = None
        self._admission: Admission | None = None
        self._canaries = policy.output.canaries
        self._finished = False

    async def admit(self) -> Admission:
        """Raises DetectorError where a detector fails and the policy will not go on without it."""
        try:
            await self._check_request(self.stages.inline)
            refused, edits = self._request.decision if "input" in self.stages.enforcing else RequestDecision()
            turn, planted = self._session.turn, None
            if "output" in self.stages.enforcing and self._policy.output.inject_canary:
                planted = canary.for_prompt(self._policy.name, self._conversation)
                self._canaries += (planted,)
            admission = Admission(
                refused=refused or turn.blocked_for is not None,
                retry_after=None if turn.blocked_for is None else math.ceil(turn.blocked_for),
                edits=(*edits, *(removal(self._conversation, index) for index in sorted(turn.strip))),
                canary=planted,
            )
            if "output" in self.stages.inline and not admission.refused:
                self._output = await self._open_output(planted)
        except asyncio.CancelledError:
            self.steps.note_unscanned("a request that ended before it was checked")
            raise
        self._admission = admission
        return admission

    @property
    def enforces_reply(self) -> bool:
        """Whether a stage may change the reply, so that the client must wait for it."""
        if "output" in self.stages.enforcing:
            return True
        tools = self._policy.tools
        has_tools = any(
            message.role in (Role.DEFINITION, Role.TOOL) for message in self._conversation.messages
        )
        return "tools" in self.stages.enforcing and bool(has_tools or tools.rules or tools.allow is not None)

    def open_reply(self, settings: ReplySettings) -> None:
        if not settings.holds:
            self.stages = self.stages._replace(enforcing=self.stages.enforcing - {"tools"})
        self.inspector = self._inspector(settings, self._output if settings.holds else None)

    async def inspect(self, event: ReplyEvent) -> list[Command]:
        """Raises as `ResponseInspector.handle` does."""
        assert self.inspector
        commands = await self.inspector.handle(event)
        if commands and type(check := commands[-1]) is CheckTools:
            commands[-1:] = await self.inspector.handle(await self._check_tools(check, self.inspector))
        return commands

    async def trial(self, settings: ReplySettings) -> tuple[ResponseInspector, OutputStage | None]:
        """For a reply that may never be sent. It leaves no mark on the verdict."""
        output = replace(self._output) if self._output else await self._open_output(None)
        return self._inspector(settings, output), output

    @property
    def verdict(self) -> Verdict:
        return record.verdict_of(self._outcomes())

    def finish(self, status: int = 200, error: str | None = None) -> None:
        """Returns at once. Call it on every path; only the first call counts."""
        if self._finished:
            return
        self._finished = True
        backlog, finished, inspector = self._shared.backlog, time.time(), self.inspector

        def write() -> None:
            backlog.record(self.conclude(status, error, finished))

        async def catch_up() -> None:
            try:
                async with backlog.turn:
                    await self._catch_up()
            except asyncio.CancelledError:
                self.steps.note_unscanned("an exchange that was waiting to be scanned at shutdown")
                raise
            finally:
                write()

        unjudged = inspector and inspector.has_unjudged and self.stages.running
        if self._admission and (self.stages.deferred & _REQUEST_STAGES or unjudged):
            if backlog.scan(self._conversation.characters() + (inspector.size if inspector else 0), catch_up):
                return
            self.steps.note_unscanned("too many exchanges were waiting to be scanned")
        if self.has_hit:
            write()  # before the reply ends, so that no crash loses it
        else:
            asyncio.get_running_loop().call_soon(write)

    @property
    def has_hit(self) -> bool:
        tools = self._tools and (self._tools.result_findings or self._tools.outcome().findings)
        return bool(
            self._request.findings
            or self._session.turn.findings
            or tools
            or (self._output and self._output.has_hit)
        )

    def conclude(self, status: int = 200, error: str | None = None, finished: float | None = None) -> Event:
        """Update the session and make the event, once nothing is left to scan."""
        policy, inspector, steps = self._policy, self.inspector, self.steps
        outcomes = self._outcomes()
        # Neither our trouble nor the upstream's counts against the caller.
        if "session" in self.stages.running and self._admission and status < 500:
            outcomes["session"] = self._conclude_session(outcomes["output"])
        verdict = record.verdict_of(outcomes)
        if self._output:
            steps.add_time("output", self._output.seconds)
        if self._workers.deep_seconds:
            steps.add_time("deep", self._workers.deep_seconds)
        effects = {stage: outcome.effect for stage, outcome in outcomes.items() if outcome.effect}
        enforced = not self.stages.enforcing.isdisjoint(effects)
        mode = self.stages.mode_of(verdict.findings[0].stage) if verdict.findings else policy.mode
        admission, held = self._admission or Admission(), inspector and inspector.queue.mean_seconds
        transcript = None
        if verdict.findings and policy.keep_text_days:
            messages = [*self._conversation.messages, *(self._tools.hosted_results if self._tools else ())]
            answers = self._output.texts(were_held="output" in self.stages.enforcing) if self._output else []
            transcript = record.transcript_of(
                messages, answers, verdict, self._canaries, self.is_key, policy.keep_text_days
            )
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
            effects={stage: (effect, stage in self.stages.enforcing) for stage, effect in effects.items()},
            duration_ms=((finished or time.time()) - self._arrived) * 1000,
            traceparent=self.traceparent,
            scores=record.scores_of(outcomes),
            timings=steps.milliseconds,
            deep="deep" in steps.milliseconds,
            hold_ms=held * 1000 if held else None,
            unscanned=[*steps.unscanned, *(inspector.texts.unscanned if inspector else ())],
            redacted=[] if admission.refused else sorted({edit.message for edit in admission.edits}),
            extra_calls=self.extra_calls,
            alert=self._session.turn.alert,
            session_degraded=self._session.turn.degraded,
            error=error,
            transcript=transcript,
        )

    def _is_required(self, stages: Set[Stage]) -> bool:
        """Whether the exchange must stop if work for these stages fails."""
        return self._policy.on_error == "block" and not self.stages.enforcing.isdisjoint(stages)

    async def _read_request(self, stages: Set[Stage], *, whole: bool) -> None:
        if not self._request.has_read(whole):
            work = self._request.read(self._shared.screener, self._workers, whole)
            await self.steps.run("input", work, required=self._is_required(stages))

    async def _check_request(self, stages: Set[Stage]) -> None:
        request = self._request
        if stages := stages - {"tools"}:
            await self._read_request(stages, whole=not stages.isdisjoint(_REQUEST_STAGES))
        if "input" in stages and self._pipeline.input_guards:
            # A guard that raises has a failure setting of its own, and it says to stop.
            asking = request.consult_guards(self.steps.note_unscanned)
            await self.steps.run("guards", asking, required="input" in self.stages.enforcing)
        if "session" in stages:
            scores = request.message_scores()
            work = self._session.begin(
                self._policy, self._identity, self._conversation, scores, self._arrived
            )
            await self.steps.run("session", work, required=self._is_required({"session"}))
        if "input" in stages:
            request.decide(self._session.turn.tighten)

    async def _open_output(self, planted_canary: str | None) -> OutputStage | None:
        pipeline, context = self._pipeline, self._request.answer_context(planted_canary)
        required, skipped = self._is_required({"output"}), self.steps.note_unscanned
        preparing = self._workers.scan(
            self._conversation.characters(), partial(pipeline.output_filters.prepare, context)
        )
        if not (filters := await self.steps.run("output", preparing, required=required)):
            return None
        guards = partial(GuardWatcher, pipeline.output_guards, context.prompt, skipped)
        decider = AnswerDecider(pipeline.output, context, self._session.turn.tighten)
        return OutputStage(
            context,
            filters,
            pipeline.detectors.answers,
            guards if pipeline.output_guards else None,
            decider,
            self._workers,
            None if required else skipped,
        )

    def _inspector(self, settings: ReplySettings, output: OutputStage | None) -> ResponseInspector:
        settings = replace(settings, may_redact=self._pipeline.output.may_redact, canaries=self._canaries)
        return ResponseInspector(settings, output, self._workers)

    async def _check_tools(self, check: CheckTools, inspector: ResponseInspector) -> ToolsChecked:
        if self._tools is None:
            scores: list[MessageScores | None] = [None] * len(self._conversation.messages)
            if "input" in self.stages.running:
                await self._read_request({"tools"}, whole=True)
                scores = self._request.message_scores()
            edits = self._admission.edits if self._admission else ()
            self._tools = ToolStage(
                self._policy,
                self._pipeline,
                self._shared.screener,
                self._workers,
                self._conversation,
                edits,
                scores,
            )
        work = self._tools.check(check.items, inspector.api)
        stopped = await self.steps.run("tools", work, required=self._is_required({"tools"}))
        return ToolsChecked(
            stopped if stopped and "tools" in self.stages.enforcing else [False] * len(check.items)
        )

    async def _catch_up(self) -> None:
        await self._check_request(self.stages.deferred)
        if self.inspector and self.inspector.has_unjudged:
            if "output" in self.stages.running:
                self._output = self._output or await self._open_output(None)
            await self.steps.run("reply", self.inspect(CatchUp(self._output)), required=False)

    def _outcomes(self) -> dict[Stage, StageOutcome]:
        request, tools = self._request, self._tools
        effect = (
            Effect.REFUSED if request.decision.refused else Effect.REMOVED if request.decision.edits else None
        )
        return {
            "input": StageOutcome(
                [*request.findings, *(tools.result_findings if tools else ())], effect, request.scores
            ),
            "session": self._session.outcome(),
            "output": self._output.outcome() if self._output and self.inspector else _NOTHING,
            "tools": tools.outcome() if tools else _NOTHING,
        }

    def _conclude_session(self, output: StageOutcome) -> StageOutcome:
        started, request = time.perf_counter(), self._request
        try:
            self._session.conclude(
                Action.BLOCK if request.decision.refused else request.newest_action(),
                output,
                self._output is not None and self._output.is_refusal(),
                self.inspector.decoder.response_id if self.inspector else None,
            )
        except Exception:
            log.exception("session_update_failed", request_id=self._request_id)
        self.steps.add_time("session", time.perf_counter() - started)
        return self._session.outcome()
