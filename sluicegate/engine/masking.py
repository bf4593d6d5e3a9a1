"""The masking of one exchange: which values its request holds, and what stands for each."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from sluicegate.core import Conversation, Edit, Finding, Message, Role, Segment, TextKind, scannable
from sluicegate.core.edits import spliced, starred
from sluicegate.engine.workers import Workers
from sluicegate.filters.base import AnswerContext
from sluicegate.filters.masking.known import KnownValues
from sluicegate.filters.masking.masker import Masker, value_of
from sluicegate.filters.masking.recognisers import Found
from sluicegate.filters.masking.stand_ins import MaskedValue, Reach, StandIns
from sluicegate.policies.decision import Decider
from sluicegate.policies.masking import MaskDecider
from sluicegate.policies.modes import Stages
from sluicegate.policies.schema import Policy
from sluicegate.sessions.stores import CLAIM_SECONDS
from sluicegate.sessions.vault import Vault, given_key

_MOST_HANDLES = 8
_WORK_PER_VALUE = 20  # in characters of a scan


def masker_for(policy: Policy) -> Masker | None:
    """Raises PolicyError or ModelError."""
    settings = policy.input
    if not settings.masked_kinds:
        return None
    given_key()  # so that a bad one is reported at once
    # A canary behind a stand-in would get past the filter that watches for it.
    allowed = (*settings.mask_allow, *policy.output.canaries)
    return Masker(settings.masked_kinds, settings.mask_patterns, allowed)


class ExchangeMasking:
    """Set `side_texts` and `handles`, then call `find`."""

    def __init__(
        self, policy: Policy, masker: Masker, output: Decider, vault: Vault, workers: Workers
    ) -> None:
        self.is_enforced = "input" in Stages.of(policy).enforcing
        self.side_texts: Sequence[str] = ()  # of the request, but in none of its messages
        self.handles: Sequence[str] = ()  # of the history that the upstream keeps for this request
        self.stand_ins = StandIns(b"")
        self.masks: list[Edit] = []
        self.refusals: list[Finding] = []
        self._policy, self._masker, self._vault, self._workers = policy, masker, vault, workers
        self._decider = MaskDecider(policy, output)
        self._recalled: dict[str, MaskedValue] = {}
        self._spellings: dict[str, tuple[str, str]] = {}  # of this request's values: the kind and stand-in
        self._hidden: dict[str, str] = {}  # the masked form of each message's text

    @property
    def restores(self) -> bool:
        return self.is_enforced and bool(self.stand_ins.by_tag)

    @property
    def counts(self) -> dict[str, int]:
        """Distinct values, by kind."""
        return dict(Counter(kind for kind, _ in set(self._spellings.values())))

    async def recall(self, handle: str) -> None:
        self._recalled |= await self._vault.recall(self._policy.name, handle)

    async def remember(self, handle: str, seconds: float = CLAIM_SECONDS) -> None:
        if self.restores:
            await self._vault.remember(self._policy.name, handle, self.stand_ins.by_tag, seconds)

    async def find(self, conversation: Conversation) -> None:
        """Raises DetectorError."""
        for handle in self.handles[-_MOST_HANDLES:] if self.is_enforced else ():
            await self.recall(handle)
        key = await self._vault.key_of(self._policy.name)
        work = self._masker.work_for(conversation.messages) + sum(map(len, self.side_texts))
        await self._workers.scan(
            work + _WORK_PER_VALUE * len(self._recalled), partial(self._find, conversation, key)
        )

    def hide(self, text: str) -> str:
        """Any text that comes from the request, as the provider would get it."""
        if (hidden := self._hidden.get(text)) is not None:
            return hidden
        recognisers, readable = self._masker.recognisers, scannable(text)
        found = [*recognisers.find(readable, tagging=False), *self._every_value.find(readable)]
        # Whose text it is is not known here, so it lets no value reach further than it did.
        edits = [
            (start, end, self._stand_in(readable[start:end], kind, Role.SYSTEM))
            for start, end, kind in recognisers.settled(readable, found)
        ]
        return spliced(text, edits)

    def as_the_model_saw(self, context: AnswerContext) -> AnswerContext:
        """The output stage judges an answer that has stand-ins, so it compares it with a request that has."""
        system, supplied = (
            [self._hidden.get(text, text) for text in texts] for texts in (context.system, context.supplied)
        )
        return replace(context, prompt=self.hide(context.prompt), system=system, supplied=supplied)

    def with_earlier_turns(self, context: AnswerContext) -> AnswerContext:
        """What users and tools wrote in turns that the upstream keeps is theirs to get back."""
        recalled = [own.value for own in self._recalled.values() if own.reach is not Reach.NOWHERE]
        return replace(context, supplied=[*recalled, *context.supplied])

    def starring(self, mask: Callable[[str], str]) -> Callable[[str], str]:
        """The store's `mask`, which then hides these values too."""

        def with_values(text: str) -> str:
            readable = scannable(text)
            # An answer may hold a value that the request did not.
            found = self._masker.recognisers.find(readable, tagging=text not in self._hidden)
            return starred(mask(text), [own[:2] for own in (*found, *self._every_value.find(readable))])

        return with_values

    @cached_property
    def _every_value(self) -> KnownValues:
        known = KnownValues()
        for spelling, (kind, _) in self._spellings.items():
            known.add(spelling, kind)
        for masked in self.stand_ins.by_tag.values():
            known.add(masked.value, masked.kind)
        return known

    def _find(self, conversation: Conversation, key: bytes) -> None:
        self.stand_ins, known = StandIns(key), KnownValues()
        for tag, masked in self._recalled.items():
            self.stand_ins.add(masked, tag)
            self._masker.note(masked.value, masked.kind, known)
        values: list[tuple[str, Segment]] = []
        for index, message in enumerate(conversation.messages):
            text, edits = message.text, []
            for start, end, kind in _within_segments(self._masker.find(message, known), message):
                stand_in = self._stand_in(text[start:end], kind, message.role, message)
                edits.append(Edit(index, start, end, stand_in))
                values.append((kind, Segment(index, start, end, TextKind.CONTENT)))
            self.masks += edits
            self._hidden[text] = spliced(text, [edit[1:] for edit in edits]) if edits else text
        self.refusals = self._decider.refusals(conversation, values)
        for text in self.side_texts:
            self._hidden[text] = self.hide(text)

    def _stand_in(self, spelling: str, kind: str, role: Role, message: Message | None = None) -> str:
        value = value_of(spelling, message) if message else spelling
        stand_in = self.stand_ins.add(MaskedValue(kind, value, self._decider.reach(kind, role)))
        self._spellings.setdefault(spelling, (kind, stand_in))
        return stand_in


def _within_segments(found: list[Found], message: Message) -> Iterator[Found]:
    """A message joins several strings of the request, and a value cannot span two."""
    segments = message.segments(0) if found else []
    ends = [segment.end for segment in segments]
    for start, end, kind in found:
        for at in range(bisect_right(ends, start), len(segments)):
            if segments[at].start >= end:
                break
            yield Found(max(start, segments[at].start), min(end, segments[at].end), kind)
