"""Runs an upstream's bytes through the response inspector, with no socket and no event loop."""

from functools import cache

from support.traffic import CANARY

from sluicegate.apis import APIS
from sluicegate.filters.base import AnswerContext
from sluicegate.filters.output import OutputFilters
from sluicegate.policies.answers import AnswerDecider
from sluicegate.policies.decision import Decider
from sluicegate.policies.schema import Policy
from sluicegate.streaming.inspector import ReplySettings, ResponseInspector
from sluicegate.streaming.output import OutputStage
from sluicegate.streaming.protocol import (
    CheckTools,
    DataReceived,
    Finish,
    HeadersReceived,
    Send,
    ToolsChecked,
    UpstreamClosed,
)

API = {api.name: api for api in APIS}


class Inline:
    async def scan_each(self, chars, work, items):
        return work(items)

    async def keep_step(self):
        pass

    async def scan(self, chars, work):
        return work()


@cache
def _compiled(pii):
    policy = Policy(
        output={"canaries": CANARY, "pii": pii, "actions": {"language": "allow", "content": "allow"}}
    )
    decider = Decider(policy, "output")
    return policy, decider, OutputFilters(policy.output, lambda text: 0.0, decider.disabled)


def output_stage(pii=()):
    _, decider, filters = _compiled(pii)
    context = AnswerContext()
    return OutputStage(
        filters.prepare(context), None, (), AnswerDecider(decider, context, 0), Inline(), print
    )


class Inspection:
    """One reply. Call it with each event, and get the commands."""

    def __init__(self, api, request=None, *, pii=(), **settings):
        policy, decider, _ = _compiled(pii)
        settings = ReplySettings(api, request or {}, policy.limits, **settings)
        self.output = output_stage(pii)
        self.inspector = ResponseInspector(
            settings,
            self.output if settings.holds else None,
            Inline(),
            (CANARY,),
            may_redact=decider.may_redact,
        )

    def __call__(self, event):
        try:
            self.inspector.handle(event).send(None)
        except StopIteration as done:
            return done.value
        raise AssertionError("the inspector waited for something")

    def relay(self, events, stop=()):
        """What the client gets. Calls of the tools in `stop` are stopped."""
        sent = b""
        for event in events:
            commands = self(event)
            if commands and isinstance(check := commands[-1], CheckTools):
                commands += self(ToolsChecked([getattr(item, "name", None) in stop for item in check.items]))
            sent += b"".join(command.data for command in commands if isinstance(command, Send | Finish))
            if commands and isinstance(commands[-1], Finish):
                break
        return sent


def streamed_in(reads):
    return [HeadersReceived(200, {}, True), *map(DataReceived, reads), UpstreamClosed()]


def through(api, reads):
    """What a client gets for these reads, whether it was cut, and how many texts were judged."""
    inspection = Inspection(api)
    sent = inspection.relay(streamed_in(reads))
    return sent, inspection.inspector.is_cut, len(inspection.output.texts(were_held=True))
