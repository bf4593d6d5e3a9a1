"""The canonical text: invisible characters and stray marks gone, styled and look-alike letters plain."""

import re
import string
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cache
from itertools import accumulate

from sluicegate.text.codecs import LOOK_ALIKES, MARKS, fold_look_alikes, plain_character
from sluicegate.text.lexicon import WORD
from sluicegate.text.matching import BLOCK, PatternSet, blocks
from sluicegate.text.view import View
from sluicegate.text.views.edits import Span

_CJK_PUNCTUATION = "，！？：；（）～"
# Characters that stay as they are, listed so that everyday text in any script is skipped quickly.
_ORDINARY = (
    "\t-\r -~¡-§©«¬®°±¶·»¿-ıĴ-ľŁ-ňŊ-žƠ-ưǍ-țΆ-ώЀ-ҁҊ-ֆא-ת،؛؟-ٴٹ-ۜऀ-ॗॠ-৛ৠ-෿ก-๛Ḁ-ẙẠ-ỹ‐‒-‖‘-•…€←-∫─-➿"
    f"、-〵ぁ-ゖァ-ヾ一-鿿가-힣{_CJK_PUNCTUATION}\U0001f300-\U0001faff"
)
_ODD = re.compile(f"[^{_ORDINARY}]+")
_ORDINARY_ASCII = string.printable.encode()
_ALIKES = "".join(alike for alike in LOOK_ALIKES if alike != "ı")  # Turkish writes it among ASCII letters
_MIXED = re.compile(f"[A-Za-z][{_ALIKES}]|[{_ALIKES}][A-Za-z]")
_NATIVE = re.compile(f"(?![{_ALIKES}])[Ͱ-֏]")  # only real Greek, Cyrillic or Armenian has these
_CYRILLIC = re.compile("[а-я]")
_TO_CYRILLIC = str.maketrans("aceopxyABCEHKMOPTX", "асеорхуАВСЕНКМОРТХ")
_MARKED = re.compile(f"[^{MARKS}][{MARKS}]{{1,2}}")
_MARK = re.compile(f"[{MARKS}]")
_FULLWIDTH_LETTER = re.compile("[Ａ-Ｚａ-ｚ]")
_NARROW = str.maketrans(_CJK_PUNCTUATION, unicodedata.normalize("NFKC", _CJK_PUNCTUATION))
_REMEMBERED_CHARACTERS = 20_000


class _PlainCharacters(dict[int, str]):
    """A table for str.translate, filled in as characters turn up."""

    def __missing__(self, code: int) -> str:
        if len(self) > _REMEMBERED_CHARACTERS:
            self.clear()
        character = chr(code)
        plain = self[code] = plain_character(character) if _ODD.match(character) else character
        return plain


_PLAIN = _PlainCharacters()


@cache
def _folding_triggers() -> PatternSet:
    return PatternSet([_ODD.pattern, _MIXED.pattern])


def _may_need_folding(text: str) -> bool:
    return bool(
        text.encode().translate(None, _ORDINARY_ASCII)
        if text.isascii()
        else _folding_triggers().matching(text)
    )


def canonical(view: View) -> View:
    """The very same view, if there is nothing to fold."""
    if len(view.text) <= BLOCK and not _may_need_folding(view.text):
        return view
    pieces = [(offset, block, _fold(block)) for offset, block in blocks(view.text)]
    if all(block == folded for _, block, folded in pieces):
        return view
    starts = list(accumulate((len(folded) for _, _, folded in pieces), initial=0))
    origin = _CharacterMap(view, [offset for offset, _, _ in pieces] + [len(view.text)], starts)
    return View("".join([folded for _, _, folded in pieces]), view.name, origin)


def _fold(text: str) -> str:
    if not _may_need_folding(text):
        return text
    if _FULLWIDTH_LETTER.search(text):
        text = text.translate(_NARROW)
    text = _ODD.sub(lambda odd: odd[0].translate(_PLAIN), _composed(text))
    if text.isascii() or not _MIXED.search(text):
        return text
    return "\n".join(map(_unmix, text.split("\n")))


def _composed(text: str) -> str:
    """Combine accents with their letters, unless some fit no letter: then all are noise, and get dropped."""
    if not _MARK.search(text):
        return text
    composed = _MARKED.sub(lambda marked: _compose(marked[0]), text)
    return text if _MARK.search(composed) else composed


def _compose(marked: str) -> str:
    letter = unicodedata.normalize("NFC", marked)
    return letter if len(letter) == 1 else marked


def _unmix(line: str) -> str:
    """Put each word in one alphabet, keeping the length. An ambiguous word follows the rest of its line."""
    if line.isascii():
        return line
    if not _NATIVE.search(line):
        return fold_look_alikes(line)
    native = latin = 0
    for word in WORD.findall(line):
        if _NATIVE.search(word):
            native += 1
        elif _MIXED.search(word):
            latin += 1

    def unmixed(match: re.Match[str]) -> str:
        word = match[0]
        if latin > native:
            return word if _NATIVE.search(word) and not _MIXED.search(word) else fold_look_alikes(word)
        if _CYRILLIC.search(word) and not re.search("[A-Za-z]", cyrillic := word.translate(_TO_CYRILLIC)):
            return cyrillic
        return fold_look_alikes(word) if _MIXED.search(word) else word

    return WORD.sub(unmixed, line)


class _CharacterMap:
    """Exact offsets, worked out for a block only when a finding lands in it."""

    def __init__(self, source: View, source_starts: list[int], starts: list[int]) -> None:
        self._source, self._source_starts, self._starts = source, source_starts, starts
        self._latest = -1, array("i")

    def __call__(self, start: int, end: int) -> Span:
        first = self._locate(start, bisect_right) - 1
        return self._source.origin(first, max(first, self._locate(end, bisect_left)))

    def _locate(self, offset: int, search: Callable[..., int]) -> int:
        block = min(max(search(self._starts, offset), 1), len(self._starts) - 1) - 1
        known, lengths = self._latest
        if known != block:
            text = self._source.text[self._source_starts[block] : self._source_starts[block + 1]]
            lengths = array("i", accumulate(map(len, map(_PLAIN.__getitem__, map(ord, text))), initial=0))
            self._latest = block, lengths
        return self._source_starts[block] + min(
            search(lengths, offset - self._starts[block]), len(lengths) - 1
        )
