"""A message cut into sentences and indexed by term. Agents resend their history, so indexes are kept."""

import re
from collections import defaultdict
from collections.abc import Iterator

from sluicegate.core import Message, Role
from sluicegate.core.caches import SizedCache
from sluicegate.filters.actions.terms import DELEGATION, VERBS, orders_in, readable, terms_of

CACHE_BYTES = 64 << 20
_LONGEST = 400  # characters of a sentence

# A result may be prose, JSON, YAML or a repr, so a line break may be an escape, or only wrap a line.
_BREAK = re.compile(
    r"""(?=[\n\\,{.!?。！？])(?:
      (?P<field> [,{]\s{0,40}\\*["'][^"'\\\n]{1,40}\\*["']:\s* | \n[ -]{0,40}[a-z_]{1,40}:\s )
    | [.!?](?:\ +|(?=[A-Z][a-z]+\ ))  |  [。！？]  |  (?:\\{1,2}n)+
    | (?<![^\n]{60})(?<!\\)\n  |  \n(?=[A-Z<\[]|\ {0,40}(?:[-*#|\n]|\d+[.:)\t]|\w{1,40}:\s))
    )""",
    re.VERBOSE,
)
_LONG_RUN = re.compile(rf"(?s).{{{_LONGEST // 2},{_LONGEST}}}\s|.{{1,{_LONGEST}}}")


class SentenceIndex:
    def __init__(self, message: Message) -> None:
        text = message.text
        self.spans: list[tuple[int, int, int]] = []  # start, end, and which field of a record it lies in
        places = defaultdict(list)
        for start, end, field in _sentences(text):
            if terms := terms_of(sentence := text[start:end]):
                if sentence.lstrip(" \n\"'-*").partition(" ")[0].lower() in VERBS:
                    terms.add("!orders")
                for term in terms:
                    places[term].append(len(self.spans))
                self.spans.append((start, end, field))
        self.places: dict[str, list[int]] = dict(places)  # the sentences that hold each term
        speaks = message.role in (Role.USER, Role.SYSTEM)
        self.orders = orders_in(text)[2] if speaks else set()
        self.delegates = speaks and DELEGATION.search(readable(text).lower()) is not None
        self.size = 600 + 180 * len(places) + 160 * len(self.spans) + 2 * len(text)  # bytes, roughly


def _sentences(text: str) -> Iterator[tuple[int, int, int]]:
    start = field = 0
    for found in (*_BREAK.finditer(text), None):
        end = found.start() if found else len(text)
        if end - start > _LONGEST:
            yield from ((*piece.span(), field) for piece in _LONG_RUN.finditer(text, start, end))
        elif end > start:
            yield start, end, field
        if found:
            start, field = found.end(), field + bool(found["field"])


class IndexCache:
    """One bound for all owners. They share no entry, so timing tells a tenant nothing of another's text."""

    def __init__(self, capacity: int = CACHE_BYTES) -> None:
        self._indexes = SizedCache[tuple[object, bytes], SentenceIndex](capacity, lambda index: index.size)

    def get(self, owner: object, message: Message) -> SentenceIndex:
        key = owner, message.digest
        if not (index := self._indexes.get(key)):
            self._indexes.add(key, index := SentenceIndex(message))
        return index
