"""What stands for each masked value, and the way back."""

import json
import re
from base64 import b32encode
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

from sluicegate.text.stream_matching import or_beginning

# 38 bits. With a digit first, no word is taken for one.
_TAG = "[2-9][A-Z2-7]{7}"
_TAG_LENGTH = 8
AS_SENT = re.compile(rf"(\[[A-Z][A-Z0-9_]{{0,31}}_{_TAG}\])")
_ANY_TAG = re.compile(_TAG.encode(), re.IGNORECASE)


class Reach(IntEnum):
    """Where a value is put back."""

    NOWHERE = 0
    CALLS = 1
    ANYWHERE = 2


class MaskedValue(NamedTuple):
    kind: str
    value: str
    reach: Reach


class _Spellings(NamedTuple):
    """The ways in which models write the stand-ins of some kinds."""

    whole: re.Pattern[str]
    begun: re.Pattern[str]
    longest: int


@lru_cache(maxsize=256)
def _spellings(kinds: frozenset[str]) -> _Spellings:
    gap = r"(?:\\?\\?_|[ -])"  # Markdown escapes an underscore, and JSON escapes that again
    labels = "(?:{})".format("|".join(kind.replace("_", gap) for kind in sorted(kinds)))
    begun = or_beginning(rf"\[?{labels}{gap}{_TAG}").replace(r"\z", r"\Z")
    flags = re.IGNORECASE | re.ASCII
    return _Spellings(
        re.compile(rf"(\[)?{labels}{gap}(?P<tag>{_TAG})(?(1)\])", flags),
        re.compile(rf"(?:{begun})\Z", flags),
        max(len(kind) + 2 * kind.count("_") for kind in kinds) + _TAG_LENGTH + 5,
    )


class StandIns:
    """Those of one exchange. No other stand-in is ever restored in it."""

    def __init__(self, key: bytes) -> None:
        self.by_tag: dict[str, MaskedValue] = {}
        self._key = key
        self._tags: dict[str, str] = {}  # by value
        self._kinds: frozenset[str] = frozenset()

    def add(self, masked: MaskedValue, tag: str | None = None) -> str:
        """Returns the stand-in. A value keeps the kind that it first had."""
        if known := self._tags.get(masked.value):
            tag, earlier = known, self.by_tag[known]
            masked = earlier._replace(reach=masked.reach) if masked.reach > earlier.reach else earlier
        elif tag is None:
            tag = next(own for own in self._tags_for(masked.value) if own not in self.by_tag)
        self._tags[masked.value], self.by_tag[tag] = tag, masked
        if masked.kind not in self._kinds:
            self._kinds |= {masked.kind}
        return f"[{masked.kind.upper()}_{tag}]"

    def may_be_in(self, data: bytes) -> bool:
        return bool(self.by_tag and _ANY_TAG.search(data))

    def values_in(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The span of each stand-in, and its value."""
        for match in _spellings(self._kinds).whole.finditer(text) if self.by_tag else ():
            if masked := self.by_tag.get(match["tag"].upper()):
                yield *match.span(), masked.value

    def restore(self, text: str, as_json: bool = False, in_call: bool | None = None) -> str:
        """With `as_json`, values are escaped, and the text counts as a call's unless `in_call` says not."""
        needed = Reach.CALLS if (as_json if in_call is None else in_call) else Reach.ANYWHERE

        def value(match: re.Match[str]) -> str:
            masked = self.by_tag.get(match["tag"].upper())
            if masked is None or masked.reach < needed:
                return match[0]
            return json.dumps(masked.value, ensure_ascii=False)[1:-1] if as_json else masked.value

        return _spellings(self._kinds).whole.sub(value, text) if self.by_tag else text

    def restore_arguments(self, value: Any) -> Any:
        """A copy of a call's parsed arguments."""
        if isinstance(value, dict):
            return {self.restore_arguments(key): self.restore_arguments(own) for key, own in value.items()}
        if isinstance(value, list):
            return list(map(self.restore_arguments, value))
        return self.restore(value, in_call=True) if isinstance(value, str) else value

    def unfinished(self, text: str) -> int:
        """How many of the last characters more text could make into a stand-in, or a longer one."""
        if not self.by_tag:
            return 0
        whole, begun, longest = _spellings(self._kinds)
        first = max(len(text) - longest, 0)
        for match in whole.finditer(text, max(first - longest, 0)):
            awaits_bracket = (
                match.end() == len(text) and text.endswith("[", 0, match.start()) and not match[1]
            )
            first = match.start() - 1 if awaits_bracket else max(first, match.end())
        found = begun.search(text, first)
        return len(found[0]) if found else 0

    def _tags_for(self, value: str) -> Iterator[str]:
        """The first, unless another value of the same exchange has it."""
        digest = value.encode()
        while True:
            digest = blake2b(digest, key=self._key, digest_size=10).digest()
            yield f"{2 + digest[-1] % 8}{b32encode(digest[:5]).decode()[: _TAG_LENGTH - 1]}"
