"""Runs answers through a gate with the real watchers."""

import asyncio
import random
import string

from sluicegate.core import BLOCK_SCORE, FLAG_SCORE, Action
from sluicegate.core.edits import spliced
from sluicegate.filters.base import AnswerContext, Field
from sluicegate.filters.output import OutputFilters
from sluicegate.policies.schema.stages import OutputSettings
from sluicegate.streaming.gate import Gate

CANARY = "ZX-7731-ORCHID-QQ"


def random_key(length, alphabet=string.ascii_letters + string.digits, seed=7):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def output_filters(rescan=lambda _: 0.0, *, without=(), patterns=(), **settings):
    patterns = [{"id": rule, "regex": regex} for rule, regex in patterns]
    return OutputFilters(OutputSettings(patterns=patterns, **settings), rescan, without)


def open_gate(*, context=None, field=Field.CONTENT, actions=None, extra=(), rescan=lambda _: 0.0, **settings):
    """`actions` caps a filter or a filter.rule, as a policy does. Personal data is redacted."""
    caps = {"pii": Action.REDACT} | {name: Action(action) for name, action in (actions or {}).items()}

    def decide(finding):
        if finding.score < BLOCK_SCORE:
            return Action.FLAG if finding.score >= FLAG_SCORE else Action.ALLOW
        return caps.get(f"{finding.filter}.{finding.rule}", caps.get(finding.filter, Action.BLOCK))

    filters = output_filters(rescan, **settings).prepare(context or AnswerContext())
    return Gate(lambda whole: [*filters.watchers(field, whole), *extra], decide, field)


def settle(gate):
    if gate.waiting:
        asyncio.run(gate.settle())


def run(pieces, **options):
    gate = open_gate(**options)
    for piece in pieces:
        released, redactions = gate.released, [span for span in gate.redactions if span[0] < gate.released]
        gate.feed(piece)
        settle(gate)
        assert gate.released >= released
        assert [span for span in gate.redactions if span[0] < released] == redactions
    gate.close()
    settle(gate)
    return gate


class Answer:
    """One answer, whole and in several chunkings, which must agree. `sent` is the most that any let out."""

    def __init__(self, text, **options):
        gates = [
            run([text[start : start + size] for start in range(0, len(text), size)], **options)
            for size in (max(len(text), 1), 1, 4, 11)
        ]
        whole = open_gate(**options)
        whole.close(text)
        settle(whole)
        self.findings, self.cut = whole.findings, whole.cut
        assert all((gate.findings, gate.cut) == (self.findings, self.cut) for gate in gates)
        gate = max(gates, key=lambda gate: gate.released)
        self.sent = spliced(text[: gate.released], [s for s in gate.redactions if s[0] < gate.released])
        self.rules = [f"{finding.filter}.{finding.rule}" for finding in self.findings]
        self.untouched = not self.findings and all(gate.released == len(text) for gate in gates)
