"""Decodes a run of encoded characters that was found in an answer."""

import re
from collections.abc import Iterator

from sluicegate.text.encodings import ENCODINGS, HEX_DUMP

_UNREADABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ufffd]")
_DUMP_LINE = re.compile(r"^\s*\w+(?:: +|  ?)((?:[0-9A-Fa-f]{2} {0,2}){1,16})", re.MULTILINE)
is_hex_dump = re.compile(HEX_DUMP).match


def decodings(run: str) -> Iterator[tuple[str, str]]:
    """Each encoding under which the run is text, with that text."""
    if is_hex_dump(run):
        run = " ".join(_DUMP_LINE.findall(run))
    for encoding in ENCODINGS:
        if not encoding.opening.match(run):
            continue
        for text in encoding.at_each_alignment(run):
            if isinstance(text, bytes):
                is_utf16 = 2 * text.count(0) + 2 >= len(text)
                text = (text.replace(b"\0", b"") if is_utf16 else text).decode(errors="replace")
            # Either end may be half a character, or a neighbouring word taken for part of the run.
            middle = text[len(text) // 8 : len(text) * 3 // 4]
            if middle and not _UNREADABLE.search(middle):
                yield encoding.name, text.strip("\ufffd")
