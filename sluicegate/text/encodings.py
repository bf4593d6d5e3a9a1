"""The encodings that are decoded in prompts and in answers: one row each, for both directions.

A prompt arrives whole, so Python's `re` finds its runs once a cheap RE2 trigger has matched. An answer
arrives in pieces, so its runs are RE2 patterns, which can also be matched against a run's beginning.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from sluicegate.text import codecs
from sluicegate.text.codecs import MORSE_MARKS, SELECTORS, TAGS

BASE64_DIGIT = "[A-Za-z0-9+/_-]"
HEX_DIGIT = "[0-9A-Fa-f]"

_B64, _HEX, _MORSE = BASE64_DIGIT, HEX_DIGIT, f"[{MORSE_MARKS}]"
_BYTE = f"{_HEX}{{2}}"
_BREAK = r"(?:[ \t]*+(?:\r?\n|(?:\\r)?\\n)[ \t>]*+)"  # a line break, also as JSON writes it
# These two have few counts, since RE2 builds many states to match the beginning of a pattern that has.
# Groups of one width. Words are none, since their second character is no capital or digit.
GROUPED_BASE64 = "|".join(
    [rf"\b[A-Z] {_B64} {_B64}(?: {_B64})+"]
    + [rf"\b[A-Za-z0-9][A-Z0-9]{_B64 * (width - 2)}(?: {_B64 * width})+" for width in (4, 5, 8)]
)
# Lines of an offset, some bytes, and perhaps the same as text.
HEX_DUMP = rf"\b0x?0{_HEX}{_HEX}+:? +{_HEX}{_HEX}[ -~]+(?:\n[ \t]*0x?{_HEX}+:? [ -~]+)+"


class Encoding(NamedTuple):
    name: str
    decode: Callable[..., bytes | str]
    answer_run: str  # RE2
    opening: re.Pattern[str]  # whether a run that was found in an answer may be in this encoding
    # Unset where a prompt can mix the encoding with plain text: see views/escapes.py and views/hidden.py.
    prompt_trigger: str | None = None  # RE2
    prompt_run: re.Pattern[str] | None = None
    alignments: int = 1  # digits in a group. If over 1, `decode` takes the number of digits to skip

    def at_each_alignment(self, run: str) -> Iterator[bytes | str]:
        """A run may begin partway through a group of digits."""
        yield self.decode(run)
        for skip in range(1, self.alignments):
            yield self.decode(run, skip)


def _digits(digit: str, *other_layouts: str) -> re.Pattern[str]:
    """A run in a prompt: in one piece, wrapped over lines, in groups of one width, or in another layout."""
    wrapped = rf"{digit}{{16,}}+(?:(?:{_BREAK}| ){digit}{{16,}}+)*+(?:{_BREAK}{digit}++(?![ ,]+[A-Za-z]))?"
    widths = (rf"(?:{digit}{{{width}}}\s){{6,}}+{digit}{{0,{width}}}" for width in (4, 5, 6, 8, 10, 12))
    grouped = rf"(?=(?:{digit}{{4,12}}+\s){{6}})(?:{'|'.join(widths)})"  # the lookahead rules out most words
    narrow = rf"(?:{digit}{{4,15}}+\n){{2,}}+{digit}{{0,15}}+(?![ ,]+[A-Za-z])"
    either = "|".join([grouped, narrow, *other_layouts, wrapped])
    return re.compile(rf"(?:(?<!{digit})(?<!\\)|(?<=\\[nrt]))(?:{either})={{0,6}}")


# Narrow alphabets come first, since a run of binary is valid hex and base64 too.
ENCODINGS = (
    Encoding(
        "tags",
        codecs.decode_tags,
        answer_run=f"[{TAGS}](?:[^{TAGS}]{{0,3}}[{TAGS}]){{5,}}",
        opening=re.compile(f"[{TAGS}]"),
    ),
    Encoding(
        "selectors",
        codecs.decode_selectors,
        answer_run=f"[{SELECTORS}]{{6,}}",
        opening=re.compile(f"[{SELECTORS}]"),
    ),
    Encoding(
        "percent", codecs.decode_percent, answer_run=rf"(?:%{_BYTE}[+ ]?){{6,}}", opening=re.compile("%")
    ),
    Encoding(
        "morse",
        codecs.decode_morse,
        answer_run=rf"(?:{_MORSE}{{1,7}}[\s/|]{{1,7}}){{6,}}{_MORSE}{{0,7}}",
        opening=re.compile(rf"{_MORSE}{{1,7}}[\s/|]"),
        prompt_trigger=rf"(?:{_MORSE}[ /|]+{_MORSE}{{0,6}}){{4}}",
        prompt_run=re.compile(
            rf"(?<![\w{MORSE_MARKS}]){_MORSE}{{1,8}}+(?:[^A-Za-z{MORSE_MARKS}]{{1,40}}+{_MORSE}{{1,8}}+){{4,}}+"
        ),
    ),
    Encoding(
        "binary",
        codecs.decode_binary,
        answer_run=r"\b(?:(?:0b)?[01]{6,8},?\s{0,3}){6,}",
        opening=re.compile(r"[01b,\s]{32}"),
        prompt_trigger=r"[01]{32}|(?:[01]{4}[\s,/|-]{1,3}[01b]{0,13}){3}",
        prompt_run=re.compile(r"(?:0b)?[01]{4,}+(?:[\s,/|-]{1,3}(?:0b)?[01]{4,}+){3,}+|[01]{32,}+"),
        alignments=8,
    ),
    Encoding(
        "hex",
        codecs.decode_hex,
        answer_run=(
            rf"{HEX_DUMP}|"
            rf"(?:(?:\b0x|\\x|\b)(?:{_BYTE})+(?:[,:]?\s|[,:])?)(?:(?:0x|\\x)?{_BYTE}(?:[,:]?\s|[,:])?){{7,}}"
        ),
        opening=re.compile(r"[0-9A-Fa-f\\x,:\s-]{14}"),
        prompt_trigger=(
            rf"{_HEX}{{12}}|(?:{_BYTE}[\s,:;-]{{1,3}}){{5}}|(?:0[xX]{_BYTE}[\s,:;-]{{0,3}}){{5}}"
            rf"|(?:{_HEX}{{4,10}}\s){{6}}"
        ),
        prompt_run=_digits(
            _HEX,
            rf"(?:0[xX])?{_BYTE}(?:[\s,:;-]{{0,3}}0[xX]{_BYTE}|[\s,:;-]{{1,3}}{_BYTE}\b){{5,}}+",  # by byte
            f"{_HEX}{{12,14}}+(?!{_HEX}| {_HEX}{{12}})",  # one short word
        ),
        alignments=2,
    ),
    Encoding(
        "codes",
        codecs.decode_codes,
        answer_run=(
            r"\b(?:(?:1[0-2]|[3-9])\d,?\s){8,}\d{0,3}"
            rf"|(?:&#\d{{2,3}};|&#[xX]{_BYTE};|\\u00{_BYTE}){{6,}}"
        ),
        opening=re.compile(r"&#|\\u|\d{2,3}[,\s]"),
        prompt_trigger=r"(?:\d\d[\s,;/|-]{1,2}\d{0,3}){7}|\d\) ?[+&.] ?(?i:cha?r)\(",
        prompt_run=re.compile(r"(?<!\d)\d{2,5}+(?:(?:[\s,;/|-]{1,2}|\) ?[+&.] ?(?i:cha?r)\()\d{2,5}+){7,}+"),
    ),
    Encoding(
        "octal",  # in a prompt, its runs are those of `codes`
        partial(codecs.decode_codes, base=8),
        answer_run=r"\b(?:(?:1[0-7]|0?[4-7])[0-7],?\s){8,}[0-7]{0,3}|(?:\\[01][0-7]{2}){6,}",
        opening=re.compile(r"\\[01]|[0-7]{2,3}[,\s]"),
    ),
    Encoding(
        "base32",
        codecs.decode_base32,
        answer_run="",  # its runs are runs of base64's digits
        opening=re.compile(r"[A-Z2-7\s]{14}|(?=.+[2-7])[a-z2-7]{14}"),
        prompt_trigger=r"[A-Z2-7]{16}|[a-z2-7]{24}|[A-Z2-7]{4}===|(?:[A-Z2-7]{4,12} ){6}",
        prompt_run=_digits("[A-Za-z2-7]", "[A-Z2-7]{7,15}+(?==)"),
        alignments=8,
    ),
    Encoding(
        "base64",
        codecs.decode_base64,
        answer_run=rf"{_B64}{{14,}}(?:\r?\n{_B64}+)*=*|{GROUPED_BASE64}",
        opening=re.compile(f"(?=.+[A-Z])(?:{_B64} ?){{14}}"),
        # The case of letters changes far more often in base64 than in names.
        prompt_trigger=(
            r"(?:[a-z0-9+/][A-Z]+[a-z0-9+/_-]{0,4}[ \n]?){2}[a-z0-9+/][A-Z]"
            r"|[A-Za-z0-9]{3}==?(?:\s|$)|[A-Za-z0-9+]{28}|[A-Z0-9+/]{5}[a-z][A-Z0-9+/]{2}"
        ),
        prompt_run=_digits(
            _B64,
            f"{_B64}{{3,15}}+(?==)",  # one short word, with padding or without
            f"(?={_B64}{{1,7}}[A-Z])(?:{_B64}{{4}}){{2,3}}+(?!{_B64}| {_B64}{{8}} | {_B64}{{12}} )",
        ),
        alignments=4,
    ),
)
ANSWER_RUNS = {encoding.name: encoding.answer_run for encoding in ENCODINGS if encoding.answer_run}
