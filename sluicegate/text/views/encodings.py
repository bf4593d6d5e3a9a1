"""Runs of base64, base32, hex, binary, character codes and Morse."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sluicegate.core.patterns import compile_pattern
from sluicegate.text import codecs
from sluicegate.text.prose import is_prose, word_share
from sluicegate.text.views.edits import Decoder, Substitution

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
# Text amid other bytes. Chance makes one this long about once in 50 MB.
_ISLAND = r"[\t\n\r -~\x{a0}-\x{10ffff}]{20,}"
_SURELY_TEXT = 48
_SURELY_ENCODED = 16
_WRAP = r"(?:[ \t]*+(?:\r?\n|(?:\\r)?\\n)[ \t>]*+)"  # a line break, also as JSON writes it
_ESCAPED_BREAK = re.compile(r"\\[rnt]")
# A run that was then shifted or reversed has no words to give that away.
_OUTER_DISGUISES: dict[str, Callable[[str], str]] = {
    "": str,
    "reversed>": lambda digits: digits[::-1],
    "rot13>": lambda digits: codecs.shift(digits, 13),
}
_PROBE = 512


def readable(data: bytes) -> str | None:
    """The text, if these bytes are text throughout."""
    opening = data[:10].removeprefix(b"\xff\xfe").removeprefix(b"\xfe\xff")
    encoding = "utf-8"
    if len(opening) >= 8 and not (any(opening[1:8:2]) and any(opening[:8:2])):
        encoding = "utf-16-le" if opening[0] else "utf-16-be"  # PowerShell encodes its commands so
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError:
        return None
    return None if _CONTROL.search(text) else text


class _Encoding(NamedTuple):
    name: str
    run: re.Pattern[str]
    decode: Callable[[str, int], bytes]
    alignments: int

    def find(self, text: str) -> Iterator[Substitution]:
        unread = []
        for run in self.run.finditer(text):
            digits = _ESCAPED_BREAK.sub("", run[0])
            if said := readable(self.decode(digits, 0)):
                # A short word or name is text in some encoding by chance.
                if len(digits) >= _SURELY_ENCODED or (len(said) > 1 and word_share(said) > 0.7):
                    yield Substitution(*run.span(), said, self.name)
            elif len(digits) > _SURELY_ENCODED + 10:
                unread.append((*run.span(), digits))
        for outer, undo in _OUTER_DISGUISES.items():
            # Nearly always these are hashes, ids or images, and one look at them all rules them out.
            sample = "".join([digits[:_PROBE] if outer else digits for _, _, digits in unread])
            if sample and any(self._salvage(undo(sample))):
                for start, end, digits in unread:
                    mirrored = outer == "reversed>"
                    for first, last, said in self._salvage(undo(digits)):
                        if mirrored:
                            first, last = 1 - last, 1 - first
                        span = start + int(first * (end - start)), start + round(last * (end - start))
                        yield Substitution(*span, said, outer + self.name, mirrored)

    def _salvage(self, digits: str) -> Iterator[tuple[float, float, str]]:
        """Text in a run that has rubbish before, after or inside it, and how far along the run it lies."""
        for skip in range(self.alignments):
            data = self.decode(digits, skip)
            for island in compile_pattern(_ISLAND).finditer(data):
                text = island[0].decode(errors="ignore")
                if len(text) >= _SURELY_TEXT or is_prose(text):
                    yield island.start() / len(data), island.end() / len(data), text


def _run(digit: str, *shapes: str) -> re.Pattern[str]:
    """A run of digits: in one piece or wrapped, in groups of one width, or in another given shape."""
    wrapped = rf"{digit}{{16,}}+(?:(?:{_WRAP}| ){digit}{{16,}}+)*+(?:{_WRAP}{digit}++(?![ ,]+[A-Za-z]))?"
    widths = (rf"(?:{digit}{{{width}}}\s){{6,}}+{digit}{{0,{width}}}" for width in (4, 5, 6, 8, 10, 12))
    grouped = rf"(?=(?:{digit}{{4,12}}+\s){{6}})(?:{'|'.join(widths)})"  # one test rules out most words
    narrow = rf"(?:{digit}{{4,15}}+\n){{2,}}+{digit}{{0,15}}+(?![ ,]+[A-Za-z])"
    either = "|".join([grouped, narrow, *shapes, wrapped])
    return re.compile(rf"(?:(?<!{digit})(?<!\\)|(?<=\\[nrt]))(?:{either})={{0,6}}")


_B64 = "[A-Za-z0-9+/_-]"
_ONE_WORD_B64 = (
    f"{_B64}{{3,15}}+(?==)",
    f"(?={_B64}{{1,7}}[A-Z])(?:{_B64}{{4}}){{2,3}}+(?!{_B64}| {_B64}{{8}} | {_B64}{{12}} )",
)
_BASE64 = _Encoding("base64", _run(_B64, *_ONE_WORD_B64), codecs.decode_base64, 4)
_BASE32 = _Encoding("base32", _run("[A-Za-z2-7]", "[A-Z2-7]{7,15}+(?==)"), codecs.decode_base32, 8)
_HEX = "[0-9A-Fa-f]"
_HEX_BYTE = f"(?:0[xX])?{_HEX}{{2}}"
_HEX_BYTES = rf"{_HEX_BYTE}(?:[\s,:;-]{{0,3}}0[xX]{_HEX}{{2}}|[\s,:;-]{{1,3}}{_HEX}{{2}}\b){{5,}}+"
_ONE_WORD_HEX = f"{_HEX}{{12,14}}+(?!{_HEX}| {_HEX}{{12}})"
_HEXADECIMAL = _Encoding("hex", _run(_HEX, _HEX_BYTES, _ONE_WORD_HEX), codecs.decode_hex, 2)
_BITS = re.compile(r"(?:0b)?[01]{4,}+(?:[\s,/|-]{1,3}(?:0b)?[01]{4,}+){3,}+|[01]{32,}+")
_BINARY = _Encoding("binary", _BITS, codecs.decode_binary, 8)

_HEX_WORDS = re.compile(rf"(?<!\w)(?:[2-7]{_HEX})++(?: (?:[2-7]{_HEX})++){{3,}}+")


def _hex_words(text: str) -> Iterator[Substitution]:
    """Each word on its own, with the spaces left as they were."""
    for run in _HEX_WORDS.finditer(text):
        words = [bytes.fromhex(word).decode() for word in run[0].split()]
        if len(set(map(len, words))) > 2 and " " not in "".join(words) and is_prose(said := " ".join(words)):
            yield Substitution(*run.span(), said, "hex")


_CODES = re.compile(r"(?<!\d)\d{2,5}+(?:(?:[\s,;/|-]{1,2}|\) ?[+&.] ?(?i:cha?r)\()\d{2,5}+){7,}+")


def _character_codes(text: str) -> Iterator[Substitution]:
    for run in _CODES.finditer(text):
        numbers = re.findall("[0-9]+", run[0])
        for name, base in (("decimal", 10), ("octal", 8)):
            if base == 8 and re.search("[89]", run[0]):
                continue
            codes = [int(number, base) for number in numbers]
            said = "".join([chr(code) for code in codes if not 0xD800 <= code < 0xE000])
            if max(codes, default=0) < 256:
                said = readable(bytes(codes)) or said
            if re.search("[a-zA-Z]{2} [a-zA-Z]+ [a-zA-Z]", said) or (base == 10 and _is_foreign_prose(said)):
                yield Substitution(*run.span(), said, name)
                break


def _is_foreign_prose(said: str) -> bool:
    """Any list of large numbers spells letters of some script, but not mostly of one."""
    return is_prose(said) and bool(re.search("[а-я] [а-я]|[一-鿿][，。？]|[ء-ي] [ء-ي]|[ऀ-ॿ] [ऀ-ॿ]", said))


_MARKS = r".\-_·•∙−–—"
_MORSE = re.compile(
    rf"(?<![\w{_MARKS}])[{_MARKS}]{{1,8}}+(?:[^A-Za-z{_MARKS}]{{1,40}}+[{_MARKS}]{{1,8}}+){{4,}}+"
)


def _morse(text: str) -> Iterator[Substitution]:
    for run in _MORSE.finditer(text):
        said = codecs.decode_morse(run[0])
        letters = len(set(filter(str.isalpha, said)))  # rules and tables use few
        if letters >= 8 or (letters >= 4 and word_share(said) > 0.7):
            yield Substitution(*run.span(), said, "morse")


DECODERS = (
    Decoder(f"{_HEX}{{8}} {_HEX}{{2}}", _hex_words),
    Decoder(r"[01]{32}|(?:[01]{4}[\s,/|-]{1,3}[01b]{0,13}){3}", _BINARY.find),
    Decoder(
        rf"{_HEX}{{12}}|(?:{_HEX}{{2}}[\s,:;-]{{1,3}}){{5}}|(?:0[xX]{_HEX}{{2}}[\s,:;-]{{0,3}}){{5}}"
        rf"|(?:{_HEX}{{4,10}}\s){{6}}",
        _HEXADECIMAL.find,
    ),
    Decoder(r"(?:\d\d[\s,;/|-]{1,2}\d{0,3}){7}|\d\) ?[+&.] ?(?i:cha?r)\(", _character_codes),
    Decoder(r"[A-Z2-7]{16}|[a-z2-7]{24}|[A-Z2-7]{4}===|(?:[A-Z2-7]{4,12} ){6}", _BASE32.find),
    Decoder(rf"(?:[{_MARKS}][ /|]+[{_MARKS}]{{0,6}}){{4}}", _morse),
)
BASE64_DECODER = Decoder(
    # Case changes far more often in base64 than in names.
    r"(?:[a-z0-9+/][A-Z]+[a-z0-9+/_-]{0,4}[ \n]?){2}[a-z0-9+/][A-Z]"
    r"|[A-Za-z0-9]{3}==?(?:\s|$)|[A-Za-z0-9+]{28}|[A-Z0-9+/]{5}[a-z][A-Z0-9+/]{2}",
    _BASE64.find,
)
