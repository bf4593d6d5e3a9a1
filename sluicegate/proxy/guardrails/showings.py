"""Judges what a gateway shows of an answer, which may be all of it or only a stream so far.

The first showing is judged as a whole answer, and all of it is held in case it is not. Later ones prove it
a stream. Tool calls are shown only at the end, with the whole answer.
"""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from functools import partial

from sluicegate.apis import chat
from sluicegate.apis.jsonio import Json
from sluicegate.apis.reply import Ending
from sluicegate.engine import Exchange
from sluicegate.engine.growing_answer import GrowingAnswer, ShownText
from sluicegate.engine.partial_exchanges import ReplyExchange
from sluicegate.filters.masking.stand_ins import StandIns
from sluicegate.proxy.delivery import Delivery
from sluicegate.proxy.guardrails.checking import GuardrailCall
from sluicegate.proxy.guardrails.kept import CheckedShowing, KeptRequest
from sluicegate.streaming.inspector import ReplySettings

_OPENING = 200  # characters; in a text this short, a hit may only mean that the text is unfinished
_WORK_PER_CHARACTER = 8  # restoring, against parsing


async def read_showing(
    guardrail: GuardrailCall, kept: KeptRequest, texts: list[str], calls: list[Json], *, sends_rewrites: bool
) -> CheckedShowing | None:
    """None if it must be stopped. `sends_rewrites` says that the gateway does so for streams too."""
    if texts == kept.texts and not calls:
        return kept.checked._replace(calls=[])
    if kept.texts and not calls:
        checked = await _read_stream(guardrail, kept, texts)
    else:
        checked = await _read_whole(guardrail, kept, texts, calls)
        if checked is None and sends_rewrites and not calls:
            # It need not be stopped for what is wrong only if it ends here.
            checked = await _read_stream(guardrail, kept, texts)
    assert kept.exchange
    if checked is None:
        kept.exchange.finish()
        return None
    kept.texts, kept.checked = texts, checked
    if calls or (not kept.stream and _is_news(kept.exchange, texts)):
        guardrail.kept.record(kept)
    return checked


async def _read_whole(
    guardrail: GuardrailCall, kept: KeptRequest, texts: list[str], calls: list[Json]
) -> CheckedShowing | None:
    messages: list[Json] = [{"content": text} for text in texts]
    messages += [{"tool_calls": calls}] if calls else []
    choices = [{"index": index, "message": message} for index, message in enumerate(messages)]
    async with _delivery(guardrail, kept, anew=True) as delivery:
        rewritten = await guardrail.check_answer(delivery, {}, {"choices": choices})
    reply = delivery.exchange.reply
    if reply.inspector and reply.inspector.withheld_something:
        return None
    messages = [choice["message"] for choice in rewritten["choices"]] if rewritten else messages
    texts = [message["content"] for message in messages[: len(texts)]]
    held = list(map(len, texts)) if reply.enforces or _stand_ins(delivery.exchange) else []
    return CheckedShowing(texts, held, messages[-1]["tool_calls"] if calls else [])


async def _read_stream(
    guardrail: GuardrailCall, kept: KeptRequest, texts: list[str]
) -> CheckedShowing | None:
    goes_on = bool(kept.stream and kept.stream.is_continued_by(texts))
    async with _delivery(guardrail, kept, anew=not goes_on) as delivery:
        exchange = delivery.exchange
        kept.stream = kept.stream or GrowingAnswer(
            exchange.reply,
            ReplySettings(
                chat.API,
                {},
                exchange.context.policy.limits,
                holds=exchange.reply.enforces,
                enforces_output="output" in exchange.context.stages.enforcing,
                ending=Ending(guardrail.reason_for_cut(), filtered=False),
            ),
        )
        shown = await kept.stream.read(texts)
    if shown is None:
        return None
    if stand_ins := _stand_ins(exchange):
        size = sum(map(len, texts)) * _WORK_PER_CHARACTER
        shown = await guardrail.call.compute(size, partial(_restored, shown, stand_ins))
    return CheckedShowing([own.released + own.held for own in shown], [len(own.held) for own in shown], [])


def _stand_ins(exchange: Exchange) -> StandIns | None:
    masking = exchange.context.masking
    return masking.stand_ins if masking and masking.restores else None


def _restored(shown: list[ShownText], stand_ins: StandIns) -> list[ShownText]:
    """What may be the start of a stand-in is held too."""
    restored = []
    for released, held in shown:
        settled = len(released) - stand_ins.unfinished(released)
        rest = released[settled:] + held
        restored.append(ShownText(stand_ins.restore(released[:settled]), stand_ins.restore(rest)))
    return restored


@asynccontextmanager
async def _delivery(guardrail: GuardrailCall, kept: KeptRequest, anew: bool) -> AsyncIterator[Delivery]:
    """Its exchange stays open afterwards, unless something fails."""
    call = guardrail.call
    if anew or not kept.exchange:
        # An earlier open exchange is dropped with no event, since the new one reads the same text again.
        kept.exchange, kept.stream = call.begin(kept.conversation, kind=ReplyExchange), None
    call.exchange = kept.exchange
    with ExitStack() as finishing:
        delivery = finishing.enter_context(Delivery(call, kept.exchange, {}))
        if anew:
            await guardrail.readmit(delivery, kept, kept.stand_ins_name)
        yield delivery
        finishing.pop_all()


def _is_news(exchange: Exchange, texts: list[str]) -> bool:
    """Whether to record it without waiting for more, so that session rules know before the next request."""
    if exchange.has_hit:
        return sum(map(len, texts)) > _OPENING
    return bool(exchange.reply.output and exchange.reply.output.is_refusal())
