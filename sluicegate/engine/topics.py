"""Judges what the user has written against a tenant's topics, each text in the light of those before it."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from sluicegate.core import Action, Conversation, Finding, Role, Segment, TextKind
from sluicegate.core.caches import FairCache
from sluicegate.core.conversation import is_client_note
from sluicegate.engine.context import ExchangeContext
from sluicegate.filters.topics.matching import Topics, TopicScores
from sluicegate.filters.topics.settings import FILTER, OFF_TOPIC
from sluicegate.models.static_embedding import Gist
from sluicegate.policies.enforcement import Suspect, overlap

CACHE_ENTRIES = 10_000  # of under 2 KB
# In characters of the fast stage's work: what it costs to start on a text, and to read one character.
_TEXT_OVERHEAD, _CHARACTER_COST = 1000, 6
_TEXTS_AT_ONCE = 200  # before other requests get the event loop
_REPLY_CHARS = 4000  # from the end of the model's message, where it says what it wants to know


class TopicOutcome(NamedTuple):
    suspects: list[Suspect]
    score: float | None  # of what the user has just said, if anything


class _Said(NamedTuple):
    """One text of the user's, and where it stands."""

    segment: Segment
    reply: Segment | None  # the model's last words before it
    continues: bool  # the model may have spoken before it, even if this request does not show that


def reading_cost(characters: int) -> int:
    return _TEXT_OVERHEAD + _CHARACTER_COST * characters


class TopicReader:
    def __init__(self) -> None:
        self._cache: FairCache[tuple[int, bytes, int, int], TopicScores] = FairCache(CACHE_ENTRIES)

    async def judge(self, context: ExchangeContext, topics: Topics) -> TopicOutcome:
        conversation, threshold = context.conversation, context.policy.input.topics.threshold
        texts = list(_user_texts(conversation, context.policy.input.refusal_message))
        readings = await self._read(context, [own.segment for own in texts], topics.read)
        doubtful = [own for own in texts if readings[own.segment].outside_score() >= threshold]
        replies = await self._read(context, {own.reply for own in doubtful if own.reply}, topics.skim)

        just_said = conversation.just_said()
        suspects, newest = [], []
        earlier: Gist | None = None  # the user's last text that was let through
        for number, (segment, reply, continues) in enumerate(texts, 1):
            if not number % _TEXTS_AT_ONCE:
                await asyncio.sleep(0)
            reading, is_new = readings[segment], overlap([segment], just_said)
            outside = reading.outside_score()
            if outside >= threshold and (continues or earlier):
                before = replies[reply].gist if reply else None
                outside = min(outside, topics.unrelated_score(reading, before, earlier))
                if reply and reading.answers(replies[reply]):
                    outside = 0.0
            # An agent's notes beside the user's words are on any subject.
            if conversation.tools and not is_new and is_client_note(conversation.text_of(segment)):
                outside = 0.0
            hits = [
                found
                for found in _findings(context, segment, reading, outside)
                if found.action is not Action.ALLOW
            ]
            if hits:
                suspects.append(Suspect([segment], hits))
            else:
                earlier = reading.gist
            if is_new:
                newest.append(max(outside, reading.denied_score()))
        return TopicOutcome(suspects, max(newest, default=None))

    async def _read(
        self, context: ExchangeContext, segments: Iterable[Segment], read: Callable[[str], TopicScores]
    ) -> dict[Segment, TopicScores]:
        conversation, serial = context.conversation, context.pipeline.serial
        readings, new = {}, {}
        for segment in segments:
            key = serial, conversation.messages[segment.message].digest, segment.start, segment.end
            if reading := self._cache.get(key):
                readings[segment] = reading
            else:
                new[segment] = key
        cost = sum(reading_cost(own.end - own.start) for own in new)

        def work() -> list[TopicScores]:
            return [read(conversation.text_of(segment)) for segment in new]

        for (segment, key), reading in zip(new.items(), await context.workers.scan(cost, work), strict=True):
            self._cache.add(key, reading, owner=serial)
            readings[segment] = reading
        return readings


def _user_texts(conversation: Conversation, refusal: str | None) -> Iterator[_Said]:
    messages = conversation.messages
    answers = [message.text for message in messages if message.role is Role.ASSISTANT]
    # A client that drops old turns leaves a follow-up in the first place. It was answered, so it had passed.
    was_answered = bool(answers) and answers[0] != refusal
    newest, reply = conversation.newest_turn(), None
    continues = conversation.previous_response_id is not None
    for index, message in enumerate(messages):
        if message.role is Role.ASSISTANT:
            continues, end = True, len(message.text)
            if end and not message.calls:
                reply = Segment(index, max(end - _REPLY_CHARS, 0), end, TextKind.CONTENT)
        elif message.role is Role.USER:
            for segment in message.segments(index):
                if segment.kind is TextKind.CONTENT and segment.end > segment.start:
                    yield _Said(segment, reply, continues or (was_answered and index < newest))


def _findings(
    context: ExchangeContext, segment: Segment, reading: TopicScores, outside: float
) -> Iterator[Finding]:
    scores: list[tuple[str, float, str | None]] = [(own.name, own.score, None) for own in reading.denied]
    if reading.allowed:
        scores.append((OFF_TOPIC, outside, reading.allowed.name))
    for rule, score, nearest in scores:
        found = Finding(
            FILTER, rule, score, segment.start, segment.end, category=nearest, index=segment.message
        )
        yield replace(found, action=context.pipeline.input.action(found))
