"""The tools stage of one exchange: judges each whole call by the conversation that the model saw."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from sluicegate.apis import jsonio
from sluicegate.apis.base import WireFormat
from sluicegate.apis.deltas import HostedResult
from sluicegate.apis.request import ParsedRequest
from sluicegate.core import Action, Conversation, Edit, Finding, Message, MessageScores, Origin, ToolCall
from sluicegate.core.findings import Effect, StageOutcome
from sluicegate.engine.pipeline import Pipeline
from sluicegate.engine.request import RequestInspector
from sluicegate.engine.screening import Screener
from sluicegate.engine.workers import INLINE_CHARS, Workers
from sluicegate.policies.modes import Stages
from sluicegate.policies.schema import Policy


class ToolStage:
    def __init__(
        self,
        policy: Policy,
        pipeline: Pipeline,
        screener: Screener,
        workers: Workers,
        conversation: Conversation,
        edits: Iterable[Edit],
        scores: Sequence[MessageScores | None],
    ) -> None:
        self.hosted_results: list[Message] = []  # they count as further messages of the request
        self.result_findings: list[Finding] = []
        self._policy, self._pipeline, self._screener, self._workers = policy, pipeline, screener, workers
        self._stages = Stages.of(policy)
        self._seen = replace(conversation, messages=list(conversation.messages))
        self._scores = list(scores)
        self._injection: Finding | None = None  # one that would have been removed, had we seen it in time
        self._findings: list[Finding] = []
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
                isinstance(item, ToolCall) and "tools" in self._stages.running and await self._stops(item)
            )
        return stopped

    def outcome(self) -> StageOutcome:
        stopped = any(finding.action is Action.BLOCK for finding in self._findings)
        return StageOutcome(self._findings, Effect.STOPPED if stopped else None)

    async def _stops(self, call: ToolCall) -> bool:
        check = partial(self._pipeline.call_filter.check, call, self._seen, self._scores)
        findings = await self._workers.scan(self._seen.characters(), check)
        if self._injection:
            findings.append(replace(self._injection, filter="trace", rule="after_injection", view=None))
        tool = call.name[:100]
        decided = [
            replace(found, action=self._pipeline.tools.action(found), stage="tools", category=tool)
            for found in findings
        ]
        self._findings += [found for found in decided if found.action is not Action.ALLOW]
        return any(found.action is Action.BLOCK for found in decided)

    async def _add_result(self, result: HostedResult, api: WireFormat) -> None:
        # Always on a thread, since even a short result may hold a file.
        found = await self._workers.scan(INLINE_CHARS + 1, partial(_data_in, result, api))
        inspector = RequestInspector(self._policy, self._pipeline, found)
        if "input" in self._stages.running:
            await inspector.read(self._screener, self._workers, whole=True)
            inspector.decide(0.0)
        # A tenant that only logs its input does not trust those verdicts enough to stop calls by them.
        counts = "input" in self._stages.enforcing or "tools" not in self._stages.enforcing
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


def _blanked(message: Message, edit: Edit) -> Message:
    """With spaces where text was removed, so that spans still fit the message as it came."""
    text = message.text[: edit.start] + " " * (edit.end - edit.start) + message.text[edit.end :]
    return Message(message.role, text, calls=message.calls, tool=message.tool, call_id=message.call_id)
