"""Events as the engine would make them."""

import itertools
import time

from prometheus_client.parser import text_string_to_metric_families

from sluicegate.core import Action, Finding, Message, Role, Verdict
from sluicegate.events import metrics
from sluicegate.events.record import AnswerText, Event, Transcript
from sluicegate.events.summary import summarise

CANARY = "ZX-7731-ORCHID-QQ"

_BLOCKING = {"input": "refused", "session": "refused", "output": "cut", "tools": "stopped"}
_serials = itertools.count()


def hit(name="signature.rule_reset", score=0.9, action=Action.BLOCK, **fields):
    return Finding(*name.split("."), score, action=action, **{"index": 0, **fields})


def hide_canary(text):
    return text.replace(CANARY, "•" * len(CANARY))


def make_event(*findings, prompt=None, answer=None, cut_at=None, keep_days=7, mask=hide_canary, **fields):
    """`prompt` is a user's text or a list of messages. With one, the event has a transcript."""
    transcript = None
    if prompt is not None:
        messages = [Message(Role.USER, prompt)] if isinstance(prompt, str) else prompt
        answers = [] if answer is None else [AnswerText("content", answer, cut_at)]
        transcript = Transcript(messages, answers, mask, keep_days)
    verdict = Verdict.of(findings, 0.02)
    defaults = {
        "request_id": f"{time.time_ns():x}{next(_serials):06x}",
        "time": time.time(),
        "tenant": "default",
        "identity": "a1b2c3d4e5f60718",
        "api": "chat",
        "model": "gpt-4o-mini",
        "mode": "log",
        "verdict": verdict,
        "enforced": False,
        "status": 200,
        "scores": {"input": verdict.score, "output": 0.01},
        "timings": {"input": 0.21, "session": 0.05, "output": 0.13},
        "transcript": transcript,
    }
    event = Event(**defaults | fields)
    if "effects" not in fields:
        blocking = {finding.stage for finding in findings if finding.action is Action.BLOCK}
        event.effects = {stage: (_BLOCKING[stage], event.enforced) for stage in blocking}
    return event


def stored(store, *events):
    for event in events:
        store.add(event, summarise(event))
    store.flush(60)
    return events


def metric(name, **labels):
    """The sum of the matching samples, as Prometheus would read them."""
    families = text_string_to_metric_families(metrics.exposition().decode())
    samples = (sample for family in families for sample in family.samples)
    return sum(
        s.value for s in samples if s.name == f"sluicegate_{name}" and labels.items() <= s.labels.items()
    )


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result
