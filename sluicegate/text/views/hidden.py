"""Text hidden in invisible characters, which must be decoded before normalisation removes them."""

import re
from collections.abc import Iterator

from sluicegate.text.codecs import SELECTORS, TAGS, decode_binary, decode_selectors, decode_tags
from sluicegate.text.views.edits import Substitution
from sluicegate.text.views.encoded_runs import as_text

_ZERO_WIDTH = "\u200b-\u200d\u2060-\u2064\ufeff"
# Tools that hide text in tags either shift non-ASCII characters by the same offset, or leave them visible.
_TAGS = f"{TAGS}\U000e0080-\U000e00ff\U000e01f0-\U000ed7ff"
# Hidden characters may be spread among visible ones, a few characters at a time.
_HIDDEN = re.compile(
    f"(?=.?[\x08\u200b-\u2064\ufe00-\ufeff\U000e0000-\U000effff])(?:"
    f"(?P<tags>[{_TAGS}](?:[^{_TAGS}]{{0,3}}+[{_TAGS}])*+)"
    f"|(?P<selectors>[{SELECTORS}](?:[^{SELECTORS}]{{0,3}}+[{SELECTORS}])++)"
    f"|(?P<zero_width>[{_ZERO_WIDTH}]{{32,}}+)"
    "|(?P<backspaces>[^\x08]\x08(?:[^\x08]{1,40}+\x08)++)"
    "|(?P<bidi>\u202e[^\u202c\u202e\n]{2,}+))"
)
_FLAG = "\U0001f3f4"  # the flags of England, Scotland and Wales are this and six tags
_FLAG_TAGS = 6


def hidden_edits(text: str) -> Iterator[Substitution]:
    for run in _HIDDEN.finditer(text):
        match run.lastgroup:
            case "tags":
                is_flag = len(run[0]) == _FLAG_TAGS and text[run.start() - 1] == _FLAG
                decoded = "" if is_flag else "".join(map(_untagged, run[0]))
            case "selectors":
                decoded = decode_selectors(run[0]).decode(errors="ignore").strip("\x0e\x0f")  # as after emoji
            case "zero_width":
                decoded = _bits(run[0])
            case "backspaces":
                decoded = re.sub("(?s).\x08", "", run[0])
            case _:
                decoded = run[0][:0:-1]
        if decoded:
            yield Substitution(*run.span(), decoded, str(run.lastgroup), mirrored=run.lastgroup == "bidi")


def _untagged(character: str) -> str:
    if "\U000e0080" <= character <= "\U000ed7ff":
        return chr(ord(character) - 0xE0000)
    return character if character.isalpha() and not character.isascii() else decode_tags(character)


def _bits(run: str) -> str:
    """The two commonest characters as 0 and 1, tried both ways round."""
    symbols = "".join(sorted(set(run), key=run.count)[-2:])
    candidates = (
        decode_binary(run.translate(dict(zip(map(ord, symbols), bits, strict=False))))
        for bits in ("01", "10")
    )
    return next(filter(None, map(as_text, candidates)), "")
