"""Finds the values to mask in a request's messages, reading only those that it has not seen before."""

from array import array
from collections.abc import Collection, Hashable, Iterable, Mapping
from itertools import count

from sluicegate.core import Message, Role
from sluicegate.core.caches import SizedCache
from sluicegate.core.pausing import pause_point
from sluicegate.filters.masking.known import KnownValues
from sluicegate.filters.masking.recognisers import Found, Recognisers, unescaped

CACHE_BYTES = 24 << 20
_ENTRY_BYTES = 300
_TAGGER_WORK = 20  # tagging a character takes as long as scanning this many

_serials = count()
# It holds offsets and no text.
_cache: SizedCache[Hashable, bytes] = SizedCache(CACHE_BYTES, lambda packed: len(packed) + _ENTRY_BYTES)


class Masker:
    """One for each policy."""

    def __init__(self, kinds: Collection[str], patterns: Mapping[str, str], allowed: Collection[str]) -> None:
        self.recognisers = Recognisers(kinds, patterns, allowed)
        self._kinds = list(kinds)
        self._serial = next(_serials)

    def work_for(self, messages: Iterable[Message]) -> int:
        """In characters of an ordinary scan."""
        weight = _TAGGER_WORK if self.recognisers.tagger else 1
        return sum(
            len(own.text) * weight if _cache.get((self._serial, own.digest)) is None else len(own.text) // 16
            for own in messages
        )

    def find(self, message: Message, known: KnownValues) -> list[Found]:
        """What is found in a message joins `known`, and so is found in every later one.

        Earlier messages never change for it, which keeps providers' prompt caches working.
        """
        pause_point()
        text, key = message.text, (self._serial, message.digest)
        if (found := self._cached(key)) is None:
            found = self._kept(key, self.recognisers.find(text))
        for own in found:
            self.note(spelling := text[own.start : own.end], own.kind, known)
            if (value := value_of(spelling, message)) is not spelling:
                self.note(value, own.kind, known)
        if not known.digest:
            return found
        if (everything := self._cached((key, known.digest))) is None:
            more = set(known.find(text)).difference(found)
            everything = self.recognisers.settled(text, [*found, *more]) if more else found
            self._kept((key, known.digest), everything)
        return everything

    def note(self, value: str, kind: str, known: KnownValues) -> None:
        if kind in self._kinds and self._is_distinctive(value, kind):
            known.add(value, kind)

    def _is_distinctive(self, value: str, kind: str) -> bool:
        """Whether it would mean the same anywhere, as the name in "thanks, will" would not."""
        if kind == "name" and self.recognisers.tagger:
            return len(value) > 1 and not (value.islower() and self.recognisers.tagger.is_common_word(value))
        return len(value) > 3 and not (kind == "secret" and value.isalpha() and value.islower())

    def _cached(self, key: Hashable) -> list[Found] | None:
        if not (packed := _cache.get(key)):
            return None if packed is None else []
        numbers = array("q", packed)
        return list(map(Found, numbers[::3], numbers[1::3], [self._kinds[at] for at in numbers[2::3]]))

    def _kept(self, key: Hashable, found: list[Found]) -> list[Found]:
        numbers = [own for start, end, kind in found for own in (start, end, self._kinds.index(kind))]
        if len(packed := array("q", numbers).tobytes()) < CACHE_BYTES // 4:
            _cache.add(key, packed)
        return found


def value_of(spelling: str, message: Message) -> str:
    """In a tool's JSON, `Zo\\u00eb` is Zoë. Anywhere else, a value is what it is spelt as."""
    is_escaped = "\\" in spelling and message.role is Role.TOOL and message.text.startswith(("{", "["))
    return unescaped(spelling).text if is_escaped else spelling
