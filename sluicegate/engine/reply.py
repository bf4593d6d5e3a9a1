"""Sets up the response inspector of one exchange, and answers its commands to check tools."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sluicegate.core import Edit, Finding, MessageScores, Role
from sluicegate.engine.context import ExchangeContext
from sluicegate.engine.request import RequestInspector
from sluicegate.engine.tools import ToolStage
from sluicegate.filters.base import AnswerContext
from sluicegate.policies.answers import AnswerDecider
from sluicegate.streaming.inspector import ReplySettings, ResponseInspector
from sluicegate.streaming.output import OutputStage
from sluicegate.streaming.protocol import CatchUp, CheckTools, Command, ReplyEvent, ToolsChecked


class ReplyStages:
    """The output and tools stages. Call `open`, then `inspect` with each event of the reply."""

    def __init__(self, context: ExchangeContext, request: RequestInspector) -> None:
        self.inspector: ResponseInspector | None = None
        self.output: OutputStage | None = None
        self.tools: ToolStage | None = None
        # What was done to the request.
        self.edits: Sequence[Edit] = ()
        self.planted_canary: str | None = None
        self.tighten = 0.0
        self._context, self._request = context, request

    @property
    def canaries(self) -> tuple[str, ...]:
        return (*self._context.policy.output.canaries, *filter(None, [self.planted_canary]))

    @property
    def enforces(self) -> bool:
        """Whether a stage may change the reply, so that the client must wait for it."""
        if self._context.masking and self._context.masking.restores:
            return True
        enforcing, tools = self._context.stages.enforcing, self._context.policy.tools
        if "output" in enforcing or "tools" not in enforcing:
            return "output" in enforcing
        roles = {message.role for message in self._context.conversation.messages}
        return bool(roles & {Role.DEFINITION, Role.TOOL} or tools.rules or tools.allow is not None)

    @property
    def has_hit(self) -> bool:
        return bool((self.output and self.output.has_hit) or (self.tools and self.tools.has_hit))

    @property
    def result_findings(self) -> list[Finding]:
        """In what hosted tools fetched, which counts as input."""
        return self.tools.result_findings if self.tools else []

    @property
    def is_behind(self) -> bool:
        """Some of the reply went out unjudged, and waits for `catch_up`."""
        return bool(self.inspector and self.inspector.has_unjudged and self._context.stages.running)

    async def prepare_output(self) -> OutputStage | None:
        """None if that failed and the policy goes on without it. Raises DetectorError."""
        context, pipeline = self._context, self._context.pipeline
        if self.output is None:
            answer, required = self._answer_context(), context.depends_on({"output"})
            prepare = partial(pipeline.output_filters.prepare, answer)
            if (masking := context.masking) and masking.restores:
                real, answer = masking.with_earlier_turns(answer), masking.as_the_model_saw(answer)
                prepare = partial(pipeline.output_filters.prepare_masked, answer, real, masking.stand_ins)
            cost = context.conversation.characters() + sum(map(len, context.stored_prompts))
            work = context.workers.scan(cost, prepare)
            if filters := await context.run("output", work, required=required):
                self.output = OutputStage(
                    filters,
                    pipeline.detectors.answers,
                    pipeline.output_guards,
                    AnswerDecider(pipeline.output, answer, self.tighten),
                    context.workers,
                    context.note_unscanned,
                    fails_open=not required,
                )
        return self.output

    def open(self, settings: ReplySettings) -> None:
        if not settings.holds:
            self._context.stages = self._context.stages.for_unheld_reply()
        self.inspector = self._inspector(settings, self.output if settings.holds else None)

    async def inspect(self, event: ReplyEvent) -> list[Command]:
        """Raises as `ResponseInspector.handle` does."""
        assert self.inspector
        commands = await self.inspector.handle(event)
        if commands and type(check := commands[-1]) is CheckTools:
            commands[-1:] = await self.inspector.handle(await self._check_tools(check, self.inspector))
        return commands

    async def catch_up(self) -> None:
        output = await self.prepare_output() if "output" in self._context.stages.running else None
        await self._context.run("reply", self.inspect(CatchUp(output)), required=False)

    async def trial(self, settings: ReplySettings) -> tuple[ResponseInspector, OutputStage | None]:
        """For a reply that may never be sent. It leaves no mark on the verdict."""
        was_prepared, output = self.output is not None, await self.prepare_output()
        self.output = output if was_prepared else None
        output = output and replace(output)
        return self._inspector(settings, output), output

    def _answer_context(self) -> AnswerContext:
        context, answer = self._context, self._request.answer_context(self.planted_canary)
        if not (context.stored_prompts or context.upstream_key):
            return answer
        return replace(
            answer,
            system=[*answer.system, *(text for text in context.stored_prompts if text not in answer.system)],
            supplied=[*context.stored_quotes, *answer.supplied],
            upstream_key=context.upstream_key,
        )

    def _inspector(self, settings: ReplySettings, output: OutputStage | None) -> ResponseInspector:
        may_redact = self._context.pipeline.output.may_redact
        return ResponseInspector(
            settings, output, self._context.workers, self.canaries, may_redact=may_redact
        )

    async def _check_tools(self, check: CheckTools, inspector: ResponseInspector) -> ToolsChecked:
        context, request = self._context, self._request
        required = context.depends_on({"tools"})
        if self.tools is None:
            scores: Sequence[MessageScores | None] = [None] * len(context.conversation.messages)
            if "input" in context.stages.running:
                if not request.has_read(whole=True):
                    await context.run(
                        "input", request.read(context.screener, context.workers, True), required=required
                    )
                scores = request.message_scores()
            self.tools = ToolStage(context, self.edits, scores)
        stopped = await context.run("tools", self.tools.check(check.items, inspector.api), required=required)
        return ToolsChecked(
            stopped if stopped and "tools" in context.stages.enforcing else [False] * len(check.items)
        )
