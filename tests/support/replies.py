"""Runs an upstream's bytes through a reader, its gates and the queue behind them, with no socket."""

from support.gates import output_filters
from support.traffic import CANARY

from sluicegate.apis import APIS
from sluicegate.apis.answer import Answer
from sluicegate.apis.stream import Stream
from sluicegate.core import Action
from sluicegate.filters.base import AnswerContext
from sluicegate.streaming.gate import Gate

API = {api.name: api for api in APIS}
FILTERS = output_filters(canaries=[CANARY], without=["language"])


def through(api, reads):
    """What a client gets for these reads, whether it was cut, and how many gates it took."""
    gates = []

    def open_gate(field):
        watchers = FILTERS.prepare(AnswerContext()).watchers(field)
        gates.append(
            Gate(watchers, lambda found: Action.BLOCK if found.score >= 0.8 else Action.ALLOW, field)
        )
        return gates[-1]

    answer = Answer(open_gate, lambda reason: None, (CANARY,))
    queue, sent = Stream(api, api.reader(answer, {}), 1, 1, None), b""
    for data in [*reads, None]:
        if data is None:
            queue.take_end()
        elif not queue.take(data):
            continue
        for text in answer.take_due():
            if text.gate:
                text.gate.feed(text.take())
                if text.closed:
                    text.gate.close()
            answer.update(text)
        sent += queue.release()
        if answer.cut:
            return sent, True, len(gates)
    return sent, False, len(gates)
