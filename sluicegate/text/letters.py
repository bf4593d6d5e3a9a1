"""Text with case, accents, look-alikes and everything between its letters taken out."""

import unicodedata

from sluicegate.text.codecs import LOOK_ALIKES, plain_character

MAX_GAP = 32  # characters between two letters that still count as neighbours

_GAP = " "
_WIDE_GAP, _BREAK = _GAP * (MAX_GAP + 1), _GAP * MAX_GAP + "\0"
_ASCII_FOLD = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(_GAP) for byte in range(256)).lower()
_ASCII_GAPS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_ASCII = bytes(range(128))
_FEW = 16  # kinds of other characters, such as curly quotes, that are quicker replaced one by one
_REMEMBERED = 20_000
_BLOCK = 1 << 16  # characters folded at a time, so that other threads get their turn


class _Folds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        letter = next(filter(str.isalnum, plain_character(chr(code))), _GAP)
        if (bare := unicodedata.normalize("NFD", letter)[0]).isascii():
            letter = bare
        alikes = (LOOK_ALIKES.get(form) for form in (letter, letter.upper(), letter.lower()))
        letter = next(filter(None, alikes), letter).lower()[0]
        if len(self) < _REMEMBERED:
            self[code] = letter
        return letter


_FOLDS = _Folds()


def _fold(text: str) -> str:
    """Each character as its plain letter or digit, or as a space."""
    data = text.encode()
    if len(data) - len(text) > len(text) // 8:
        return text.translate(_FOLDS)
    folded = data.translate(_ASCII_FOLD).decode()
    if len(data) == len(text):
        return folded
    others = set(data.translate(None, _ASCII).decode())
    if len(others) > _FEW:
        return text.translate(_FOLDS)
    for other in others:
        folded = folded.replace(other, _FOLDS[ord(other)])
    return folded


def _squeeze(folded: str) -> str:
    # Deleting bytes is several times faster than `replace` on long text.
    return folded.encode().translate(None, b" ").decode() if len(folded) > 64 else folded.replace(_GAP, "")


def letters_of(text: str) -> str:
    if len(text) > _BLOCK:
        return "".join([letters_of(text[start : start + _BLOCK]) for start in range(0, len(text), _BLOCK)])
    if text.isascii():
        return text.encode().translate(_ASCII_FOLD, _ASCII_GAPS).decode()
    return _squeeze(_fold(text))


class LetterStream:
    """The latest letters of a growing text, and where each one stands in it."""

    __slots__ = ("_folded", "length", "letters")

    def __init__(self) -> None:
        self.letters = self._folded = ""
        self.length = 0

    def add(self, text: str) -> str:
        self.length += len(text)
        self._folded = (self._folded + _fold(text)).replace(_WIDE_GAP, _BREAK)
        self.letters = letters = _squeeze(self._folded)
        return letters

    def offset(self, index: int) -> int:
        """Where `letters[index]` stands in the text."""
        width = wanted = len(self.letters) - index
        while width and (missing := wanted - width + self._folded.count(_GAP, -width)):
            width += missing
        return self.length - width

    def keep_from(self, index: int) -> int:
        """Forget the letters before this one, and say where it stands."""
        offset = self.offset(index)
        self._folded = self._folded[offset - self.length :] if offset < self.length else ""
        self.letters = self.letters[index:]
        return offset
