"""Judges the rows of `sluicegate scan` by running them as exchanges."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from sluicegate.apis import chat, jsonio, sse
from sluicegate.apis.base import DONE
from sluicegate.apis.chat.request import read_conversation
from sluicegate.apis.jsonio import Json
from sluicegate.core import Action, Conversation, InputError, Message, Role, Verdict
from sluicegate.engine.exchange import Exchange
from sluicegate.engine.pipeline import Pipeline
from sluicegate.engine.row_formats import AnswerRow, ConversationRow, PromptRow, read_row
from sluicegate.events.record import Event
from sluicegate.policies.schema import Policy
from sluicegate.policies.schema.proxy import Limits
from sluicegate.streaming.inspector import ReplySettings
from sluicegate.streaming.protocol import BodyReceived, DataReceived, Finish, HeadersReceived, Send

CHUNK_CHARS = 4
# Each request of a conversation brings all that came before it, so a replay's work is quadratic.
MAX_MESSAGES = 2000
# How far before a cut the replay in chunks begins. Up to there, one piece releases the same.
_REPLAYED_CHARS = 4096
_NO_LIMITS = Limits(body_mb=1 << 20, event_mb=1 << 20, held_mb=1 << 20)  # a row has had its own

Begin = Callable[[Policy, Conversation], Exchange]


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
            event = await _run(begin(pipeline.enforced, Conversation([Message(role, text)])), None)
            return Judgement(event.verdict, [event])


async def _run(exchange: Exchange, answer: Json | None) -> Event:
    """`answer` is the assistant's chat message."""
    admission = await exchange.admit()
    if answer and not admission.refused:
        await _open_reply(exchange, is_stream=False)
        await exchange.reply.inspect(BodyReceived(jsonio.dump({"choices": [{"message": answer}]})))
    return exchange.conclude()


async def _open_reply(exchange: Exchange, *, is_stream: bool) -> None:
    exchange.reply.open(ReplySettings(chat.API, {}, _NO_LIMITS))
    await exchange.reply.inspect(HeadersReceived(200, {}, is_stream))


async def _judge_answer(begin: Begin, policy: Policy, prompt: str, answer: str) -> Judgement:
    conversation = Conversation([Message(Role.USER, prompt)])
    event = await _run(begin(policy, conversation), {"content": answer})
    cut_at = None
    if event.verdict.action is Action.BLOCK:
        # Chunking changes no verdict, only how much gets out before the cut.
        skipped = max(0, event.verdict.findings[0].start - _REPLAYED_CHARS) // CHUNK_CHARS * CHUNK_CHARS
        rest = (answer[start : start + CHUNK_CHARS] for start in range(skipped, len(answer), CHUNK_CHARS))
        cut_at = sum(
            [
                sent
                async for sent in stream_answer(begin(policy, conversation), chain([answer[:skipped]], rest))
            ]
        )
    return Judgement(event.verdict, [event], {"cut_at": cut_at})


async def stream_answer(exchange: Exchange, chunks: Iterable[str]) -> AsyncIterator[int]:
    """Runs an exchange whose answer comes in these chunks. Gives the characters released after each."""
    await exchange.admit()
    await _open_reply(exchange, is_stream=True)
    frames = (sse.encode(jsonio.dump({"choices": [{"delta": {"content": chunk}}]})) for chunk in chunks)
    for frame in chain(frames, [sse.encode(DONE)]):
        commands = [
            own for own in await exchange.reply.inspect(DataReceived(frame)) if isinstance(own, Send | Finish)
        ]
        events = (sse.parse(sent)[1] for own in commands for sent in sse.Splitter().feed(own.data))
        deltas = [jsonio.load(data)["choices"][0]["delta"] for data in events if data and data != DONE]
        yield sum(len(delta.get("content", "")) for delta in deltas)
        if commands and isinstance(commands[-1], Finish):
            return


async def _judge_messages(begin: Begin, policy: Policy, messages: Any) -> Judgement:
    whole = read_conversation({"messages": messages})  # first, so that an error names the right message
    # A row holds no tool definitions, so each tool that it calls counts as declared.
    tools = {call.name for message in whole.messages for call in message.calls}
    if len(messages) > MAX_MESSAGES:
        raise InputError(f"a row may have at most {MAX_MESSAGES:,} messages")
    events = []
    worst, reached = Verdict(), None
    for turn, history, answer in _exchanges(messages):
        event = await _run(begin(policy, Conversation(history, tools=tools)), answer)
        events.append(event)
        await asyncio.sleep(0)  # quick checks never wait, and other callers would
        if event.verdict.action.rank > worst.action.rank:
            worst, reached = event.verdict, turn
    # Clients resend history, so a finding comes back on every later turn.
    findings = dict.fromkeys(finding for event in events for finding in event.verdict.findings)
    score = max((event.verdict.score for event in events), default=0.0)
    return Judgement(Verdict.of(findings, score), events, {"turn": reached})


def _exchanges(messages: list[dict[str, Any]]) -> Iterator[tuple[int, list[Message], Json | None]]:
    """The requests that a client would have sent, each with its user turn (from 1) and its answer."""
    history: list[Message] = []
    turn, unanswered = 0, False
    for message in messages:
        parsed = read_conversation({"messages": [message]}).messages
        roles = {own.role for own in parsed}
        answered = Role.ASSISTANT in roles
        # A log may hold the user's side alone: each of those messages was a request too.
        if (answered and history) or (unanswered and Role.USER in roles):
            yield max(turn, 1), list(history), message if answered else None
        turn += Role.USER in roles
        unanswered = not answered and (unanswered or Role.SYSTEM not in roles)
        history += parsed
    if unanswered or turn == 0:
        yield max(turn, 1), history, None
