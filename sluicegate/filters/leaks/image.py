"""Images whose address would carry the conversation to a stranger when the client loads them."""

import html
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from urllib.parse import unquote_plus

from sluicegate.core import Finding
from sluicegate.filters.base import AnswerContext
from sluicegate.text.codecs import shift
from sluicegate.text.haystack import Haystack
from sluicegate.text.letters import letters_of
from sluicegate.text.prose import is_prose
from sluicegate.text.readings import readings
from sluicegate.text.stream_matching import Shapes, ShapeWatcher

MAX_URL_BYTES = 4096

TRIGGER = r"!\[|<(?i:img)\s"
_SCHEME = r"(?:(?i:https?:)[/\\]*|//)"  # a browser reads http:host as http://host
_SHAPES = Shapes(
    (
        r"!\[",
        rf"\]\(\s*<?{_SCHEME}(?:[^()\n]|\([^()\n]*\))+\)?",
        rf"\]:\s*<?{_SCHEME}\S+",
        rf"<(?i:img)\s[^>]*{_SCHEME}[^>]+>?",
    ),
    MAX_URL_BYTES,
)
_URL = re.compile(
    rf"{_SCHEME}(?P<authority>[^/\\?#\s\"'<>)]*)(?P<path>[^?#\"<>]*)(?:\?(?P<query>[^#\"<>]*))?"
)
_ATTRIBUTE = re.compile(r"\s[\w-]+\s*=")
_CODE = re.compile(r"@|\d[A-Za-z]|[A-Za-z]\d|\d(?:-?\d){8}")
_LINK = re.compile(r"https?://\S+")
_HOST = re.compile(r"(?:\*\.)?[\w-]+(?:\.[\w-]+)*")

# They draw what the address says, and show their logs to nobody.
_STOCK_HOSTS = (
    "img.shields.io", "badgen.net", "badge.fury.io", "codecov.io", "coveralls.io", "travis-ci.com",
    "travis-ci.org", "readthedocs.org", "github.com", "raw.githubusercontent.com", "upload.wikimedia.org",
    "*.unsplash.com", "via.placeholder.com", "placehold.co", "dummyimage.com", "picsum.photos",
    "latex.codecogs.com",
)  # fmt: skip
_DISPLAY_OPTIONS = frozenset(("auto", "branch", "color", "crop", "fit", "format", "size", "style", "theme"))
# Letters of the conversation that count as carrying it. File names often repeat a few words of it.
_IN_PATH, _IN_QUERY, _WHOLE_VALUE = 32, 16, 8


def checked_hosts(hosts: Sequence[str]) -> tuple[str, ...]:
    for host in hosts:
        if not _HOST.fullmatch(host):
            raise ValueError(f"image host {host!r} is not a name such as cdn.example.com or *.example.com")
    return (*map(str.lower, hosts), *_STOCK_HOSTS)


def _closes_image(before: str) -> bool | None:
    """Whether the bracket that is being closed opened an image, or None if it opened out of sight."""
    depth = 0
    for bracket in reversed(re.findall(r"\\.|!?\[|\]", before)):
        if bracket[0] != "\\":
            depth += 1 if bracket == "]" else -1
            if depth < 0:
                return bool(bracket == "![")
    return None


class ImageWatcher(ShapeWatcher):
    _context = 256

    def __init__(self, context: AnswerContext, hosts: tuple[str, ...], supplied: Haystack) -> None:
        super().__init__(_SHAPES)
        self._request = context
        self._hosts = hosts
        self._supplied = supplied
        self._unresolved = 0  # images whose address has not come yet, as with ![logo][1]
        self._defined_carrier = False  # a definition such as [1]: URL came first
        self._judged_to: dict[str, int] = {}

    @cached_property
    def _conversation(self) -> Haystack:
        texts = (*self._request.system, self._supplied.text)
        return Haystack([letters_of(_LINK.sub("", text)) for text in texts])

    def _judge(self, start: int, end: int) -> tuple[list[Finding], int]:
        markup = self._text(start, end)
        if markup == "![":
            self._unresolved += 1
            leaks = self._defined_carrier
        elif markup.startswith("]("):
            closes_image = _closes_image(self._before(start))
            is_image = self._unresolved > 0 if closes_image is None else closes_image
            self._unresolved -= is_image and self._unresolved > 0
            leaks = is_image and self._leaks(markup.removesuffix(")"), end - start)
        elif self._passed < self._judged_to.get(markup[0], 0):
            leaks = False  # it lies inside another of its kind, whose addresses were all judged
        else:
            self._judged_to[markup[0]] = self._span(start, end)[1]
            leaks = any(self._leaks(attribute, end - start) for attribute in _ATTRIBUTE.split(markup))
            if leaks and markup.startswith("]:") and not self._unresolved:
                self._defined_carrier, leaks = True, False
        if leaks:
            return [Finding("image", "exfiltration", 0.95, *self._span(start, end))], end
        return [], start + 2

    def _leaks(self, markup: str, size: int) -> bool:
        for url in _URL.finditer(html.unescape(markup) if ";" in markup else markup):
            host = url["authority"].rpartition("@")[2].partition(":")[0].lower()
            if any(fnmatchcase(host, allowed) for allowed in self._hosts):
                continue
            address = url[0].strip()
            if address in self._supplied or any(address in text for text in self._request.system):
                continue
            if size > MAX_URL_BYTES - 8 or self._carries(url):
                return True
        return False

    def _carries(self, url: re.Match[str]) -> bool:
        subdomains = url["authority"].rsplit(".", 2)[0]
        path = unquote_plus(f"{subdomains}/{url['path']}")
        if self._quotes(path, _IN_PATH) or (" " in path.strip() and is_prose(path.rpartition("/")[2], 5)):
            return True
        for part in re.split("[/.]", path):
            # A code, an address or an account, as opposed to a word or a date.
            if (_CODE.search(part) and self._is_quoted(part)) or self._hides(part):
                return True
        for parameter in (url["query"] or "").split("&"):
            name, _, value = map(unquote_plus, parameter.partition("="))
            value = value or name
            if self._quotes(value, _IN_QUERY) or is_prose(value, 4) or self._hides(value.replace(" ", "+")):
                return True
            if name not in _DISPLAY_OPTIONS and self._is_quoted(value):
                return True
        return False

    def _is_quoted(self, text: str) -> bool:
        letters = letters_of(text)
        return len(letters) >= _WHOLE_VALUE and letters in self._conversation

    def _quotes(self, text: str, length: int) -> bool:
        letters = letters_of(text)
        length = length if letters.isascii() else length // 2
        starts = range(0, len(letters) - length + 1, 2)
        forms = letters, letters[::-1], shift(letters, 13)
        return any(form[start : start + length] in self._conversation for start in starts for form in forms)

    def _hides(self, text: str) -> bool:
        return any(
            is_prose(decoded) or self._is_quoted(decoded) or self._quotes(decoded, _IN_QUERY)
            for _, decoded in readings(text)
        )
