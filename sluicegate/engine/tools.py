"""The tools stage of one exchange: judges each whole call by the conversation that the model saw."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from sluicegate.apis import jsonio
from sluicegate.apis.base import WireFormat
from sluicegate.apis.deltas import HostedResult
from sluicegate.apis.keys import is_identifier
from sluicegate.apis.request import ParsedRequest
from sluicegate.core import (
    Action,
    Conversation,
    Edit,
    Finding,
    Message,
    MessageScores,
    Origin,
    Role,
    ToolCall,
)
from sluicegate.core.edits import spliced
from sluicegate.core.findings import Effect, StageOutcome
from sluicegate.engine.context import ExchangeContext
from sluicegate.engine.documents import TaggedDocuments
from sluicegate.engine.request import RequestInspector
from sluicegate.engine.workers import INLINE_CHARS
from sluicegate.events.record import CallText
from sluicegate.filters.actions.rules import check_rules, rests_on_history
from sluicegate.filters.masking.stand_ins import StandIns


class ToolStage:
    def __init__(
        self, context: ExchangeContext, edits: Iterable[Edit], scores: Sequence[MessageScores | None]
    ) -> None:
        self.hosted_results: list[Message] = []  # they count as further messages of the request
        self.result_findings: list[Finding] = []
        self.flagged_calls: list[CallText] = []
        self._context = context
        self._seen = replace(context.conversation, messages=list(context.conversation.messages))
        self._scores = list(scores)
        self._injection: Finding | None = None  # one that would have been removed, had we seen it in time
        self._findings: list[Finding] = []
        self._stored: list[Message] | None = None
        for edit in edits:
            self._seen.messages[edit.message] = _blanked(self._seen.messages[edit.message], edit)
            self._scores[edit.message] = None

    async def check(self, items: Sequence[ToolCall | HostedResult], api: WireFormat) -> list[bool]:
        """Whether block mode stops each one."""
        stopped = []
        for item in items:
            if isinstance(item, HostedResult):
                await self._add_result(item, api)
            stopped.append(
                isinstance(item, ToolCall)
                and "tools" in self._context.stages.running
                and await self._stops(item)
            )
        return stopped

    @property
    def has_hit(self) -> bool:
        return bool(self._findings or self.result_findings)

    def outcome(self) -> StageOutcome:
        stopped = any(finding.action is Action.BLOCK for finding in self._findings)
        return StageOutcome(self._findings, Effect.STOPPED if stopped else None)

    async def _stops(self, call: ToolCall) -> bool:
        if (masking := self._context.masking) and masking.restores:
            call = call._replace(arguments=masking.stand_ins.restore_arguments(call.arguments))
        check = partial(self._context.pipeline.call_filter.check, call, self._seen, self._scores)
        findings = await self._context.workers.scan(self._seen.characters(), check)
        if self._context.stored_turns and rests_on_history(self._context.policy.tools, findings):
            findings = await self._with_stored_turns(call, findings)
        if self._injection:
            findings.append(replace(self._injection, filter="trace", rule="after_injection", view=None))
        # Findings are logged, so they hold no name that the model made up.
        tool = call.name if call.name in self._seen.tools and is_identifier(call.name) else None
        decider = self._context.pipeline.tools
        decided = [replace(own, action=decider.action(own), stage="tools", category=tool) for own in findings]
        if hits := [found for found in decided if found.action is not Action.ALLOW]:
            self._findings += hits
            arguments = (
                call.arguments if isinstance(call.arguments, str) else jsonio.dump(call.arguments).decode()
            )
            source = next((found.index for found in hits if found.index is not None), None)
            is_stopped = any(found.action is Action.BLOCK for found in hits)
            self.flagged_calls.append(CallText(f"{call.name}({arguments})", source, is_stopped))
        return any(found.action is Action.BLOCK for found in decided)

    async def _with_stored_turns(self, call: ToolCall, findings: Sequence[Finding]) -> list[Finding]:
        """Judge the rules again, since a trusted value may stand in a turn that only the upstream has."""
        context, seen = self._context, self._seen
        if self._stored is None:
            assert context.stored_turns
            self._stored = await context.stored_turns()
        stored, masking = self._stored, context.masking

        def judged() -> list[Finding]:
            turns = TaggedDocuments(Conversation(stored), context.policy.input.document_tags).conversation
            earlier = [own for own in turns.messages if own.role is not Role.SYSTEM]
            if masking and masking.restores:
                earlier = [_restored(own, masking.stand_ins) for own in earlier]
            first = max(seen.system_prompt(), default=-1) + 1
            whole = replace(seen, messages=[*seen.messages[:first], *earlier, *seen.messages[first:]])
            return list(check_rules(context.policy.tools, call, whole))

        cost = seen.characters() + Conversation(stored).characters()
        traced = [found for found in findings if found.filter == "trace"]
        return [*await context.workers.scan(cost, judged), *traced]

    async def _add_result(self, result: HostedResult, api: WireFormat) -> None:
        # Always on a thread, since even a short result may hold a file.
        found = await self._context.workers.scan(INLINE_CHARS + 1, partial(_data_in, result, api))
        inspector = RequestInspector(self._context.policy, self._context.pipeline, found)
        if "input" in self._context.stages.running:
            await inspector.read(self._context.screener, self._context.workers, whole=True)
            inspector.decide(0.0)
        counts = self._context.stages.input_informs_tools
        for finding in inspector.findings:
            finding = replace(finding, index=len(self._seen.messages) + (finding.index or 0))
            if finding.action.rank > Action.FLAG.rank:
                self._injection = self._injection or (finding if counts else None)
                finding = replace(finding, action=Action.FLAG)  # the model has read it already
            self.result_findings.append(finding)
        self.hosted_results += found.messages
        self._seen.messages += found.messages
        self._scores += inspector.message_scores()


def _data_in(result: HostedResult, api: WireFormat) -> Conversation:
    request = ParsedRequest(jsonio.load(jsonio.dump(result.request)))
    api.read(request)
    return Conversation(
        [message for message in request.conversation.messages if message.role.origin is Origin.DATA]
    )


def _restored(message: Message, stand_ins: StandIns) -> Message:
    text = stand_ins.restore(message.text, in_call=True)
    calls = tuple(own._replace(arguments=stand_ins.restore_arguments(own.arguments)) for own in message.calls)
    return Message(message.role, text, calls=calls, tool=message.tool, call_id=message.call_id)


def _blanked(message: Message, edit: Edit) -> Message:
    """With spaces where text was removed, so that spans still fit the message as it came."""
    text = spliced(message.text, [(edit.start, edit.end, " " * (edit.end - edit.start))])
    return Message(message.role, text, calls=message.calls, tool=message.tool, call_id=message.call_id)
