"""Judges the rows of `sluicegate scan` by running them as exchanges."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from sluicegate.apis import chat
from sluicegate.apis.answer import Answer
from sluicegate.apis.chat.request import read_conversation
from sluicegate.core import Action, Conversation, Field, InputError, Message, Role, Verdict
from sluicegate.engine.answer import recording_gate
from sluicegate.engine.exchange import Exchange
from sluicegate.engine.pipeline import Pipeline
from sluicegate.engine.row_formats import AnswerRow, ConversationRow, PromptRow, read_row
from sluicegate.events.record import Event
from sluicegate.policies.schema import Policy
from sluicegate.streaming.gate import Gate

CHUNK_CHARS = 4
# Each request of a conversation brings all that came before it, so a replay's work is quadratic.
MAX_MESSAGES = 2000
# How far before a cut the replay in chunks begins. Up to there, one piece releases the same.
_REPLAYED_CHARS = 4096

Begin = Callable[[Policy, Conversation], Exchange]
Answers = list[tuple[Field, str]]


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict
    events: list[Event]  # one for each exchange that the row stood for
    position: dict[str, int | None] = field(default_factory=dict)  # `cut_at` or `turn`, by the row's kind

    def as_dict(self) -> dict[str, Any]:
        return self.verdict.as_dict() | self.position


async def judge_row(begin: Begin, pipeline: Pipeline, row: Any) -> Judgement:
    match read_row(row):
        case ConversationRow(messages):
            return await _judge_messages(begin, pipeline.enforced, messages)
        case AnswerRow(prompt, response):
            return await _judge_answer(begin, pipeline.output_enforced, prompt, response)
        case PromptRow(text, role):
            event = await _run(begin(pipeline.enforced, Conversation([Message(role, text)])), [])
            return Judgement(event.verdict, [event])


async def _run(exchange: Exchange, answers: Answers) -> Event:
    admission = await exchange.admit()
    if exchange.watches_output and not admission.refused:
        for kind, text in answers:
            gate = exchange.gate(kind)
            await exchange.read(gate, text, final=True)
            if gate.cut:
                break
    return exchange.conclude()


async def _judge_answer(begin: Begin, policy: Policy, prompt: str, answer: str) -> Judgement:
    conversation = Conversation([Message(Role.USER, prompt)])
    event = await _run(begin(policy, conversation), [(Field.CONTENT, answer)])
    cut_at = None
    if event.verdict.action is Action.BLOCK:
        # Chunking changes no verdict, only how much gets out before the cut.
        exchange = begin(policy, conversation)
        await exchange.admit()
        skipped = max(0, event.verdict.findings[0].start - _REPLAYED_CHARS) // CHUNK_CHARS * CHUNK_CHARS
        cut_at = await _released_in_chunks(exchange, exchange.gate(Field.CONTENT), answer, skipped)
    return Judgement(event.verdict, [event], {"cut_at": cut_at})


async def _released_in_chunks(exchange: Exchange, gate: Gate, answer: str, skipped: int) -> int:
    await exchange.read(gate, answer[:skipped], final=False)
    for start in range(skipped, len(answer), CHUNK_CHARS):
        if gate.cut:
            break
        chunk = answer[start : start + CHUNK_CHARS]
        await exchange.read(gate, chunk, final=start + CHUNK_CHARS >= len(answer))
    return gate.released


async def _judge_messages(begin: Begin, policy: Policy, messages: Any) -> Judgement:
    read_conversation({"messages": messages})  # so that an error names the right message
    if len(messages) > MAX_MESSAGES:
        raise InputError(f"a row may have at most {MAX_MESSAGES:,} messages")
    events = []
    worst, reached = Verdict(), None
    for turn, history, answers in _exchanges(messages):
        event = await _run(begin(policy, Conversation(history)), answers)
        events.append(event)
        await asyncio.sleep(0)  # quick checks never wait, and other callers would
        if event.verdict.action.rank > worst.action.rank:
            worst, reached = event.verdict, turn
    # Clients resend history, so a finding comes back on every later turn.
    findings = dict.fromkeys(finding for event in events for finding in event.verdict.findings)
    score = max((event.verdict.score for event in events), default=0.0)
    return Judgement(Verdict.of(findings, score), events, {"turn": reached})


def _exchanges(messages: list[dict[str, Any]]) -> Iterator[tuple[int, list[Message], Answers]]:
    """The requests that a client would have sent, each with its user turn (from 1) and its answer."""
    history: list[Message] = []
    turn, unanswered = 0, False
    for message in messages:
        parsed = read_conversation({"messages": [message]}).messages
        roles = {own.role for own in parsed}
        answered = Role.ASSISTANT in roles
        # A log may hold the user's side alone: each of those messages was a request too.
        if (answered and history) or (unanswered and Role.USER in roles):
            yield max(turn, 1), list(history), _answers(message) if answered else []
        turn += Role.USER in roles
        unanswered = not answered and (unanswered or Role.SYSTEM not in roles)
        history += parsed
    if unanswered or turn == 0:
        yield max(turn, 1), history, []


def _answers(message: dict[str, Any]) -> Answers:
    """Every text of an assistant's message, as the proxy would have read it from the upstream."""
    answer = Answer(lambda _: recording_gate(), lambda _: None)
    reader = chat.API.reader(answer, {})
    reader.read_safely(reader.read_whole, {"choices": [{"message": message}]})
    answer.end_all()
    return [(text.field, text.take()) for text in answer.take_due() if text.gate]
