"""Finds values by the label before them, such as `password:` or `X_API_KEY=`."""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple

from sluicegate.core.patterns import compile_pattern
from sluicegate.filters.leaks.credentials import SERVICES
from sluicegate.filters.leaks.randomness import looks_random, looks_typed

_PASSWORD = (
    "pass(?:word|wort|wd|phrase|code)?|pwd?|kennwort|mot de passe|contraseña|senha|пароль|密码|パスワード"
)
_KEY = r"secret|token|credentials?|(?:api|access|private|licen[cs]e)[ _-]?key|bearer|ключ|токен|密钥"
_SERVICES = "|".join(SERVICES)
_QUOTES = r"[\"'`*“”«»]"
_VALUE = r"[^\s\"'`<>,;|\\“”«»\x{3000}-\x{9fff}\x{ff00}-\x{ffef}]"
_QUALIFIER = r"(?:[_.-][\w.-]{1,24}| \([^)\n]{1,30}\)| (?:for|of|to)(?: [\w.'-]+){1,5})?"
_SIGN = rf"{_QUOTES}*[ \t]*(?:[:=]+>?|[：是>|]| is:? | [-–—] | ist | es | est | value=)"
_LABELLED = compile_pattern(
    rf"(?:({_PASSWORD})|({_KEY})|key|auth(?:orization)?|{_SERVICES}){_QUALIFIER}"
    rf"(?:{_SIGN}(?:\s|{_QUOTES})*(?:(?:bearer|basic|token) )?({_VALUE}{{6,}})"
    rf"| {_QUOTES}*({_VALUE}*\d{_VALUE}*))"
    rf"|(?: (?:-u|--user) {_QUOTES}?[^\s:]+:|\b(?:mysql|mariadb)[\w-]*(?: \S+){{0,8}}? (?-i:-p){_QUOTES}?)"
    rf"({_VALUE}{{6,}})"
)
# A password may hold the very characters that end other values.
_PASSWORD_LABEL = compile_pattern(rf"(?:{_PASSWORD}){_QUALIFIER}{_SIGN}(?:\*\*)?[ \t]*")
_QUOTED = re.compile(r"""(["'`])(?P<value>(?:\\[!-~]|[ -\[\]-~]){6,128}?)\1(?=[\s,;.)\]}]|\Z)""")
_BARE = re.compile(r"(?P<value>[!-~]{8,128}?)[,;.]?(?=\s|\\n|[;,&][A-Za-z_ ]{3,24}=|\Z)")
_GROUPED = re.compile(r"""["'`]?(?P<value>(?:[a-z]{4} ){3}[a-z]{4})\b(?! [a-z])""")
_NEXT_FIELD = re.compile(r"""(["'])[,;:]\s?\1|</[a-z]+>""")
# A call, a lookup, or a string with a prefix or a method.
_CODE = re.compile(
    r"""[\w.]+(?:\(.*\)|\[.*\])(?:[.,;:)\]}]|\Z)|[\w.]*[a-z]{3}[(\[]|[bfru]{1,2}["']|.*["']\.[a-z]{3,}\("""
)
_SYMBOL = re.compile(r"[^\w-]")
_TEMPLATE = re.compile(r"\$?(?:\{.*\}|\(.*\))\Z|<.*>\Z|\[.*\]\Z|%\(\w+\)|\$\w+\Z|\$\{\w|\{\{")
_PLACE = r"[.~]+/|//[\w-]+\.|/[a-z_.-]+/|\w+://|[\w.+-]+@[\w-]+\.[a-z]{2,}"  # a path or an address
_A_PLACE = re.compile(_PLACE)
_TABLE = re.compile(r"\| ?:?--")
_LINE = re.compile(r"(?m)^.*")
_CELL = re.compile(r"(?<=\|)[^|]*+(?=\|)|[^|\s][^|]*+")
_RULE = re.compile(r"[\s|:]*+-[\s|:-]*+")
_HEADING = re.compile(rf"(?i)(?<![a-z])(?:({_PASSWORD})|{_KEY})s?[\s*`]*+\Z")
_WORD_IN_CELL = re.compile(r"[\s*`\"']*+(\S{6,256}?)[\s*`\"']*+")
_PUBLIC_BEFORE = re.compile(
    r"(?i)(?:pub(?:lic|lishable)?|site|primary|foreign|cache|idempotency|partition|sort|page|next|by|com)"
    r"[ _-]?(?:api[ _-]?)?\Z"
)
_PUBLIC_AFTER = re.compile(r"(?i)[_.-](?:id|name|ur[il]|file|path|arn|version|type|address)\b")
_NOT_A_VALUE = re.compile(rf"\$(?:[{{(]|\w+\Z|_\w+\[)|[%{{<\[(]|pk_|[\w.]+[(\[]|{_PLACE}")


class LabelledValue(NamedTuple):
    value: str
    start: int
    is_password: bool  # and so may be short, or made of words
    is_key: bool  # said to be a secret, as opposed to just a "key"


def labelled_values(text: str) -> Iterator[LabelledValue]:
    """Whether or not they look like secrets. They may overlap, where a password's end is uncertain."""
    for match in _LABELLED.finditer(text):
        group = match.lastindex
        value, start = match[group].rstrip(".:*)]}"), match.start(group)
        if not (_is_public(text, match.start(), start) or _NOT_A_VALUE.match(value)):
            is_key = bool(match[2]) or text[max(start - 7, 0) : start].lower() == "bearer "
            yield LabelledValue(value, start, bool(match[1] or match[5]), is_key)
    yield from _in_columns(text) if _TABLE.search(text) else ()
    for label in _PASSWORD_LABEL.finditer(text):
        found = _app_password(text, label.end()) or _punctuated_password(text, label.end())
        if found and not _is_public(text, *label.span()):
            yield LabelledValue(found["value"], found.start("value"), is_password=True, is_key=False)


def _in_columns(text: str) -> Iterator[LabelledValue]:
    """In a Markdown table, the label is at the head of the column."""
    labels: dict[int, bool] = {}  # whether it says a password, by column
    above: list[re.Match[str]] = []
    for line in _LINE.finditer(text):
        cells = list(_CELL.finditer(text, *line.span())) if "|" in line[0] else []
        if cells and _RULE.fullmatch(line[0]):
            found = [(at, cell, _HEADING.search(cell[0])) for at, cell in enumerate(above)]
            labels = {
                at: bool(label[1])
                for at, cell, label in found
                if label and not _is_public(text, cell.start() + label.start(), cell.end())
            }
        elif not cells:
            labels = {}
        else:
            for at, cell in enumerate(cells):
                if (
                    at in labels
                    and (word := _WORD_IN_CELL.fullmatch(text, *cell.span()))
                    and not (_NOT_A_VALUE.match(word[1]))
                ):
                    yield LabelledValue(word[1], word.start(1), labels[at], not labels[at])
        above = cells


def _is_public(text: str, start: int, end: int) -> bool:
    """Whether the label in this span names no secret, as `public_key` and `token_url` do not."""
    return bool(
        _PUBLIC_BEFORE.search(text, max(start - 20, 0), start) or _PUBLIC_AFTER.search(text, start, end)
    )


def _app_password(text: str, start: int) -> re.Match[str] | None:
    found = _GROUPED.match(text, start)
    return found if found and not looks_typed(found["value"].replace(" ", "")) else None


def _punctuated_password(text: str, start: int) -> re.Match[str] | None:
    """Quotes around one word vouch for it. Anything else might be code or prose, so it must look random."""
    found = (quoted := _QUOTED.match(text, start)) or _BARE.match(text, start)
    if not found or not (symbols := set(_SYMBOL.findall(value := found["value"]))):
        return None
    if _TEMPLATE.match(value) or _A_PLACE.match(value) or _NEXT_FIELD.search(found[0]):
        return None
    if quoted and " " not in value:
        return found
    if value.count(" ") > 2 or _CODE.match(value):
        return None
    is_jumbled = len(symbols) > 3 and value not in (value.lower(), value.upper()) and not looks_typed(value)
    return found if is_jumbled or looks_random(value.lstrip(string.punctuation), 8) else None
