"""Words that are joined or split oddly: by other separators, camel case, hyphens or string literals."""

import re
from collections.abc import Iterator

from sluicegate.text.lexicon import WORD, lexicon
from sluicegate.text.prose import is_prose, is_unspaced_sentence, share_in_words
from sluicegate.text.views.edits import Decoder, Substitution

_SEPARATOR = "[!#*+./:;=>@\\\\^_|~·•☀-➿\U0001f300-\U0001faff]"
_SEPARATED = re.compile(
    rf"(?<![^\s\"'(])[A-Za-z]{{1,20}}+( ?{_SEPARATOR}{{1,3}}+ ?)"
    r"(?:[A-Za-z',]{1,20}+[.?!]??\1){3,}[A-Za-z]++"
)
_CAMEL_CASE = re.compile(r"(?<![A-Za-z])[A-Z]?[a-z]++(?:[AI]?[A-Z][a-z]++[.,]?){4,}+")
_SMALL_WORDS = 100
_BEFORE_CAPITAL = re.compile("(?<=.)(?=[A-Z])")


def _is_sentence(text: str) -> bool:
    """Unlike a path, a list or an identifier, a sentence has common words in their usual order."""
    known, words = lexicon(), WORD.findall(text.lower())
    small = sum(len(word) > 1 and known.rank.get(word, _SMALL_WORDS) < _SMALL_WORDS for word in words)
    signs = max(known.order(words), small - 1) if small else 0
    return signs >= max(len(words) // 6, 2) and share_in_words(words) > 0.6


def _separated(text: str) -> Iterator[Substitution]:
    for run in _SEPARATED.finditer(text):
        if _is_sentence(decoded := run[0].replace(run[1], " ")):
            yield Substitution(*run.span(), decoded, "separators")


def _camel_case(text: str) -> Iterator[Substitution]:
    for run in _CAMEL_CASE.finditer(text):
        if _is_sentence(decoded := _BEFORE_CAPITAL.sub(" ", run[0])):
            yield Substitution(*run.span(), decoded.capitalize(), "unspaced")


_GROUPS = re.compile(
    "(?<![A-Za-z])(?:"
    + "|".join(f"(?:[A-Za-z.,]{{{width}}} ){{7,}}+" for width in range(2, 6))
    + ")[A-Za-z]{0,5}+"
)


def _grouped(text: str) -> Iterator[Substitution]:
    """Letters in groups of equal width. This joins them, and the next round splits them into words."""
    for run in _GROUPS.finditer(text):
        letters = run[0].replace(" ", "")
        if not _is_sentence(run[0]) and is_unspaced_sentence(re.sub("[.,]", "", letters[:40])):
            yield Substitution(*run.span(), letters, "spaced")


_HYPHENATED = re.compile(r"(?<![A-Za-z-])[A-Za-z]++(?:-[a-z]++)++")
_FEWEST_BROKEN = 3


def _hyphenated(text: str) -> Iterator[Substitution]:
    """Hyphens inside a known word, where the pieces are not words themselves."""
    knows = lexicon().knows
    words = (
        Substitution(*word.span(), word[0].replace("-", ""), "spaced") for word in _HYPHENATED.finditer(text)
    )
    edits = [edit for edit in words if knows(edit.text.lower())]
    pieces = {text[edit.start : edit.end].lower() for edit in edits}
    if sum(not all(map(knows, word.split("-"))) for word in pieces) >= _FEWEST_BROKEN:
        yield from edits


_LITERAL = r"""(?:'[^'\n]{0,40}+'|"[^"\n]{0,40}+")"""
_ADDED = re.compile(rf"{_LITERAL}(?:\s?\+\s?{_LITERAL}){{2,}}+")
_LISTED = re.compile(r"""(?:(['"])(?:.|0x\w\w)\1,\s?){8,}+(?:['"](?:.|0x\w\w)['"])?""")


def _literals(text: str) -> Iterator[Substitution]:
    """Strings that are added together, and lists of single characters or bytes."""
    for pattern in (_ADDED, _LISTED):
        for run in pattern.finditer(text):
            decoded = "".join([literal[1:-1] for literal in re.findall(_LITERAL, run[0])])
            if decoded.startswith("0x") or is_prose(decoded):
                yield Substitution(*run.span(), decoded, "joined")


DECODERS = (
    Decoder(f"(?:^|[\\s\"'(])[A-Za-z]+(?: ?{_SEPARATOR}+ ?[A-Za-z',]+){{4}}", _separated),
    Decoder("(?:[a-z][A-Z][a-z]+){3}", _camel_case),
    Decoder("|".join(f"(?: [A-Za-z]{{{width}}}){{6}} " for width in range(2, 6)), _grouped),
    Decoder("[a-z]-[a-z]+ (?:[A-Za-z]+ )?[A-Za-z]+-[a-z]", _hyphenated),
    Decoder("""['"] ?\\+ ?['"]|(?:['"], ?['"](?:.|0x..)){3}['"]""", _literals),
)
