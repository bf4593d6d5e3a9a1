"""One request and its reply: runs the stages in order, each at the time that its mode calls for."""

import asyncio
import math
import time
from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from sluicegate.apis import canary
from sluicegate.core import Conversation, Edit, Finding, Identity, Stage, Verdict
from sluicegate.core.findings import Effect, StageOutcome
from sluicegate.engine.backlog import Backlog
from sluicegate.engine.context import ExchangeContext
from sluicegate.engine.documents import TaggedDocuments
from sluicegate.engine.masking import ExchangeMasking
from sluicegate.engine.pipeline import Pipeline
from sluicegate.engine.record import ExchangeRecord, ReportedTexts, verdict_of
from sluicegate.engine.reply import ReplyStages
from sluicegate.engine.request import RequestInspector
from sluicegate.engine.screening import Screener
from sluicegate.engine.session import SessionStage
from sluicegate.engine.topics import TopicReader
from sluicegate.engine.workers import Pools, Workers
from sluicegate.events.record import Event
from sluicegate.policies.enforcement import RequestDecision, removal
from sluicegate.policies.modes import Stages
from sluicegate.policies.schema import Policy
from sluicegate.sessions import Sessions
from sluicegate.sessions.conversations import conversation_id
from sluicegate.sessions.vault import Vault

_REQUEST_STAGES: frozenset[Stage] = frozenset(["input", "session"])
_NOTHING = StageOutcome()


@dataclass(slots=True)
class Admission:
    refused: bool = False
    retry_after: int | None = None  # the identity is blocked for this many seconds
    edits: tuple[Edit, ...] = ()
    canary: str | None = None  # to plant in the system prompt
    masks: tuple[Edit, ...] = ()  # each puts a stand-in in the place of a value
    hide: Callable[[str], str] | None = None  # masks a text that is in no message; set if anything is masked


class Shared(NamedTuple):
    """What outlives an exchange."""

    screener: Screener
    pools: Pools
    backlog: Backlog
    sessions: Sessions
    reported: ReportedTexts
    vault: Vault
    topics: TopicReader


class Exchange:
    """Call `admit`, pass the reply through `reply`, then `finish`. Stages that only log run after that."""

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
        workers, documents = Workers(shared.pools, policy, key), TaggedDocuments(conversation)
        self.context = ExchangeContext(
            request_id, policy, Stages.of(policy), pipeline, documents, shared.screener, workers
        )
        if pipeline.masker and "input" in self.context.stages.running:
            self.context.masking = ExchangeMasking(
                policy, pipeline.masker, pipeline.output, shared.vault, workers
            )
        self.record = ExchangeRecord(api, identity, shared.reported)
        self._request = RequestInspector(policy, pipeline, conversation)
        self._session = SessionStage(self.context, shared.sessions)
        self.reply = ReplyStages(self.context, self._request)
        self.deferred_scan: asyncio.Task[None] | None = None  # it keeps the texts in memory until done
        self._backlog, self._topics = shared.backlog, shared.topics
        self._admitted = self._finished = False

    async def admit(self) -> Admission:
        """Raises DetectorError where a detector fails and the policy will not go on without it."""
        try:
            if self.context.policy.input.document_tags and self.context.stages.running:
                await self._split_documents()
            await self._check_request(self.context.stages.inline)
            admission = self._admission()
            if not admission.refused:
                self.reply.edits, self.reply.planted_canary = admission.edits, admission.canary
                if "output" in self.context.stages.inline:
                    await self.reply.prepare_output()
        except asyncio.CancelledError:
            self.context.note_unscanned("a request that ended before it was checked")
            raise
        self._admitted = True
        original_edits, masking = self.context.documents.original_edits, self.context.masking
        if masking and masking.restores:
            admission = replace(admission, masks=original_edits(masking.masks), hide=masking.hide)
        edits = original_edits(admission.edits)
        return replace(admission, edits=edits) if edits else admission

    @property
    def verdict(self) -> Verdict:
        return self.context.documents.original_verdict(verdict_of(self._outcomes()))

    @property
    def has_hit(self) -> bool:
        in_request = self._request.findings or self._session.turn.findings or self._refused_values
        return bool(in_request) or self.reply.has_hit

    def finish(self, status: int = 200, error: str | None = None) -> None:
        """Returns at once. Call it on every path; only the first call counts."""
        if self._finished:
            return
        self._finished = True
        context, reply, finished = self.context, self.reply, time.time()

        def write() -> None:
            self._backlog.record(self.conclude(status, error, finished))

        async def catch_up() -> None:
            try:
                name = self.record.identity, conversation_id(context.conversation)
                async with (
                    self._backlog.in_order(name, context.conversation.characters()),
                    self._backlog.turn,
                ):
                    await self._check_request(context.stages.deferred)
                    if reply.is_behind:
                        await reply.catch_up()
            except asyncio.CancelledError:
                context.note_unscanned("an exchange that was waiting to be scanned at shutdown")
                raise
            finally:
                write()

        if self._admitted and (context.stages.deferred & _REQUEST_STAGES or reply.is_behind):
            size = context.conversation.characters() + (reply.inspector.size if reply.inspector else 0)
            self.deferred_scan = self._backlog.scan(size, catch_up)
            if self.deferred_scan:
                return
            context.note_unscanned("too many exchanges were waiting to be scanned")
        if self.has_hit:
            write()  # before the reply ends, so that no crash loses it
        else:
            asyncio.get_running_loop().call_soon(write)

    def conclude(self, status: int = 200, error: str | None = None, finished: float | None = None) -> Event:
        """Update the session and make the event, once nothing is left to scan."""
        outcomes, request, session = self._outcomes(), self._request, self._session
        # Neither our trouble nor the upstream's counts against the caller.
        if "session" in self.context.stages.running and self._admitted and status < 500:
            outcomes["session"] = self._count_in_session(outcomes["output"])
        event = self.record.event(self.context, outcomes, request.resent, self.reply, session.turn, status)
        event.duration_ms, event.error = ((finished or time.time()) - event.time) * 1000, error
        if masking := self.context.masking:
            event.masked = masking.counts
            event.masking_enforced = masking.is_enforced
            if event.transcript:
                event.transcript = replace(event.transcript, mask=masking.starring(event.transcript.mask))
        return event

    @property
    def _refused_values(self) -> list[Finding]:
        return self.context.masking.refusals if self.context.masking else []

    async def _split_documents(self) -> None:
        context = self.context
        split = partial(TaggedDocuments, context.conversation, context.policy.input.document_tags)
        work = context.workers.scan(context.conversation.characters(), split)
        if documents := await context.run("input", work, required=context.depends_on({"input", "tools"})):
            context.documents = documents
            self._request = RequestInspector(context.policy, context.pipeline, context.conversation)
            self.reply = ReplyStages(context, self._request)

    async def _find_values_to_mask(self, stages: Set[Stage]) -> None:
        context = self.context
        if (masking := context.masking) and "input" in stages:
            # Whatever `on_error` says, since going on would hand the values to the provider.
            await context.run("mask", masking.find(context.conversation), required=masking.is_enforced)
            self._request.hide = masking.hide if masking.restores else None

    async def _check_request(self, stages: Set[Stage]) -> None:
        context, request = self.context, self._request
        await self._find_values_to_mask(stages)
        whole = not stages.isdisjoint(_REQUEST_STAGES)
        if (stages := stages - {"tools"}) and not request.has_read(whole):
            reading = request.read(context.screener, context.workers, whole)
            await context.run("input", reading, required=context.depends_on(stages))
        if "input" in stages and context.pipeline.input_guards:
            # A guard that raises has a failure setting of its own, and it says to stop.
            asking = request.consult_guards(context.note_unscanned)
            await context.run("guards", asking, required="input" in context.stages.enforcing)
        if "session" in stages:
            await self._session.begin(self.record.identity, request.message_scores(), self.record.arrived)
            self.reply.tighten = self._session.turn.tighten
        if "input" in stages:
            topics = None
            if context.pipeline.topics:
                judging = self._topics.judge(context, context.pipeline.topics)
                topics = await context.run("topics", judging, required=context.depends_on({"input"}))
            request.decide(self._session.turn.tighten, topics, self._refused_values)
            if request.decision.edits and "input" in context.stages.enforcing:
                cleaning = request.clean(context.workers, context.note_unscanned)
                await context.run("input", cleaning, required=context.depends_on({"input"}))

    def _admission(self) -> Admission:
        context, turn = self.context, self._session.turn
        refused, edits = self._request.decision if "input" in context.stages.enforcing else RequestDecision()
        marker = context.policy.input.removal_marker
        plants = "output" in context.stages.enforcing and context.policy.output.inject_canary
        return Admission(
            refused=refused or turn.blocked_for is not None,
            retry_after=None if turn.blocked_for is None else math.ceil(turn.blocked_for),
            edits=(*edits, *(removal(context.conversation, index, marker) for index in sorted(turn.strip))),
            canary=canary.for_prompt(context.policy.name, context.conversation) if plants else None,
        )

    def _outcomes(self) -> dict[Stage, StageOutcome]:
        request, output, tools = self._request, self.reply.output, self.reply.tools
        refused, edits = request.decision
        effect = Effect.REFUSED if refused else Effect.REMOVED if edits else None
        findings = [*request.findings, *self._refused_values, *self.reply.result_findings]
        return {
            "input": StageOutcome(findings, effect, request.scores),
            "session": self._session.outcome(),
            "output": output.outcome() if output and self.reply.inspector else _NOTHING,
            "tools": tools.outcome() if tools else _NOTHING,
        }

    def _count_in_session(self, output: StageOutcome) -> StageOutcome:
        return self._session.conclude(self._request.offence, output, self.reply)
