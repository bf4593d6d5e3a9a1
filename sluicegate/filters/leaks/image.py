"""Images, and all else that a client loads without a click, whose address carries the conversation."""

import html
import re
from collections.abc import Iterator

from sluicegate.core import Finding
from sluicegate.filters.leaks.addresses import SCHEME, AddressCheck
from sluicegate.text.stream_matching import Shapes, ShapeWatcher

MAX_URL_BYTES = 4096
_EXFILTRATION_SCORE, _CHART_SCORE = 0.95, 0.55
_MOST_READINGS = 16  # of the average byte; markup nested more deeply is cut unread

_TAGS = (
    "img|image|feimage|use|video|audio|source|track|i?frame|embed|object|param|link|script|meta|input|base"
    "|set|animate|body|table|t[dhr]"
)
_LOADING = "src|srcset|imagesrcset|srcdoc|poster|background"
_LOADING_IN_TAG = "href|data|content|value|values|to|from"  # elsewhere these are links and variables

# In the syntax that RE2 and `re` share.
_QUOTED = r""""[^"]*"?|'[^']*'?"""
_VALUE = rf"""(?:{_QUOTED}|[^\s"'>][^\s>]*)"""
_OPENING = rf"\s*<?(?:{SCHEME}|[a-zA-Z:]{{0,6}}(?:&#?\w+;|\\[:/]))"  # of an address, perhaps escaped
_IN_BRACKETS = r"(?:[^()\n]|\\[()]|\((?:[^()\n]|\([^()\n]*\))*\))*"
_IN_TAG = rf"""(?:[^>=]|=\s*(?:"[^"]*"|'[^']*'|[^\s"'>]))*(?:=\s*{_VALUE})?"""
_IN_CALL = rf"""(?:"[^"]*"|'[^']*'|[^)"'])*(?:\)|{_QUOTED})?"""
# In Mermaid, D2, PlantUML, AsciiDoc, reStructuredText, BBCode and spreadsheet formulas.
_KEYS = r"""\b(?:img|icon)["']?\s*:|\bimage::|\[img\]|\b(?:image|import[a-z]+|webservice)\("""
_KINDS = {
    "image": r"!\[",
    "destination": rf"\]\({_OPENING}{_IN_BRACKETS}(?:\)|\(\S*)?",  # deeper brackets: up to a space
    "definition": rf"\]:{_OPENING}\S+",
    "tag": rf"<(?i:(?:svg:)?(?:{_TAGS}))[\s/]{_IN_TAG}>?",
    "attribute": rf"(?:\b(?i:{_LOADING}|href|data|content)=|\.src\s*=\s*){_VALUE}",
    "style": rf"(?i:\b(?:url|image-set)\({_IN_CALL}|@import\s*(?:{_QUOTED}))",
    "key": rf"(?i:{_KEYS})\s*{_VALUE}",
}
SHAPES = Shapes(_KINDS.values(), MAX_URL_BYTES)
_KIND = re.compile("|".join(f"(?P<{kind}>{regex})" for kind, regex in _KINDS.items()))
_ATTRIBUTE = re.compile(rf"(?<![\w-])([\w-]+)\s*=\s*({_VALUE})")
_IS_LOADING = re.compile(_LOADING)
_IS_LOADING_IN_TAG = re.compile(f"{_LOADING}|{_LOADING_IN_TAG}")
_UNLOADED_LINKS = frozenset(("canonical", "alternate", "author", "license", "me", "help"))
_CALLS_A_FUNCTION = re.compile(r"(?:(?:\bnew|\breturn|=) +|[.$]|->)\Z")  # as in `new URL(...)`
_CSS_ESCAPE = re.compile(r"\\([0-9a-fA-F]{1,5})\s?")
_TITLE = re.compile(r""">?(?:\s+(?:"[^"]*"|'[^']*'))?\s*\)?\Z""")
_IGNORED = re.compile(r"[\t\r\n]|\\(?=[:()])")  # by browsers, and by Markdown


def _closes_image(before: str) -> bool | None:
    """Whether the bracket that is being closed opened an image, or None if it opened out of sight."""
    depth = 0
    for bracket in reversed(re.findall(r"\\.|!?\[|\]", before)):
        if bracket[0] != "\\":
            depth += 1 if bracket == "]" else -1
            if depth < 0:
                return bool(bracket == "![")
    return None


def _loaded_by_tag(tag: str) -> list[str]:
    found = [(name.lower(), value.strip("\"'")) for name, value in _ATTRIBUTE.findall(tag)]
    first, name = dict(reversed(found)), tag[1:].lower()
    is_inert = (
        name.startswith("input")
        or (name.startswith("meta") and "http-equiv" not in first)
        or (name.startswith("link") and first.get("rel") in _UNLOADED_LINKS)
    )
    return [value for key, value in found if (_IS_LOADING if is_inert else _IS_LOADING_IN_TAG).fullmatch(key)]


class ImageWatcher(ShapeWatcher):
    _context = 256

    def __init__(self, addresses: AddressCheck) -> None:
        super().__init__(SHAPES)
        self._addresses = addresses
        self._unresolved = 0  # images whose address has not come yet, as with ![logo][1]
        self._defined: set[str | None] = set()  # rules broken by definitions that came first, as in [1]: URL
        self._saw_long_tag = False  # one too long to hold, so that any later attribute may be its own
        self._judged_to: dict[str, int] = {}
        self._judged_characters = 0

    def _judge(self, start: int, end: int) -> tuple[list[Finding], int]:
        markup, span = self._text(start, end), self._span(start, end)
        self._judged_characters += len(markup)
        if self._judged_characters > _MOST_READINGS * (span[1] + MAX_URL_BYTES):
            return [Finding("image", "exfiltration", _EXFILTRATION_SCORE, *span)], end
        kind = str(match.lastgroup) if (match := _KIND.match(markup)) else "key"
        is_cut_short = end - start > MAX_URL_BYTES - 8
        rules: set[str | None] = set()
        if kind == "image":
            self._unresolved += 1
            rules = self._defined
        # One that lies inside another of its kind was judged with it.
        elif span[1] > self._judged_to.get(kind, 0):
            self._saw_long_tag |= kind == "tag" and is_cut_short
            for value in self._loaded(kind, markup, start):
                self._judged_to[kind] = span[1]
                rules.add(self._addresses.broken_rule(_decoded(value), is_cut_short))
            if kind == "definition" and not self._unresolved:
                self._defined, rules = self._defined | rules, set()
        if "exfiltration" in rules:
            return [Finding("image", "exfiltration", _EXFILTRATION_SCORE, *span)], end
        return [Finding("image", "chart", _CHART_SCORE, *span)] if "chart" in rules else [], start + 2

    def _loaded(self, kind: str, markup: str, start: int) -> Iterator[str]:
        """The parts of the markup that a client would fetch."""
        if kind == "destination":
            closes_image = _closes_image(self._before(start))
            if self._unresolved > 0 if closes_image is None else closes_image:
                self._unresolved -= self._unresolved > 0
                yield _TITLE.sub("", markup)
        elif kind == "tag":
            yield from _loaded_by_tag(markup)
        elif kind == "attribute":
            if self._saw_long_tag or _IS_LOADING.match(markup.lower().lstrip(".")):
                yield markup.rstrip("\"'")
        elif kind == "style":
            if not _CALLS_A_FUNCTION.search(self._before(start)):
                yield _CSS_ESCAPE.sub(lambda code: html.unescape(f"&#x{code[1]};"), markup).rstrip("\"') ")
        else:
            yield markup.rstrip("\"'>,")


def _decoded(value: str) -> str:
    # Without a semicolon, `&copy=1` is a parameter. Twice, for the document inside a `srcdoc`.
    for _ in range(2):
        value = html.unescape(value) if ";" in value or "&#" in value else value
    return _IGNORED.sub("", value)
