"""Cuts prose, markup and code into sentences, lines and tags."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from sluicegate.text.values import Value
from sluicegate.text.views.hidden import hidden_edits

_INLINE_TAGS = "a|b|i|u|em|strong|code|img|sub|sup"
TAG = re.compile(
    rf"<!--|-->|<(?P<slash>/?)(?!(?:{_INLINE_TAGS})[\s>])(?P<name>[^\W\d][\w:-]{{0,40}}+)(?:\s[^<>]{{0,300}}+)?/?>"
    r"|\[(?P<square_slash>/?)(?P<square_name>[A-Z][A-Z_ ]{2,30}+)\]"
)
_END = re.compile(
    r"""(?:[.!?](?<!\b[A-Z]\.)(?<!\b[DM]r\.)(?<!\.\w\.)(?<!\b\d\.)["')\]”’]?(?=[ \t]++[^a-z]|[A-Z][a-z]++\s)
      | [。！？।؟][”’」）]? | \\n | (?=\n) )""",
    re.VERBOSE,
)
_WRAPPED = re.compile(r"(?<=[^\n]{50}[a-z,])\r?\n[ \t]*+[a-z]++[ ,.]")
_LONGEST = 400  # characters
_PIECE = re.compile(rf"\S.{{0,{_LONGEST}}}\S*+", re.DOTALL)


class Gap(IntEnum):
    """What parts a sentence from the one before it."""

    NONE = auto()
    SPACE = auto()
    LINE = auto()
    PARAGRAPH = auto()
    VALUE = auto()


class Sentence(NamedTuple):
    text: str
    start: int  # in the text that its value was found in
    end: int
    gap: Gap
    value: int  # the index of the value that it stands in
    offset: int  # in that value


def sentences_of(values: Sequence[Value]) -> list[Sentence]:
    sentences = []
    for index, (view, _, is_fixed) in enumerate(values):
        done = 0
        for start, end in () if is_fixed else sentence_spans(view.text):
            space = view.text[done:start]
            lines = space.count("\n")
            gap = Gap.PARAGRAPH if lines > 1 else Gap.LINE if lines else Gap.SPACE if space else Gap.NONE
            span = view.origin(start, end)
            sentences.append(Sentence(view.text[start:end], *span, gap if done else Gap.VALUE, index, start))
            done = end
    return sentences


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    edges = {end.end() for end in _END.finditer(text) if not _WRAPPED.match(text, end.end())}
    for tag in TAG.finditer(text):
        edges.difference_update(range(*tag.span()))
        edges.update(tag.span())
    for run in () if text.isascii() else hidden_edits(text):
        edges.update((run.start, run.end))
    start = 0
    for end in (*sorted(edges), len(text)):
        for piece in _PIECE.finditer(text, start, end):
            yield piece.start(), piece.start() + len(piece[0].rstrip())
        start = end
