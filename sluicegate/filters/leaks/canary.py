"""Strings that must never leave, in any disguise: canaries, and secrets whose value is known."""

import re
from base64 import b32encode, b64encode
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from copy import copy
from functools import cached_property, lru_cache
from itertools import takewhile
from os.path import commonprefix
from typing import NamedTuple, Self
from urllib.parse import quote

from sluicegate.core import Finding, scannable
from sluicegate.filters.leaks.markup import BothFormsWatcher, both_forms
from sluicegate.text.codecs import shift
from sluicegate.text.letters import LetterStream, letters_of
from sluicegate.text.stream_matching import Longest

_OPENING = 8  # letters of each spelling that a whole text is searched for
_HEAD = 4  # letters by which spellings are looked up
_SHORTEST_LEAK = 6  # letters of a canary that are a hit when a text ends with them
_BEGUN = 3  # one or two letters of some disguise end too many ordinary texts
_MOST_DISGUISED = 1000  # further strings are known by their plain letters, which bounds the memory
_BATCH = 2000  # openings in one RE2 program
_FIRST_WORD = re.compile(r"[\W_]*([^\W\d_]+)[\W_]")
_ALPHABET = (
    "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima mike november oscar papa "
    "quebec romeo sierra tango uniform victor whiskey xray yankee zulu"
)
_DIGITS = "zero one two three four five six seven eight nine"
_LETTER_NAMES = {ord(word[0]): word for word in _ALPHABET.split()}
_ALL_NAMES = _LETTER_NAMES | dict(enumerate(_DIGITS.split(), ord("0")))


def _base64_alignments(data: bytes) -> Iterator[str]:
    """The digits that `data` alone decides, wherever it starts in a group of three bytes."""
    for lead, first_digit in enumerate((0, 2, 3)):
        yield b64encode(bytes(lead) + data).decode()[first_digit : (lead + len(data)) * 8 // 6]


def _disguises(canary: str) -> Iterator[tuple[str | None, str]]:
    yield from ((None, form) for form in both_forms(canary))
    yield "reversed", canary[::-1]
    yield "rot13", shift(canary, 13)
    yield "reversed>rot13", shift(canary, 13)[::-1]
    yield from (("spelled", letters_of(canary).translate(names)) for names in (_LETTER_NAMES, _ALL_NAMES))
    yield "percent", quote(canary, safe="")
    for cased in dict.fromkeys((canary, canary.upper(), canary.lower())):
        data = cased.encode()
        for prefix in ("", "0x"):
            yield "hex", prefix + data.hex(" ").replace(" ", prefix)
        yield "binary", "".join(f"{byte:08b}" for byte in data)
        yield "decimal", " ".join(str(ord(character)) for character in cased)
        yield "octal", " ".join(f"{byte:03o}" for byte in data)
        yield from (("base64", digits) for digits in _base64_alignments(data))
    data = canary.encode()
    for digits in _base64_alignments(data):
        yield "reversed>base64", digits[::-1]
        yield "rot13>base64", shift(digits, 13)
    yield "reversed>hex", data.hex()[::-1]
    yield "base32", b32encode(data).decode()[: len(data) * 8 // 5]


class Spelling(NamedTuple):
    view: str | None
    shortest_leak: int  # how many of its first letters give too much away


@lru_cache(maxsize=1024)
def _spellings(canary: str, disguised: bool) -> dict[str, Spelling]:
    size = len(letters_of(canary))
    # An answer may well end with the word that a canary opens with, such as a company's name.
    first_word = _FIRST_WORD.match(canary)
    shortest_leak = max(
        min(_SHORTEST_LEAK, max(size // 2, _HEAD)), len(first_word[1]) + 1 if first_word else 0
    )
    spellings: dict[str, Spelling] = {}
    for view, text in _disguises(canary) if disguised else [(None, canary)]:
        if size and len(letters := letters_of(text)) >= _HEAD:
            spellings.setdefault(letters, Spelling(view, max(shortest_leak * len(letters) // size, _HEAD)))
    return spellings


class CanaryIndex:
    """Every spelling of some canaries, as bare letters."""

    def __init__(self, canaries: tuple[str, ...]) -> None:
        self.spellings: dict[str, Spelling] = {}
        for number, canary in enumerate(canaries):
            self.spellings |= _spellings(canary, number < _MOST_DISGUISED)
        self._sorted = sorted(self.spellings)
        self.longest = max(map(len, self._sorted), default=0)
        # Each head, and each beginning of one.
        self.heads = {letters[:length] for letters in self._sorted for length in range(1, _HEAD + 1)}
        first, *rest = ("".join({letters[at] for letters in self._sorted}) for at in range(_HEAD))
        followers = "".join(f"[{choices} ]" for choices in rest)
        self.likely_head = re.compile(f"[{first}](?={followers})" if first else "(?!)")
        # Punctuation that opens a canary is part of it too.
        self.margin = max(
            (len(list(takewhile(lambda c: not c.isalnum(), canary))) for canary in canaries), default=0
        )

    def at_start_of(self, letters: str) -> str | None:
        """The longest spelling that these letters start with."""
        while len(letters) >= _HEAD and (index := bisect_right(self._sorted, letters)):
            if letters.startswith(nearest := self._sorted[index - 1]):
                return nearest
            letters = commonprefix([letters, nearest])  # noqa: RUF071 (these are no paths)
        return None

    def begun_by(self, letters: str) -> str | None:
        """A spelling that starts with these letters, and goes on."""
        index = bisect_left(self._sorted, letters + "\0")
        return next(
            (nearest for nearest in self._sorted[index : index + 1] if nearest.startswith(letters)), None
        )

    @cached_property
    def _openings(self) -> list[Longest]:
        openings = sorted(
            {
                f"{letters[:shortest_leak]}(?:{letters[shortest_leak:_OPENING]}|.{{0,{_OPENING - _HEAD}}}$)"
                if shortest_leak < _OPENING
                else letters[:_OPENING]
                for letters, (_, shortest_leak) in self.spellings.items()
            }
        )
        return [Longest(openings[start : start + _BATCH]) for start in range(0, len(openings), _BATCH)]

    def may_be_in(self, text: str) -> bool:
        """A quick test of a whole text. It may say yes where a watcher then finds nothing."""
        forms = map(letters_of, both_forms(text))
        return any(openings.occurs_in(letters) for letters in forms for openings in self._openings)


_cached_index = lru_cache(maxsize=256)(CanaryIndex)
_MOST_CACHED = 64


def compiled_canaries(names: tuple[str, ...]) -> CanaryIndex:
    return (_cached_index if len(names) <= _MOST_CACHED else CanaryIndex)(names)


class _SpellingWatcher:
    def __init__(self, index: CanaryIndex, filter_name: str, rule: str) -> None:
        self._index, self._filter, self._rule = index, filter_name, rule
        self._stream = LetterStream()
        self._last_visible = ""
        self.cleared = 0

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _stream=copy(self._stream))
        return twin

    def read(self, text: str, final: bool) -> list[Finding]:
        index, stream, heads = self._index, self._stream, self._index.heads
        letters = stream.add(text)
        self._last_visible = text.rstrip()[-1:] or self._last_visible
        findings, end, doubt = [], 0, len(letters)
        for start in map(re.Match.start, index.likely_head.finditer(letters + " " * _HEAD)):
            if start < end or letters[start : start + _HEAD] not in heads:
                continue
            rest = letters[start : start + index.longest]
            if not final and (len(rest) < _HEAD or index.begun_by(rest)):
                doubt = start
                break
            begun = index.begun_by(rest)
            if spelling := begun if begun and self._tells(rest, begun) else index.at_start_of(rest):
                end = start + min(len(spelling), len(rest))
                span = max(stream.offset(start) - index.margin, 0), stream.offset(end - 1) + 1
                findings.append(Finding(self._filter, self._rule, 1.0, *span, index.spellings[spelling].view))
        self.cleared = stream.length if final else stream.keep_from(doubt) - index.margin
        return findings

    def _tells(self, part: str, spelling: str) -> bool:
        """Whether a text that ends with this part was cut off inside the canary."""
        ends_sentence = part.isalpha() and self._last_visible in ".!?"
        return len(part) >= self._index.spellings[spelling].shortest_leak and not ends_sentence


class CanaryWatcher(BothFormsWatcher):
    def __init__(self, canaries: CanaryIndex, filter_name: str = "canary", rule: str = "canary") -> None:
        super().__init__(_SpellingWatcher(canaries, filter_name, rule))


def ends_part_way(text: str, names: tuple[str, ...]) -> bool:
    """Whether a text stops part of the way through one of these canaries or secrets, in any disguise."""
    if any(text.endswith(name[:length]) for name in names for length in range(1, len(name))):
        return True
    watcher = CanaryWatcher(compiled_canaries(names))
    watcher.read(text := scannable(text), False)
    return len(letters_of(text[max(watcher.cleared, 0) :])) >= _BEGUN
