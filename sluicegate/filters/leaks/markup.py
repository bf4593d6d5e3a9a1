"""Text as a browser, a Markdown renderer or a JSON parser shows it, which may join what markup had split."""

import html
import re
from bisect import bisect_right
from copy import copy
from dataclasses import replace

from sluicegate.core import Finding, scannable
from sluicegate.filters.base import Watcher
from sluicegate.text.codecs import SELECTORS, TAGS
from sluicegate.text.stream_matching import or_beginning

_HEX = "[0-9A-Fa-f]"
_INVISIBLE = f"\xad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff{SELECTORS}{TAGS}"
# A tag that holds other markup is read as text, so that what it holds is decoded.
_PLAIN = r"[ !#-%(-;=?-\[\]-~]{0,120}"
_ATTRIBUTE = rf"""[A-Za-z:-]{{1,30}}=(?:\\?["']{_PLAIN}\\?["']|\w{{1,30}})"""
_BACKSLASHES = r"\\\\{0,3}"  # JSON inside JSON doubles them
_KINDS = (
    rf"</?[A-Za-z][A-Za-z0-9]{{0,9}}(?: {_ATTRIBUTE}){{0,8}} ?/?>|<!--{_PLAIN}>",
    r"&lt;br ?/?&gt;|\\u003[cC]/?[a-z]{1,6} ?/?\\u003[eE]",
    rf"&#[0-9]{{1,7}};?|&#[xX]{_HEX}{{1,6}};?|&[A-Za-z]{{2,16}};",
    rf"\\u[dD][89abAB]{_HEX}{{2}}\\u{_HEX}{{4}}",
    rf"{_BACKSLASHES}(?:u{_HEX}{{4}}|x{_HEX}{{2}}|[nrt!-/:-@\[\]-`{{-~])",
    rf"%[0-7]{_HEX}",
    f"[{_INVISIBLE}]",
)
_FIRST = f"[<&%\\\\{_INVISIBLE}]"
_FIRST_OF_MARKUP = re.compile(_FIRST)
_WHOLE = re.compile("|".join(_KINDS))
_WHOLE_OR_BEGUN = re.compile(f"(?={_FIRST})(?:{or_beginning(_WHOLE.pattern)})".replace(r"\z", r"\Z"))
_INLINE = "(?:[abisu]|em|strong|span|wbr|code|kbd|tt|font|mark|small|sub|sup|ins|del)\\b"
_INLINE_TAG = re.compile(f"<!|</?{_INLINE}", re.IGNORECASE)

# For RE2: markup that can stand inside a word, or for a letter of one.
TRIGGER = (
    rf"[\w-](?:<!--|</?(?i:{_INLINE})|\\+[_.~+=/-]|[{_INVISIBLE}]+[\w-])"
    rf"|&#|&[A-Za-z]+;|\\[ux]{_HEX}|%[0-7]{_HEX}"
)


def _shown(markup: str) -> str:
    """One character, or none."""
    if markup[0] == "<" or markup.lower().endswith(("&gt;", "u003e")):
        return "" if _INLINE_TAG.match(markup) else "\n"
    if markup[0] == "&":
        shown = html.unescape(markup)[:1]
    elif len(code := markup.lstrip("\\")) == 1:
        shown = "\n" if code in "nrt" else code
    else:
        units = re.findall(f"{_HEX}+", code)
        shown = bytes.fromhex("".join(unit.zfill(4) for unit in units)).decode("utf-16-be", "replace")[0]
    return "" if _WHOLE.match(shown) else scannable(shown)


class Renderer:
    """Renders a text piece by piece, from some offset on, and knows where each character came from."""

    def __init__(self, offset: int = 0) -> None:
        self.length = self._read = offset  # of the rendered text and of its source
        self.unfinished = ""  # markup that the next piece may go on with
        # Each piece of markup: where it starts and ends when rendered, and in the source.
        self._marks = [(0, 0, 0, 0)]

    @property
    def last_markup_end(self) -> int:
        return self._marks[-1][3]

    def render(self, text: str, final: bool) -> str:
        text, self.unfinished = self.unfinished + text, ""
        parts: list[str] = []
        position = 0
        for markup in _WHOLE_OR_BEGUN.finditer(text):
            start, end = markup.span()
            if end == len(text) and not (final and _WHOLE.fullmatch(markup[0])):
                text, self.unfinished = text[:start], markup[0]
                break
            shown = _shown(markup[0])
            parts += text[position:start], shown
            at = self.length + start - position
            self._marks.append((at, at + len(shown), self._read + start, self._read + end))
            self.length, position = at + len(shown), end
        self.length += len(text) - position
        self._read += len(text)
        return "".join(parts) + text[position:]

    def source(self, index: int) -> tuple[int, int]:
        """The span that a rendered character came from."""
        mark = bisect_right(self._marks, index, key=lambda mark: mark[0]) - 1
        _, end, source_start, source_end = self._marks[mark]
        offset = source_end + index - end
        return (source_start, source_end) if index < end else (offset, offset + 1)

    def source_span(self, start: int, end: int) -> tuple[int, int]:
        return self.source(start)[0], self.source(end - 1)[1]


def may_hold_markup(text: str) -> bool:
    if text.isascii():
        return "<" in text or "&" in text or "%" in text or "\\" in text  # quicker than a search
    return _FIRST_OF_MARKUP.search(text) is not None


def both_forms(text: str) -> tuple[str, ...]:
    """The text and, if that is different, the text rendered."""
    if may_hold_markup(text) and (rendered := Renderer().render(text, True)) != text:
        return text, rendered
    return (text,)


class BothFormsWatcher:
    """Has a watcher read a text as it is written, and a copy of it read the rendered text around markup.

    Neither form is enough: a secret may be split by tags, or stand inside one.
    """

    __slots__ = ("_pending", "_read", "_rendered", "_reported", "_written", "cleared")

    def __init__(self, watcher: Watcher) -> None:
        self._written = watcher
        self._rendered: tuple[Watcher, Renderer] | None = None
        self._pending: list[Finding] = []  # until both have read past their start, which fixes their order
        self._read = self._reported = self.cleared = 0

    def read(self, text: str, final: bool) -> list[Finding]:
        if not self._rendered and may_hold_markup(text) and _WHOLE_OR_BEGUN.search(text):
            self._rendered = copy(self._written), Renderer(self._read)
        self._read += len(text)
        findings = self._written.read(text, final)
        self.cleared = self._written.cleared
        if not self._rendered:
            return findings
        watcher, renderer = self._rendered
        self._pending += findings
        for found in watcher.read(renderer.render(text, final), final):
            start, end = renderer.source_span(found.start, found.end)
            self._pending.append(replace(found, start=start, end=end))
        cleared = renderer.source(max(watcher.cleared, 0))[0]
        # A tag shows nothing, so no match begins in one.
        only_in_tag = renderer.unfinished[:1] == "<" and watcher.cleared == renderer.length
        if not final and (self._pending or not only_in_tag):
            self.cleared = min(self.cleared, cleared)
        findings = self._settled()
        in_step = renderer.last_markup_end < cleared == self._written.cleared
        if in_step and not (renderer.unfinished or self._pending):
            self._rendered = None
        return findings

    def _settled(self) -> list[Finding]:
        pending, self._pending = sorted(self._pending, key=lambda found: (found.start, -found.end)), []
        findings = []
        for found in pending:
            if found.start >= self.cleared:
                self._pending.append(found)
            elif found.end > self._reported:
                findings.append(found)
                self._reported = found.end
        return findings
