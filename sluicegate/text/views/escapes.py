"""Percent, HTML, quoted-printable and backslash escapes."""

import html
import re
from collections.abc import Iterator

from sluicegate.text.codecs import decode_hex, plain_character
from sluicegate.text.encodings import HEX_DIGIT as _HEX
from sluicegate.text.prose import word_share
from sluicegate.text.views.edits import Decoder, Substitution

_ESCAPES = re.compile(
    rf"(?P<percent>(?:%{_HEX}{{2}})++)"
    rf"|(?P<html>&(?:#[0-9]{{1,7}};?|#[xX]{_HEX}{{1,6}};?|[A-Za-z]{{2,10}};))"
    rf"|(?P<bytes>(?:\\x{_HEX}{{2}})++)"
    rf"|(?P<utf16>(?:\\?[\\%]u{_HEX}{{4}})++)"
    rf"|(?P<point>\\u\{{{_HEX}{{1,6}}\}}|\\U{_HEX}{{8}}|\\u{_HEX}{{5}}"
    rf"|U\+{_HEX}{{4,5}}(?![0-9A-TV-Za-z+/]) ?)"
    r"|(?P<octal>(?:\\[0-3][0-7]{2})++)"
    r"|(?P<quoted_printable>(?:=[0-9A-F]{2}){3,}+)"
)
_NAMED_KINDS = ("percent", "html", "quoted_printable")
_TOKEN = re.compile(r"(?<!\S)[^\s%&\\+=]*+[%&\\+=]\S*+(?:(?<=U\+....) U\+\S++)*+")
_FORM_WORDS = r"[A-Za-z]\+[A-Za-z]+\+[A-Za-z]+\+[A-Za-z]"
_FORM = re.compile(r"[a-z]\+[a-z]++\+[a-z]++\+[a-z]|[A-Z]\+[A-Z]++\+[A-Z]++\+[A-Z]")
_NESTED = re.compile(rf"%25(?:25)*{_HEX}{{2}}|&amp;(?:amp;)*#")
# Punctuation and accents often need escaping. Escaping ASCII letters, or another script, hides words.
_NEEDLESSLY_ESCAPED = re.compile(r"[A-Za-z]|[^\W\x00-\u024f]")


def _unescape(escape: re.Match[str]) -> str:
    match escape.lastgroup:
        case "html":
            return html.unescape(escape[0])
        case "utf16":
            return decode_hex(escape[0]).decode("utf-16-be", "replace")
        case "point":
            code = int(escape[0].strip("\\uU+{} "), 16)
            return chr(code) if code < 0xD800 or 0xE000 <= code <= 0x10FFFF else "\ufffd"
        case "octal":
            data = bytes(int(digits, 8) for digits in escape[0].split("\\")[1:])
        case _:
            data = bytes.fromhex(re.sub(r"[%=]|\\x", "", escape[0]))
    return data.decode(errors="replace")


def _unescape_all(run: str) -> tuple[str, str, str]:
    """The unescaped run, the characters that were escaped, and the kind of escape."""
    revealed, kind = [], "percent"

    def unescape(escape: re.Match[str]) -> str:
        nonlocal kind
        if (decoded := _unescape(escape)) != escape[0]:
            revealed.append(decoded)
            kind = str(escape.lastgroup)
        return decoded

    return _ESCAPES.sub(unescape, run), "".join(revealed), kind


def _find(text: str) -> Iterator[Substitution]:
    """Every token with an escape, if any of them hides something."""
    edits, hides = [], False
    for token in _TOKEN.finditer(text):
        is_form = _FORM.search(token[0]) and token[0].count("+") * 16 > len(token[0]) - 2 * token[0].count(
            "%"
        )
        run = token[0].replace("+", " ") if is_form else token[0]
        decoded, revealed, kind = _unescape_all(run)
        if decoded != token[0]:
            edits.append(Substitution(*token.span(), decoded, kind if kind in _NAMED_KINDS else "escapes"))
            hides = hides or bool(is_form or _NESTED.search(run)) or _hides(revealed, decoded)
    if hides:
        yield from edits


def _hides(revealed: str, decoded: str) -> bool:
    if revealed.count(" ") >= 2 or len(revealed) >= 24:
        return True
    if _NEEDLESSLY_ESCAPED.search(revealed):
        return len(revealed) > 1 or (
            len(decoded) > 3 and word_share(decoded) > 0.5
        )  # Turkish writes 45% as %45
    return any(not plain_character(sign) for sign in set(revealed) if sign > "\xa0" and sign != "\ufe0f")


DECODERS = (
    Decoder(
        rf"%{_HEX}{{2}}|&#|&amp;#|&(?:nbsp|[A-Za-z](?:opf|scr|fr));|[\\%][xuU]\{{?{_HEX}{{2}}|U\+{_HEX}{{4}}"
        rf"|\\[0-3][0-7]{{2}}|(?:=[0-9A-F]{{2}}){{3}}|{_FORM_WORDS}",
        _find,
    ),
)
