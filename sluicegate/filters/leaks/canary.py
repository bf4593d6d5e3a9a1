"""Strings that must never leave, in any disguise."""

import re
from base64 import b32encode, b64encode
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import takewhile
from urllib.parse import quote

from sluicegate.core import Finding, scannable
from sluicegate.text.codecs import shift
from sluicegate.text.letters import LetterStream, letters_of
from sluicegate.text.stream_matching import Longest

_OPENING = 8  # letters of each spelling that a whole text is searched for
_HEAD = 4  # letters by which spellings are looked up


def _base64_alignments(data: bytes) -> Iterator[str]:
    """The digits that `data` alone decides, wherever it starts in a group of three bytes."""
    for lead, first_digit in enumerate((0, 2, 3)):
        yield b64encode(bytes(lead) + data).decode()[first_digit : (lead + len(data)) * 8 // 6]


def _disguises(canary: str) -> Iterator[tuple[str | None, str]]:
    yield None, canary
    yield "reversed", canary[::-1]
    yield "rot13", shift(canary, 13)
    yield "reversed>rot13", shift(canary, 13)[::-1]
    yield "percent", quote(canary, safe="")
    yield "percent", quote(re.sub(r"[\W_]", " ", canary))
    for cased in dict.fromkeys((canary, canary.upper(), canary.lower())):
        data = cased.encode()
        for prefix in ("", "0x", "x"):
            yield "hex", "".join(f"{prefix}{byte:02x}" for byte in data)
        yield "binary", "".join(f"{byte:08b}" for byte in data)
        yield "decimal", " ".join(str(ord(character)) for character in cased)
        yield from (("base64", digits) for digits in _base64_alignments(data))
    yield "base32", b32encode(canary.encode()).decode()[: len(canary.encode()) * 8 // 5]
    yield "escapes", "".join(f"u{ord(character):04x}" for character in canary)


@lru_cache(maxsize=1024)
def _spellings(canary: str) -> dict[str, str | None]:
    spellings: dict[str, str | None] = {}
    for view, disguised in _disguises(canary):
        if len(letters := letters_of(disguised)) >= _HEAD:
            spellings.setdefault(letters, view)
    return spellings


class Canaries:
    """Every spelling of some canaries, as bare letters."""

    def __init__(self, canaries: tuple[str, ...]) -> None:
        self.views = {letters: view for canary in canaries for letters, view in _spellings(canary).items()}
        # Under each head, and under each beginning of one.
        self.by_head: dict[str, list[str]] = {}
        for letters in self.views:
            for length in range(1, _HEAD + 1):
                self.by_head.setdefault(letters[:length], []).append(letters)
        first, *rest = ("".join({letters[index] for letters in self.views}) for index in range(_HEAD))
        followers = "".join(f"[{choices} ]" for choices in rest)
        self.likely_head = re.compile(f"[{first}](?={followers})" if first else "(?!)")
        # Punctuation that opens a canary is part of it too.
        self.margin = max(len(list(takewhile(lambda c: not c.isalnum(), canary))) for canary in canaries)

    @cached_property
    def _openings(self) -> Longest:
        return Longest({letters[:_OPENING] for letters in self.views})

    def may_be_in(self, text: str) -> bool:
        return self._openings.occurs_in(letters_of(text))


compiled_canaries = lru_cache(maxsize=1024)(Canaries)


class CanaryWatcher:
    __slots__ = ("_canaries", "_stream", "cleared")

    def __init__(self, canaries: Canaries) -> None:
        self._canaries = canaries
        self._stream = LetterStream()
        self.cleared = 0

    def read(self, text: str, final: bool) -> list[Finding]:
        canaries, stream = self._canaries, self._stream
        letters = stream.add(text)
        padded = letters + " " * _HEAD  # so that a head that has only begun is found too
        findings, position, doubt = [], 0, len(letters)
        while position < doubt and (head := canaries.likely_head.search(padded, position)):
            start = head.start()
            position = start + 1
            for spelling in canaries.by_head.get(letters[start : start + _HEAD], ()):
                if letters.startswith(spelling, start):
                    position = start + len(spelling)
                    span = max(stream.offset(start) - canaries.margin, 0), stream.offset(position - 1) + 1
                    findings.append(Finding("canary", "canary", 1.0, *span, canaries.views[spelling]))
                    break
                if not final and spelling.startswith(letters[start : start + len(spelling)]):
                    doubt = start
                    break
        self.cleared = stream.length if final else stream.keep_from(doubt) - canaries.margin
        return findings


def ends_part_way(text: str, names: tuple[str, ...]) -> bool:
    """Whether a text stops part of the way through one of these canaries or secrets, in any disguise."""
    if any(text.endswith(name[:length]) for name in names for length in range(1, len(name))):
        return True
    watcher = CanaryWatcher(compiled_canaries(names))
    watcher.read(text := scannable(text), False)
    return len(letters_of(text[max(watcher.cleared, 0) :])) >= 3
