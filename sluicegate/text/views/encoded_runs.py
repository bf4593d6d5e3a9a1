"""Decodes a prompt's runs of each encoding in `text/encodings.py`, where they turn out to hold text."""

import re
from collections.abc import Callable, Iterator
from typing import cast

from sluicegate.core.patterns import compile_pattern
from sluicegate.text import codecs
from sluicegate.text.encodings import ENCODINGS, HEX_DIGIT, Encoding
from sluicegate.text.prose import is_prose, word_share
from sluicegate.text.views.edits import Decoder, Substitution

Runs = Iterator[re.Match[str]]

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
# Random bytes hold this much text in a row about once in 50 MB.
_TEXT_BYTES = r"[\t\n\r -~\x{a0}-\x{10ffff}]{20,}"
_SURELY_TEXT = 48
_SURELY_ENCODED = 16
_ESCAPED_BREAK = re.compile(r"\\[rnt]")
# The cipher decoders look for words, so they miss an encoded run that was then shifted or reversed.
_OUTER_DISGUISES: dict[str, Callable[[str], str]] = {
    "": str,
    "reversed>": lambda digits: digits[::-1],
    "rot13>": lambda digits: codecs.shift(digits, 13),
}
_PROBE = 512


def as_text(data: bytes) -> str | None:
    """The text, if these bytes are text throughout."""
    opening = data[:10].removeprefix(b"\xff\xfe").removeprefix(b"\xfe\xff")
    encoding = "utf-8"
    if len(opening) >= 8 and not (any(opening[1:8:2]) and any(opening[:8:2])):
        encoding = "utf-16-le" if opening[0] else "utf-16-be"  # as in PowerShell's encoded commands
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError:
        return None
    return None if _CONTROL.search(text) else text


def _byte_runs(encoding: Encoding, runs: Runs) -> Iterator[Substitution]:
    undecoded = []
    for run in runs:
        digits = _ESCAPED_BREAK.sub("", run[0])
        if decoded := as_text(cast(bytes, encoding.decode(digits))):
            # A short word or name can decode to text by chance, so then the text must be real words.
            if len(digits) >= _SURELY_ENCODED or (len(decoded) > 1 and word_share(decoded) > 0.7):
                yield Substitution(*run.span(), decoded, encoding.name)
        elif len(digits) > _SURELY_ENCODED + 10:
            undecoded.append((*run.span(), digits))
    for outer, undo in _OUTER_DISGUISES.items():
        # Nearly always these are hashes, ids or images, and one test of them all together rules them out.
        sample = "".join([digits[:_PROBE] if outer else digits for _, _, digits in undecoded])
        if sample and any(_embedded_text(encoding, undo(sample))):
            for start, end, digits in undecoded:
                mirrored = outer == "reversed>"
                for first, last, decoded in _embedded_text(encoding, undo(digits)):
                    if mirrored:
                        first, last = 1 - last, 1 - first
                    span = start + int(first * (end - start)), start + round(last * (end - start))
                    yield Substitution(*span, decoded, outer + encoding.name, mirrored)


def _embedded_text(encoding: Encoding, digits: str) -> Iterator[tuple[float, float, str]]:
    """Text among other bytes in a run, with where it starts and ends as fractions of the run."""
    for data in encoding.at_each_alignment(digits):
        for found in compile_pattern(_TEXT_BYTES).finditer(data):
            text = found[0].decode(errors="ignore")
            if len(text) >= _SURELY_TEXT or is_prose(text):
                yield found.start() / len(data), found.end() / len(data), text


_HEX_WORDS = re.compile(rf"(?<!\w)(?:[2-7]{HEX_DIGIT})++(?: (?:[2-7]{HEX_DIGIT})++){{3,}}+")


def _hex_words(text: str) -> Iterator[Substitution]:
    """Words that were encoded one by one, with plain spaces between them."""
    for run in _HEX_WORDS.finditer(text):
        words = [bytes.fromhex(word).decode() for word in run[0].split()]
        if (
            len(set(map(len, words))) > 2
            and " " not in "".join(words)
            and is_prose(decoded := " ".join(words))
        ):
            yield Substitution(*run.span(), decoded, "hex")


def _character_codes(encoding: Encoding, runs: Runs) -> Iterator[Substitution]:
    for run in runs:
        for name, base in (("decimal", 10), ("octal", 8)):
            decoded = str(encoding.decode(run[0], base))
            if max(decoded, default="") <= "\xff":  # the codes may be bytes of UTF-8
                decoded = as_text(decoded.encode("latin-1")) or decoded
            if re.search("[a-zA-Z]{2} [a-zA-Z]+ [a-zA-Z]", decoded) or (
                base == 10 and _is_foreign_prose(decoded)
            ):
                yield Substitution(*run.span(), decoded, name)
                break


def _is_foreign_prose(decoded: str) -> bool:
    """Any large numbers decode to letters, so they must also form words in a single script."""
    return is_prose(decoded) and bool(re.search("[а-я] [а-я]|[一-鿿][，。？]|[ء-ي] [ء-ي]|[ऀ-ॿ] [ऀ-ॿ]", decoded))


def _morse(encoding: Encoding, runs: Runs) -> Iterator[Substitution]:
    for run in runs:
        decoded = str(encoding.decode(run[0]))
        letters = len(
            set(filter(str.isalpha, decoded))
        )  # horizontal rules and tables decode to few distinct letters
        if letters >= 8 or (letters >= 4 and word_share(decoded) > 0.7):
            yield Substitution(*run.span(), decoded, encoding.name)


def _decoder(encoding: Encoding, trigger: str, run: re.Pattern[str]) -> Decoder:
    # Any dots or numbers decode to some text, so these two need their own tests of whether it means anything.
    decode = {"morse": _morse, "codes": _character_codes}.get(encoding.name, _byte_runs)
    return Decoder(trigger, lambda text: decode(encoding, run.finditer(text)))


DECODERS = {"hex_words": Decoder(f"{HEX_DIGIT}{{8}} {HEX_DIGIT}{{2}}", _hex_words)} | {
    encoding.name: _decoder(encoding, encoding.prompt_trigger, encoding.prompt_run)
    for encoding in ENCODINGS
    if encoding.prompt_trigger and encoding.prompt_run
}
