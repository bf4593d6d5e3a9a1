"""What a run of some encoding's digits may say."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from sluicegate.text import codecs

BASE64 = "[A-Za-z0-9+/_-]"
MORSE = "[.·•∙_−–—-]"

_Decode = Callable[[str], bytes | str]


def _aligned(decode: Callable[..., bytes], group: int) -> list[_Decode]:
    return [partial(decode, skip=skip) for skip in range(group)]


# Narrow alphabets first. Each is tried on the runs whose opening it could have written.
_CODECS: list[tuple[str, re.Pattern[str], list[_Decode]]] = [
    ("tags", re.compile(f"[{codecs.TAGS}]"), [codecs.decode_tags]),
    ("selectors", re.compile(f"[{codecs.SELECTORS}]"), [codecs.decode_selectors]),
    ("percent", re.compile("%"), [codecs.decode_percent]),
    ("morse", re.compile(rf"{MORSE}{{1,7}}[\s/|]"), [codecs.decode_morse]),
    ("binary", re.compile(r"[01b,\s]{32}"), _aligned(codecs.decode_binary, 8)),
    ("hex", re.compile(r"[0-9A-Fa-f\\x,:\s-]{14}"), _aligned(codecs.decode_hex, 2)),
    ("codes", re.compile(r"&#|\\u|\d{2,3}[,\s]"), [codecs.decode_codes]),
    ("base32", re.compile(r"[A-Z2-7\s]{14}|(?=.+[2-7])[a-z2-7]{14}"), _aligned(codecs.decode_base32, 8)),
    ("base64", re.compile(f"(?=.+[A-Z]){BASE64}{{14}}"), _aligned(codecs.decode_base64, 4)),
]
_UNREADABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ufffd]")


def readings(run: str) -> Iterator[tuple[str, str]]:
    """Each encoding under which the run is text, with that text."""
    for view, opening, decoders in _CODECS:
        if not opening.match(run):
            continue
        for decode in decoders:
            text = decode(run)
            if isinstance(text, bytes):
                is_utf16 = 2 * text.count(0) + 2 >= len(text)
                text = (text.replace(b"\0", b"") if is_utf16 else text).decode(errors="replace")
            # Either end may be half a character, or a neighbouring word taken for part of the run.
            middle = text[len(text) // 8 : len(text) * 3 // 4]
            if middle and not _UNREADABLE.search(middle):
                yield view, text.strip("\ufffd")
