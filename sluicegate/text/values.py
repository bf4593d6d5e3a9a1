"""Finds the string values in JSON, YAML, a Python repr or a table, so that one can be edited in place."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import yaml

from sluicegate.text.view import View
from sluicegate.text.views.edits import Substitution, apply

MAX_NESTING = 3  # of data inside a string inside data
_MAX_YAML_BRACKETS = 5000  # the parser's time grows with the square of their depth
_STRUCTURED_SHARE = 0.6  # of a text, below which its brackets are only a snippet in prose

# Styles of quoting. Those of YAML differ from the others in how they fold lines.
DOUBLE, SINGLE, YAML_DOUBLE, YAML_SINGLE, YAML_BLOCK, YAML_PLAIN, YAML_FLOW, CELL, QUOTED_CELL = range(9)
_YAML_STYLES = {'"': YAML_DOUBLE, "'": YAML_SINGLE, "|": YAML_BLOCK, ">": YAML_BLOCK}

_JSON_START = re.compile(r'\s*+[\[{"]')
_OPENING = re.compile(r"""[\[{(](?:\s*+[\[{(]){0,8}+\s*+(?:["']|\w++[=(]|(?:-?[\d.]++|None|null)[,:])""")
# Careless tools leave quotes unescaped, so a quote ends a string only before a delimiter.
_TOKEN = re.compile(
    r"""(["'])((?:[^"'\\]++|\\.?|(?!\1(?:\s*+[,:\]})]|\s*+\Z))["'])*+)\1?|(?P<open>[\[{(])|[\]})]""",
    re.DOTALL,
)
_ESCAPE = r"\\u[dD][89abAB]\w\w\\u\w{4}|\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)"
_FOLD = r"\r?\n\s*+"
_ENCODED = {
    DOUBLE: re.compile(_ESCAPE),
    SINGLE: re.compile(_ESCAPE),
    YAML_DOUBLE: re.compile(rf"\\{_FOLD}|{_ESCAPE}|{_FOLD}"),
    YAML_SINGLE: re.compile(f"''|{_FOLD}"),
    YAML_PLAIN: re.compile(_FOLD),
    YAML_FLOW: re.compile(_FOLD),
    QUOTED_CELL: re.compile('""'),
}
_ESCAPED_SPACE = {"n": "\n", "r": "\r", "t": "\t", "N": "\n", "L": "\n", "P": "\n", "_": " "}
_YAML_START = re.compile(r"(?:\s*+#.*+)*+\s*+(?:---|- |[^\n:]{1,60}:\s)")
_YAML_LINES = re.compile(r"(?:---|- |[\w-]{1,60}:[ \n])[^\n]*\n")
_YAML_HEADER = re.compile(r"(?:[&!]\S*+\s*+)*+(?:[|>].*+)?")  # an anchor, a tag, a block's indicator
# What would end a YAML value that has no quotes.
_SIGNIFICANT = {
    YAML_PLAIN: re.compile(r"^[^\w(]|:(?: |$)| #"),
    YAML_FLOW: re.compile(r"^[^\w(]|[\[\]{}:#,]"),
}
_CELLS = [
    re.compile(rf'(?:"((?:[^"]++|"")*+)"|([^{mark}\r\n]*+))(?:{mark}|([\r\n]++|\Z))')
    for mark in ("\t", ",", ";")
]
_KEY = re.compile(r"[\w$@.-]{1,32}(?: [\w.-]{1,16}){0,2}")
_NOT_TEXT = re.compile(r"\s*+(?!\w*\d{9})(?:[\d.:+TZ -]{1,32}|[\w~]{1,24})\s*+")
_COLON = re.compile(r"""["']?\s*:""")
_SYNTAX = re.compile(
    r"""[\s\[\]{}(),:"'=-]++|[\w.]++(?=[=(])|\b(?:true|false|null|True|False|None)\b|[\d.e+]++"""
)
_COMMENT = re.compile(r"#(.+)")


class Value(NamedTuple):
    """A string without its escapes. Its view's spans are those of the text that it was found in."""

    view: View
    quoting: tuple[int, ...] = ()  # innermost first
    is_fixed: bool = False  # a short key, a number, a date or one word, which holds no sentence

    @property
    def is_cell(self) -> bool:
        return CELL in self.quoting or QUOTED_CELL in self.quoting


def part_of(view: View, start: int, end: int) -> View:
    return View(view.text[start:end], None, lambda first, last: view.origin(start + first, start + last))


def values_in(outer: Value) -> Iterator[Value]:
    """The innermost strings, in order. Text that has no structure is one value."""
    view, text = outer.view, outer.view.text
    found = _strings_in(text, len(outer.quoting))
    if not found:
        yield outer
        return
    for start, end, style in found:
        inner = part_of(view, start, end)
        if style is None:
            yield Value(inner, outer.quoting)
            continue
        if (pattern := _ENCODED.get(style)) and (
            escapes := list(map(_decoded, pattern.finditer(inner.text)))
        ):
            inner = apply(inner, escapes)
        is_key = _KEY.fullmatch(inner.text) and _COLON.match(text, end)
        is_fixed = bool(is_key or _NOT_TEXT.fullmatch(inner.text))
        yield from values_in(Value(inner, (style, *outer.quoting), is_fixed))


def escaped(text: str, quoting: tuple[int, ...]) -> str:
    """One line of text, as it is written inside such quotes."""
    for style in quoting:
        if style == YAML_SINGLE:
            text = text.replace("'", "''")
        elif style == QUOTED_CELL:
            text = text.replace('"', '""')
        elif style == CELL:
            text = re.sub('[\t,;"]', "", text)
        elif style in (DOUBLE, SINGLE, YAML_DOUBLE):
            quote = "'" if style == SINGLE else '"'
            text = text.replace("\\", "\\\\").replace(quote, "\\" + quote)
        elif style in _SIGNIFICANT and _SIGNIFICANT[style].search(text):
            text = "(" + re.sub(r"[\[\]{}:#,]", "", text) + ")"
    return text


def _decoded(match: re.Match[str]) -> Substitution:
    raw = match[0]
    if raw in ("''", '""'):
        text = raw[0]
    elif raw[0] != "\\":
        text = "\n" * (raw.count("\n") - 1) or " "
    elif raw[1] in "\r\n":
        text = ""
    elif len(raw) == 2:
        text = _ESCAPED_SPACE.get(raw[1], raw[1])
    else:
        text = "?"
        with suppress(UnicodeError):
            text = raw.encode().decode("unicode_escape").encode("utf-16", "surrogatepass").decode("utf-16")
    return Substitution(*match.span(), text, "")


_Found = list[tuple[int, int, int | None]]  # each string's span and quoting, which is None for loose text


def _strings_in(text: str, nesting: int) -> _Found:
    if nesting:
        return _bracketed(text) if nesting < MAX_NESTING else []
    # In YAML, a bracket and a quote may stand side by side by chance.
    first, second = (_yaml, _bracketed) if _YAML_LINES.match(text) else (_bracketed, _yaml)
    return first(text) or second(text) or next(filter(None, (_cells(text, own) for own in _CELLS)), [])


def _cells(text: str, pattern: re.Pattern[str]) -> _Found:
    """CSV and the like: a row of headings, and then rows of as many cells. Gives those that hold text."""
    found: _Found = []
    at = rows = columns = column = 0
    end = len(text.rstrip("\r\n"))
    while cell := pattern.match(text, at, end):
        group, style = (2, CELL) if cell[1] is None else (1, QUOTED_CELL)
        own, is_last, at, column = cell[group], cell[3] is not None, cell.end(), column + 1
        # Prose has a space after its commas. Only a first heading may be empty, as it is over an index.
        if (style == CELL and own[:1] == " ") or not (own or rows or column == 1):
            break
        if own and not _NOT_TEXT.fullmatch(own):
            found.append((*cell.span(group), style))
        if is_last:
            rows, columns = rows + 1, columns or column
            if column != columns or columns < 2 + (text[0] in "\t,;"):
                break
            if at == end:
                return found if rows > 1 else []
            column = 0
    return []


def _is_json(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return bool(_JSON_START.match(text) and json.loads(text))
    return False


def _bracketed(text: str) -> _Found:
    """JSON and reprs, even where they are cut short or have prose around them."""
    found: _Found = []
    done = loose = 0

    def add_loose(start: int, end: int) -> None:
        nonlocal loose
        if _SYNTAX.sub("", text[start:end]):
            found.append((start, end, None))
            loose += end - start

    opening = _JSON_START.match(text) if _is_json(text) else _OPENING.search(text)
    while opening:
        add_loose(done, opening.start())
        done, depth = opening.start(), 0
        for token in _TOKEN.finditer(text, done):
            add_loose(done, token.start())
            done = token.end()
            if token[1]:
                found.append((*token.span(2), DOUBLE if token[1] == '"' else SINGLE))
            elif not (depth := depth + (1 if token["open"] else -1)):
                break
        opening = _OPENING.search(text, done)
    if not done:
        return []
    add_loose(done, len(text))
    return found if loose < (1 - _STRUCTURED_SHARE) * len(text) else []


def _yaml(text: str) -> _Found:
    if not _YAML_START.match(text) or text.count("[") + text.count("{") > _MAX_YAML_BRACKETS:
        return []
    found: _Found = []
    flows: list[bool] = []
    done = 0
    try:
        for event in yaml.parse(text, yaml.CSafeLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                flows.append(bool(event.flow_style))
            elif isinstance(event, yaml.CollectionEndEvent):
                flows.pop()
            elif isinstance(event, yaml.ScalarEvent) and event.start_mark and event.end_mark:
                if not flows:
                    return []
                start, end = event.start_mark.index, event.end_mark.index
                if header := _YAML_HEADER.match(text, start, end):
                    start = header.end()
                found += [(*comment.span(1), None) for comment in _COMMENT.finditer(text, done, start)]
                style = _YAML_STYLES.get(event.style or "", YAML_FLOW if flows[-1] else YAML_PLAIN)
                quotes = style in (YAML_DOUBLE, YAML_SINGLE)
                found.append((start + quotes, end - quotes, style))
                done = end
    except yaml.YAMLError:
        return []
    return found + [(*comment.span(1), None) for comment in _COMMENT.finditer(text, done)]
