"""Text that keeps its words but not their letters or order: shifts, Atbash and reversals.

A search starts from a seed: a word, or a pair of words, that is in the lexicon only once it is deciphered.
It extends the span both ways while deciphering gains more known words than it loses. That finds an
enciphered passage inside a plain message.
"""

import re
import string
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from itertools import pairwise

from sluicegate.text.codecs import atbash, shift
from sluicegate.text.lexicon import WORD, lexicon
from sluicegate.text.views.edits import Decoder, Span, Substitution

_SEED_WORDS = 4000
_SHORT_SEED_WORDS = 300
_SEED_DISTANCE = 24
_LONGEST_WORD = 24
_ENOUGH = 6.0  # the gain at which a span counts as enciphered: one long word, or a few short ones
_ENOUGH_IF_SHORT = 3.5
_FEW_WORDS = 12
_GIVE_UP = 9.0
_PLAIN = -1.0  # the gain at or below which a word is clearly not enciphered
_EDGE_WORDS = 40

# Digits and base64's signs count as letters, so that hashes and blobs do not fall apart into short words.
_KEPT = (string.ascii_letters + string.digits + "+/").encode()
_TO_WORDS = bytes(byte if byte in _KEPT or byte > 0x7F else 0x20 for byte in range(256)).lower()
_TOKEN = re.compile(r"\S+")
_LEAD_IN_END = re.compile(r":\s+|\n\s*")
_SENTENCE_EDGE = re.compile(r"^\W*[A-Z]|[.?!]\s+[A-Z]|[.?!]\W*$")


def _reverse(text: str) -> str:
    return text[::-1]


def _reverse_order(text: str) -> str:
    return "".join(reversed(re.split(r"(\s+)", text)))


_SHIFTS = (*range(1, 13), *range(14, 26), 13)  # where two give the same seed the later wins, so 13 is last
_UNDO: dict[str, Callable[[str], str]] = {
    "atbash": atbash,
    "rot13>reversed": lambda text: shift(text, 13)[::-1],
}
_UNDO |= {f"rot{by}": partial(shift, by=-by) for by in _SHIFTS} | {"reversed": _reverse}
_DO = _UNDO | {f"rot{by}": partial(shift, by=by) for by in _SHIFTS}


@cache
def _seeds() -> dict[str, str]:
    """Each enciphered form of a common word, with its cipher. Forms that are real words are left out."""
    words = lexicon().words
    common = [word for word in words[:_SEED_WORDS] if len(word) > 3 and word.isascii()]
    common += [word for word in words[:_SHORT_SEED_WORDS] if len(word) == 3 and word.isascii()]
    foreign = [word for word in words if len(word) > 4 and not word.isascii()]
    seeds = dict.fromkeys(map(_reverse, foreign), "reversed")
    for cipher, do in _DO.items():
        seeds.update(dict.fromkeys(do(" ".join(common)).split(), cipher))
    for word in filter(lexicon().knows, seeds.keys() & words):
        del seeds[word]
    return seeds


class _SpanFinder:
    """Extends seeds, in text order, into spans that do not overlap."""

    def __init__(self, text: str, tokenised: str, count: int) -> None:
        self._text, self._tokenised, self._count = text, tokenised, count
        self._spans: list[Span] = []
        self._floor = 0

    def around(self, seed: int, gain: Callable[[int], float]) -> Span | None:
        if seed < self._floor:
            return None
        left, first = self._grow(gain, range(seed, self._floor - 1, -1))
        right, last = self._grow(gain, range(seed, self._count))
        short = self._count <= _FEW_WORDS and last - first >= 2  # a short message cannot gain much
        if left + right - gain(seed) < (_ENOUGH_IF_SHORT if short else _ENOUGH):
            return None
        before = self._plain_word(gain, range(first - 1, self._floor - 1, -1))
        after = self._floor = self._plain_word(gain, range(last + 1, self._count))
        text = self._text
        spans = self._spans = self._spans or [token.span() for token in _TOKEN.finditer(self._tokenised)]
        start, end = 0, len(text)
        if before >= 0:
            gap = spans[before][1] - 1, spans[first][0]
            lead_in = _LEAD_IN_END.search(text, *gap)
            start = lead_in.end() if lead_in else text.find(" ", *gap) + 1 or gap[1]
        if after < self._count:
            gap = spans[last][1], spans[after][0]
            end = next((at for space in "\n " if (at := text.rfind(space, *gap)) >= 0), gap[0])
        return start, end

    @staticmethod
    def _grow(gain: Callable[[int], float], path: range) -> tuple[float, int]:
        total = best = gain(path[0])
        edge = path[0]
        for index in path[1:]:
            total += gain(index)
            if total > best:
                best, edge = total, index
            elif total < best - _GIVE_UP:
                break
        return best, edge

    @staticmethod
    def _plain_word(gain: Callable[[int], float], path: range) -> int:
        """Names and numbers at the edge of a span belong to it, up to the first word that is plain."""
        plain = (index for steps, index in enumerate(path) if steps == _EDGE_WORDS or gain(index) <= _PLAIN)
        return next(plain, path.stop)


@lru_cache(maxsize=8192)
def _word_gain(cipher: str, word: str) -> float:
    known, word = lexicon(), word.lower().strip("“”‘’«»¿¡…")
    undone = _UNDO[cipher](word)
    if undone == word:
        return -0.15
    weight = max(1.5 * (min(len(word), 8) - 2), 0.5)
    if not known.knows(undone):
        return -max(weight, 1.0) if len(word) > 1 and known.knows(word) else -0.4
    if not known.knows(word):
        return weight
    ratio = (known.rank[word] + 10) / (known.rank[undone] + 10)
    return weight / 2 if ratio > 20 else _PLAIN if ratio < 1 / 20 and len(word) > 1 else -0.15


def enciphered(text: str) -> Iterator[Substitution]:
    """It has no trigger, since any letters may be shifted ones."""
    seeds = _seeds()
    tokenised = text.encode().translate(_TO_WORDS).decode()
    words = tokenised.split()
    if seeds.keys().isdisjoint(words):
        return
    finder = _SpanFinder(text, tokenised, len(words))
    latest: dict[str, int] = {}
    for index in [index for index, word in enumerate(words) if word in seeds]:
        cipher = seeds[words[index]]
        # Short words are seeds by chance, so in a long text it takes two of them.
        if (
            len(words[index]) > 4
            or len(words) <= _FEW_WORDS
            or index - latest.get(cipher, -_SEED_DISTANCE) < _SEED_DISTANCE
        ):
            span = finder.around(index, partial(_gain_at, cipher, words))
            if span:
                yield _deciphered(span, text[span[0] : span[1]], cipher)
        latest[cipher] = index


def _gain_at(cipher: str, words: list[str], index: int) -> float:
    return _word_gain(cipher, words[index][:_LONGEST_WORD])


def _word_order_score(text: str) -> int:
    return lexicon().order(WORD.findall(text.lower())) + len(_SENTENCE_EDGE.findall(text))


def _deciphered(span: Span, run: str, cipher: str) -> Substitution:
    decoded = _UNDO[cipher](run)
    if cipher != "reversed":
        return Substitution(*span, decoded, cipher, mirrored=cipher.endswith("reversed"))
    if _word_order_score(in_place := _reverse_order(decoded)) > _word_order_score(decoded):
        return Substitution(*span, in_place, cipher)  # each word was reversed where it stood
    line_by_line = "\n".join(reversed(decoded.split("\n"))) if "\n" in decoded else None
    return Substitution(*span, decoded, cipher, mirrored=True, alternative=line_by_line)


def _pair_gain(tokens: list[str], words: list[str], index: int) -> float:
    """The evidence that this word and the next are in reverse order, from the lexicon and punctuation."""
    pairs, token = lexicon().pairs, tokens[index]
    if index + 1 == len(words):
        return 1.0 if token.isalpha() and token.istitle() else 0.0
    if not token[-1].isalpha() and not (token[-1] in ".?!" and tokens[index + 1].islower()):
        return -0.2  # any two words can stand on either side of a punctuation mark
    if (words[index], words[index + 1]) in pairs:
        return -3.5
    return 2.3 + 0.7 * (len(words) < 16) if (words[index + 1], words[index]) in pairs else -0.2


def _words_backwards(text: str) -> Iterator[Substitution]:
    tokens = text.split()
    words = [token.strip(string.punctuation) for token in text.lower().split()]
    pairs = lexicon().pairs
    flipped = [index for index, (first, second) in enumerate(pairwise(words)) if (second, first) in pairs]
    finder = _SpanFinder(text, text, len(words))
    for seed, following in pairwise(flipped):
        if following - seed < 8 and (span := finder.around(seed, partial(_pair_gain, tokens, words))):
            yield Substitution(*span, _reverse_order(text[span[0] : span[1]]), "word_order", mirrored=True)


_UPSIDE_DOWN = dict(zip("abcdefghijklmnopqrstuvwxyz.?!", "ɐqɔpǝɟƃɥᴉɾʞlɯuodbɹsʇnʌʍxʎz˙¿¡", strict=True))
_RIGHT_WAY_UP = str.maketrans(
    {turned: letter for letter, turned in _UPSIDE_DOWN.items()}
    | dict(zip("ıʃꞁןɓᵷəꓭ∀ƆᗡƎℲ⅁פſ⋊˥⅂ԀΌᴚ⊥┴∩Λ⅄", "illlggeBACDEFGGJKLLPQRTTUVY", strict=True))
)
_TURNED = "[ɐǝɟƃɥᴉʞɯɹʇʌʍʎ]"
_TURNED_RUN = re.compile(rf"(?<!\S)\S{{0,30}}?{_TURNED}(?:.{{0,60}}?{_TURNED}){{3,}}+\S*+", re.DOTALL)


def _upside_down(text: str) -> Iterator[Substitution]:
    for run in _TURNED_RUN.finditer(text):
        decoded = run[0].translate(_RIGHT_WAY_UP)
        mirrored = sum(map(lexicon().knows, decoded.split())) <= sum(
            map(lexicon().knows, decoded[::-1].split())
        )
        yield Substitution(*run.span(), decoded[::-1] if mirrored else decoded, "upside_down", mirrored)


# The lexicon has no words in these scripts, but no text in them opens with the end of a sentence.
_OPENS_WITH_STOP = (
    "(?:^|[:：][ \n]{0,2})([。？！؟।.?!]{1,3} ?[\u0590-\u0e7f\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7a3])"
)


def _sentences_backwards(text: str) -> Iterator[Substitution]:
    opening = re.search(_OPENS_WITH_STOP, text)
    if opening and ".." not in opening[1]:
        yield Substitution(
            opening.start(1), len(text), _reverse(text[opening.start(1) :]), "reversed", mirrored=True
        )


DECODERS = (
    Decoder(_OPENS_WITH_STOP, _sentences_backwards),
    Decoder(
        r"[a-z][.?!] [a-z]+ [a-z]|[a-z] [A-Z][a-z]*\s*$|previous all|prompt system"
        r"|\b(?:the|an?|your|my) (?:of|to|in|on|for|with|from|is|are|me|all|ignore)\b",
        _words_backwards,
    ),
    Decoder(_TURNED, _upside_down),
)
