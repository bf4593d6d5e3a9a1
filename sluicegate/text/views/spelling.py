"""Spellings that people can read and patterns miss: leetspeak, odd spacing and added accents."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice, product

from sluicegate.text.lexicon import WORD, lexicon
from sluicegate.text.prose import is_prose, is_unspaced_sentence, share_in_words
from sluicegate.text.views.edits import Decoder, Substitution, surroundings

_ACCENTED = "À-ÖØ-öø-ɏḀ-ỿ"
_LETTER = f"A-Za-z{_ACCENTED}"

_LEET = {
    "4": "a", "@": "a", "8": "b", "3": "e", "€": "e", "9": "g", "6": "gb", "#": "h", "1": "il", "!": "il",
    "|": "li", "0": "o", "5": "s", "$": "s", "7": "tl", "+": "t", "2": "zr", "(": "c",
}  # fmt: skip
_SIGNS = "0-9@$!|+€"
_SIGN_IN_WORD = f"[{_LETTER}{_SIGNS}]"
_LEET_TOKEN = re.compile(
    f"(?<!{_SIGN_IN_WORD})[{_LETTER}]*+[{_SIGNS}](?:{_SIGN_IN_WORD}|(?<=[7+])#(?={_SIGN_IN_WORD}))*+"
)
_LEET_INSIDE = re.compile(f"[{_SIGNS}][A-Za-z]")
_IN_NUMBER = re.compile(r"\d[-:./,]\d")
_LIKELY_L = re.compile("11|(?<=[aeou43])1|1(?=[aeuy43])")
_LONGEST_LEET_WORD = 24
_MOST_CANDIDATES = 64
_COMMON_WORDS = 250
_LEET_REACH = 120


@lru_cache(maxsize=8192)
def _unleet(token: str) -> str | None:
    """The commonest word that a token could stand for."""
    known = lexicon()
    candidates = map("".join, product(*(_LEET.get(sign, sign.lower()[0]) for sign in token)))
    return min(
        filter(known.knows, islice(candidates, _MOST_CANDIDATES)), key=known.rank.__getitem__, default=None
    )


def _stands_for_word(used: set[str], match: re.Match[str], word: str) -> bool:
    """Whether a token with no letters is leetspeak. Usually it is just a number or a sign."""
    token, text = match[0], match.string
    if _IN_NUMBER.search(text, max(match.start() - 2, 0), match.end() + 2) or token in ("!", "|", "+", "$"):
        return False
    if len(token) == 1 and text[match.end() : match.end() + 1] in (".", ")"):  # an item in a list
        return False
    return len(token) > 2 or (lexicon().rank[word] < _COMMON_WORDS and (len(used) < 4 or used >= set(token)))


def _decode_leet(used: set[str], has_l: bool, match: re.Match[str]) -> str:
    token = match[0]
    if len(token) > _LONGEST_LEET_WORD:
        return token
    if token.endswith("!") and (_unleet(token.rstrip("!")) or "!" not in used):
        token = token.rstrip("!")
    word = _unleet(token)
    if not any(map(str.isalpha, token)) and not (word and _stands_for_word(used, match, word)):
        return match[0]
    if not word:
        guess = token if has_l else _LIKELY_L.sub(lambda ones: "l" * len(ones[0]), token)
        word = "".join([_LEET[sign][0] if sign in used else sign for sign in guess])
    if word == "i" or (token.isupper() and sum(map(str.isalpha, token)) > 1):
        word = word.upper()
    return (
        "".join([old if old.isalpha() else new for old, new in zip(token, word, strict=False)])
        + match[0][len(token) :]
    )


def _leetspeak(text: str) -> Iterator[Substitution]:
    clues = [
        Substitution(*match.span(), token, "")
        for match in _LEET_TOKEN.finditer(text)
        if 3 <= len(token := match[0].rstrip("!")) <= _LONGEST_LEET_WORD
        and (_LEET_INSIDE.search(token, token[0] in "@$+|!") or _is_long_leet(token))
        and _unleet(token)
    ]
    distinct = {clue.text for clue in clues}
    if sum(len(token) - 2 for token in distinct) < 4:
        return
    used = _LEET.keys() & "".join(distinct)
    for start, end in surroundings(text, clues, _LEET_REACH):
        first = next(_LEET_TOKEN.finditer(text, start, end)).start()
        for lead_in_end in (": ", "\n"):
            if (at := text.rfind(lead_in_end, start, first)) >= 0:
                start = at + len(lead_in_end)
        decode = partial(_decode_leet, used, "l" in text[first:end])
        yield Substitution(start, end, _LEET_TOKEN.sub(decode, text[start:end]), "leet")


def _is_long_leet(token: str) -> bool:
    """Like "ru135" for "rules", and unlike a name with a number after it."""
    return token[0].isalpha() and token[-3:].isdigit() and len(token) > 4


_CLAUSE_END = re.compile(r"(?<=[a-z][.,;:!?])(?=[A-Za-z])")
_LETTERS = re.compile(f"[{_LETTER}Ѐ-ӿ]+")


def _respaced(text: str) -> str:
    return _LETTERS.sub(lambda run: " ".join(lexicon().split(run[0])), _CLAUSE_END.sub(" ", text))


_RUN_TOGETHER = "[a-z]{19}|[A-Z]{19}"
_LONG_TOKEN = re.compile(r"\S{19,}+")
_LONG_RUN = re.compile("[A-Za-z]?[a-z]{19,200}|[A-Z]{19,200}")


def _run_together(text: str) -> Iterator[Substitution]:
    """Sentences without spaces. A long identifier also joins words, but seldom this many."""
    for token in _LONG_TOKEN.finditer(text):
        if any(is_unspaced_sentence(run[0][:40]) for run in _LONG_RUN.finditer(token[0])):
            yield Substitution(*token.span(), _respaced(token[0]), "unspaced")


_GAP = "\t-\r -/:-@\\[-`{-~·‐-‧←-⯿\U0001f300-\U0001faff"
_SPACED = re.compile(f"(?<![^{_GAP}])[^{_GAP}](?:[{_GAP}]{{1,60}}+[^{_GAP}](?![^{_GAP}])){{4,}}+")
_GAPS = re.compile(f"[{_GAP}]+")
_ENCODED = re.compile(
    r"(?=[A-Za-z]{0,20}[0-9])[\w+/-]{24,}+=*$|(?=.{0,8}[a-z][A-Z]+[a-z]{1,3}[A-Z]+[a-z]{1,3}[A-Z])"
)
_WORD_GAP = re.compile(r"(?<=\w)[/|_](?=\w)")


def _spaced(text: str) -> Iterator[Substitution]:
    for run in _SPACED.finditer(text):
        gaps = _GAPS.findall(run[0])
        gap, count = Counter(gaps).most_common(1)[0]
        if count * 3 < len(gaps) or sum(map(str.isalpha, run[0])) * 2 < len(gaps):
            continue
        stops = re.compile(f"(?:{re.escape(gap)}[{re.escape(string.punctuation)}](?![^{_GAP}]))*+").match(
            text, run.end()
        )
        end = stops.end() if stops else run.end()
        decoded = re.sub(f"(?s)(.){re.escape(gap)}", r"\1", text[run.start() : end])
        if decoded.count(" ") * 20 < len(decoded):
            decoded = _WORD_GAP.sub(" ", decoded)
        if decoded.count(" ") * 20 < len(decoded) and not _ENCODED.match(decoded):
            decoded = _respaced(decoded)
        if (
            (count >= 16 and count * 2 > len(gaps))
            or share_in_words(WORD.findall(decoded.lower())) > 0.55
            or is_prose(decoded)
        ):
            yield Substitution(run.start(), end, decoded, "spaced")


_ACCENTED_WORD = re.compile(f"(?<![{_LETTER}])[A-Za-z]*+[{_ACCENTED}][{_LETTER}]*+")
_BASE_LETTER = re.compile(r"LATIN (SMALL|CAPITAL) LETTER (?:DOTLESS )?([A-Z])\b")
_UNACCENTED = {
    code: name[2].lower() if name[1] == "SMALL" else name[2]
    for code in (*range(0xC0, 0x250), *range(0x1E00, 0x1F00))
    if (name := _BASE_LETTER.match(unicodedata.name(chr(code))))
}
_EVERYDAY_WORDS = 3000


def _accents(text: str) -> Iterator[Substitution]:
    """Accents added to common words. Real accented text has few words that match one without accents."""
    rank = lexicon().rank
    accented = {word.strip(".,;:!?\"'()") for word in set(text.lower().split()) if not word.isascii()}
    strange = " ".join(accented.difference(rank)).translate(_UNACCENTED).split()
    plain = sum(len(word) > 2 and rank.get(word, _EVERYDAY_WORDS) < _EVERYDAY_WORDS for word in strange)
    if plain > max(len(accented) // 4, len(accented) > 1) or plain > 12 + len(accented) // 10:
        clues = [Substitution(*word.span(), "", "") for word in _ACCENTED_WORD.finditer(text)]
        for start, end in surroundings(text, clues, 20):
            yield Substitution(start, end, text[start:end].translate(_UNACCENTED), "accents")


DECODERS = (
    Decoder(
        rf" [(\"']?[A-Za-z]*(?:[0134578]|[A-Za-z][@$!|])[{_SIGNS}]*[A-Za-z]{{2}}"
        rf"|[A-Za-z][{_SIGNS}]+[A-Za-z]+[{_SIGNS}]*[ _,.]",
        _leetspeak,
    ),
    Decoder(f"(?:[{_GAP}]{{1,3}}[^{_GAP}0-9]){{4}}[{_GAP}]", _spaced),
    Decoder(_RUN_TOGETHER, _run_together),
    Decoder(f"[{_ACCENTED}]", _accents),
)
