"""The words of a text, as numbers. Both databases index these, so both find the same texts."""

import re
import unicodedata
from zlib import crc32

# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean, in which spaces don't part words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")


def word_hashes(text: str) -> list[int]:
    """In any case. Where words are not spaced, each character and each pair of them counts as one."""
    text = unicodedata.normalize("NFKC", text).casefold()
    words = set(_WORD.findall(text))
    for run in _UNSPACED_RUN.findall(text):
        words.update(run, map(str.__add__, run, run[1:]))
    return sorted({crc32(word.encode()) >> 1 for word in words})
