"""Recognises credentials by their format, from credentials.yaml."""

import re
import string
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from sluicegate.text.stream_matching import Longest, Shapes, or_beginning

FORMATS_FILE = Path(__file__).with_name("credentials.yaml")
LONGEST = 8192  # bytes
SHORTEST_LEAK = 8  # characters of a value that are a hit when a text ends with them

_START = r"(?:\b|_)"  # Markdown's emphasis starts a word too
_BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase
_BECH32 = "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L"
_BECH32_GENERATORS = (0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD, 0x2A1462B3)


def _crc32_base62(start: str) -> str:
    crc = zlib.crc32(start.rpartition("_")[2].encode())
    return "".join(_BASE62[crc // 62**place % 62] for place in reversed(range(6)))


def _crc32_hex(start: str) -> str:
    return zlib.crc32(start.removesuffix("_").encode()).to_bytes(4, "little").hex()


def _bech32(start: str) -> str:
    name, _, digits = start.rpartition("1")
    codes = name.lower().encode()
    remainder = 1
    for value in (
        *(c >> 5 for c in codes),
        0,
        *(c & 31 for c in codes),
        *map(_BECH32.find, digits),
        *bytes(6),
    ):
        top, remainder = remainder >> 25, (remainder & 0x1FFFFFF) << 5 ^ value
        for bit, generator in enumerate(_BECH32_GENERATORS):
            remainder ^= generator * (top >> bit & 1)
    return "".join(_BECH32[(remainder ^ 1) >> 5 * place & 31] for place in reversed(range(6)))


# Each checksum's length, and how it follows from all that comes before it.
CHECKSUMS: dict[str, tuple[int, Callable[[str], str]]] = {
    "crc32_base62": (6, _crc32_base62),
    "crc32_hex": (8, _crc32_hex),
    "bech32": (6, _bech32),
}


@dataclass(frozen=True)
class CredentialFormat:
    kind: str
    value: str
    catch: str
    near_miss: str
    prefix: str = ""
    suffix: str = ""
    checksum: str | None = None
    request_only: bool = False

    @property
    def regex(self) -> str:
        return f"(?:{self.prefix})(?:{self.value}){self.suffix}"

    @property
    def is_password(self) -> bool:
        """That of an address, which a person may have chosen."""
        return self.suffix == "@"

    @cached_property
    def whole(self) -> re.Pattern[str]:
        return re.compile(f"_?(?:{self.prefix})({self.value}){self.suffix}", re.ASCII)

    @cached_property
    def begun(self) -> re.Pattern[str]:
        value = or_beginning(self.value).replace(r"\z", r"\Z")
        return re.compile(rf"_?(?:{self.prefix})({value})\Z", re.ASCII)


def _format(kind: str, fields: dict[str, Any], terms: dict[str, str]) -> CredentialFormat:
    for part in fields.keys() & {"prefix", "value", "suffix"}:
        fields[part] = re.sub(r"<<(\w+)>>", lambda term: terms[term[1]], fields[part])
    return CredentialFormat(kind, **fields)


_FILE = yaml.load(FORMATS_FILE.read_bytes(), yaml.CSafeLoader)
SERVICES = _FILE["services"].split()  # whose names label a key, as in STRIPE=...
FORMATS = {kind: _format(kind, fields, _FILE["terms"]) for kind, fields in _FILE["formats"].items()}
_IN_ANSWERS = [own for own in FORMATS.values() if not own.request_only]


def _any_of(regexes: Iterable[str]) -> str:
    """Each at the start of a word, unless it starts with a dash."""
    dashed: list[str] = []
    worded: list[str] = []
    for regex in regexes:
        (dashed if regex.startswith("(?:-") else worded).append(regex)
    return "|".join([*dashed, f"{_START}(?:{'|'.join(worded)})"])


def _loose(regex: str, most: int) -> str:
    """With small counts, RE2 has far fewer states to build. The exact regexes have the last word."""
    return re.sub(r"\{(\d+),?\d*\}", lambda count: f"{{{min(int(count[1]), most)},}}", regex)


# Most values share one pattern here, which keeps RE2's states few when it matches a credential's beginning.
_SPACED = [own for own in _IN_ANSWERS if own.kind in ("private_key", "putty_private_key", "database_url")]
_PREFIXES = "|".join(own.prefix for own in _IN_ANSWERS if own not in _SPACED)
_STREAMED = [*(_loose(own.regex, 1) for own in _SPACED), rf"(?:{_loose(_PREFIXES, 1)})[\w.+/=-]+"]
SHAPES = Shapes(
    (start + regex for regex in _STREAMED for start in ([""] if regex.startswith("(?:-") else [r"\b", "_"])),
    LONGEST,
)
# Matches wherever an answer holds a credential, or ends in enough of one to be a leak.
TRIGGER = rf"(?:{_any_of(f'(?:{own.prefix})' for own in _IN_ANSWERS)})\S{{{SHORTEST_LEAK}}}"


class Credential(NamedTuple):
    kind: str
    text: str  # with its prefix and suffix
    value: str
    start: int = 0  # of the text, in what was searched

    @property
    def has_valid_checksum(self) -> bool:
        if not (name := FORMATS[self.kind].checksum):
            return False
        length, checksum = CHECKSUMS[name]
        return checksum(self.text.lstrip("_")[:-length]) == self.text[-length:]


def credential_at_start(text: str, *, may_be_cut_off: bool = False) -> Credential | None:
    """Of the formats that answers are searched for."""
    for own in _IN_ANSWERS:
        if match := own.whole.match(text):
            return Credential(own.kind, match[0], match[1])
    for own in _IN_ANSWERS if may_be_cut_off and len(text) > SHORTEST_LEAK else ():
        if (match := own.begun.match(text)) and len(match[1]) >= SHORTEST_LEAK:
            return Credential(own.kind, match[0], match[1])
    return None


_ANY_FORMAT = Longest([_any_of(_loose(own.regex, 6) for own in FORMATS.values())])


def credentials_in(text: str) -> Iterator[Credential]:
    """Of every format."""
    data, position, failed_end = text.encode("ascii", "replace"), 0, -1  # a byte for each character
    while (span := _ANY_FORMAT.search(data, position, len(data)))[0] >= 0:
        start, end = span
        matches = [(own, match) for own in FORMATS.values() if (match := own.whole.match(text, start, end))]
        if matches:
            own, match = max(matches, key=lambda pair: pair[1].end())
            yield Credential(own.kind, match[0], match[1], start)
            position = match.end()
        else:
            # One may lie inside. Looking for it once keeps the work linear.
            position, failed_end = end if end == failed_end else start + 1, end
