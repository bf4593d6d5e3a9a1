"""What another policy would do: to recorded events, or to a text that the operator types."""

from dataclasses import replace
from typing import Any

from sluicegate.console.exceptions import offers
from sluicegate.console.explanations import explain
from sluicegate.console.pasting import Destination
from sluicegate.console.queries import StageScope, Trial
from sluicegate.console.texts import with_decodings
from sluicegate.console.thresholds import recorded_scores
from sluicegate.console.visit import Visit
from sluicegate.core import Conversation, Message, Role
from sluicegate.engine import Engine, new_request_id
from sluicegate.engine.partial_exchanges import MaskingExchange
from sluicegate.events.outcomes import outcome_of
from sluicegate.events.store.passages import excerpt
from sluicegate.events.summary import summarise
from sluicegate.policies.schema import Policy


async def scores(visit: Visit) -> dict[str, Any]:
    scope, backend = visit.query(StageScope), visit.backend
    visit.operator.reach(scope.tenant)
    await backend.flush()
    report = await backend.run(recorded_scores, backend.store, backend.policy_of(scope.tenant), scope)
    destination = await backend.run(Destination.of, backend.policies, scope.tenant)
    template = destination.yaml({scope.stage: {"thresholds": {"flag": "FLAG", "block": "BLOCK"}}})
    return report | {"file": destination.file, "yaml": template}


async def exceptions(visit: Visit) -> dict[str, Any]:
    event, backend = await visit.event(), visit.backend
    destination = await backend.run(Destination.of, backend.policies, event["tenant"])
    await visit.audit("read", event["tenant"], event["request_id"])
    return {"file": destination.file, "exceptions": await offers(backend, event, destination)}


async def trial(visit: Visit) -> dict[str, Any]:
    asked, backend = await visit.body(Trial), visit.backend
    visit.operator.reach(asked.tenant)
    # The error for an unknown tenant suggests others.
    find = backend.policies.current.tenant if visit.operator.tenants is None else backend.policy_of
    policy = find(asked.tenant)
    if not policy.keep_text_days:
        policy = policy.model_copy(update={"keep_text_days": 1})  # for its transcript; nothing is recorded
    [event] = (await backend.engine.judge(policy, asked.row())).events
    verdict = summarise(event)
    verdict["outcome"] = outcome_of(verdict)
    if event.transcript:
        passages = excerpt(replace(event.transcript, mask=str), event.verdict.findings, 0).masked()
    else:
        passages = [{"stage": "input", "index": 0, "role": asked.role, "text": asked.text}]
        passages.append({"stage": "output", "index": 0, "role": "content", "text": asked.response})
    if policy.input.masked_kinds and not event.effects.get("input"):
        passages[0]["stand_ins"] = await _stand_ins(backend.engine, policy, asked)
    passages = await backend.run(with_decodings, passages, verdict["findings"], policy.output.canaries)
    topic = await backend.engine.nearest_topic(policy, asked.text) if asked.role == "user" else None
    return {"verdict": verdict, "passages": passages, "explanation": explain(verdict, policy), "topic": topic}


async def _stand_ins(engine: Engine, policy: Policy, asked: Trial) -> list[tuple[int, int, str]]:
    """The exchange is never finished, so nothing is recorded."""
    conversation = Conversation([Message(Role(asked.role), asked.text)])
    exchange = engine.begin(
        policy.in_mode("block"), conversation, request_id=new_request_id(), api="scan", kind=MaskingExchange
    )
    return [edit[1:] for edit in (await exchange.admit()).masks]
