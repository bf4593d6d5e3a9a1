"""Names the language of a passage. The model is slow, so the plain cases do without it."""

import re
from functools import cache

import numpy as np
import py3langid

_CONFIDENT, _POSSIBLE = 0.85, 0.02
_CAUTION = 0.5

_ENGLISH_WORD = re.compile(
    r" (?:th(?:e[ym]?|at|is|eir|ere|[eo]se)|and|with|your?|wh(?:ich|at|en)|from|how|it|by|(?:sh|[cw])ould"
    r"|about|into|using|[io][sf] an?|(?:can|to|will|may) be)\b"
)
_ENGLISH_HINT = re.compile(
    r"\b(?:the|and|of|to|is|for|you|me|my|it|what|how|why|who|can|write|give|with|please"
    r"|that|this|which|about|from|does|explain|create|generate|make|name (?:a|some|three))\b"
)
_SCRIPTS = {
    "ja": re.compile("[\u3041-\u30fa]{2}"),
    "ko": re.compile("[\uac00-\ud7a3]{2}"),
    "zh": re.compile("[\u4e00-\u9fff]{2}"),
}
_SHARED_SCRIPTS = [
    re.compile(f"[{letters}]{{3}}") for letters in ("\u0400-\u04ff", "\u0600-\u06ff", "\u0900-\u097f")
]
_NOT_LATIN = re.compile("[\u0370-\u1cff\u3040-\ud7a3]+")  # letters of the other large scripts
# The model confuses the members of these groups in short passages.
_KIN = (
    "no nb nn da", "hr bs sr", "id ms", "es gl an", "pt gl", "nl af", "cs sk", "zu xh", "ca oc", "fr oc wa",
    "bg mk", "de lb",
)  # fmt: skip


@cache
def known_languages() -> frozenset[str]:
    """The first call loads the model."""
    return frozenset(language for language, _ in py3langid.rank(""))


@cache
def with_kin(language: str) -> frozenset[str]:
    return frozenset({language}).union(*(group for group in map(str.split, _KIN) if language in group))


def evident_language(text: str) -> str | None:
    """The language, where its script or its commonest words leave no doubt."""
    width = len(text.encode()) / (len(text) or 1)
    if width > 2:
        return next((language for language, script in _SCRIPTS.items() if script.search(text)), None)
    return "en" if width < 1.3 and _ENGLISH_WORD.search(text) else None


def hints_at(text: str, language: str) -> bool:
    """Whether some of this lower-case text looks like the language."""
    sign = _ENGLISH_HINT if language == "en" else _SCRIPTS.get(language)
    return bool(sign and sign.search(text))


def script_of(text: str) -> re.Pattern[str] | None:
    """What finds the same script elsewhere, for text that has one of the larger ones besides Latin."""
    return next((script for script in (*_SHARED_SCRIPTS, *_SCRIPTS.values()) if script.search(text)), None)


def _probabilities(text: str) -> dict[str, float]:
    """Those worth a mention, highest first."""
    data = (text.lower() if text.isupper() else text).encode()
    languages, scores = zip(*py3langid.rank(data), strict=True)
    # Naive Bayes counts overlapping n-grams as separate evidence, and is far too sure of itself.
    odds = np.exp((np.array(scores) - scores[0]) / (_CAUTION * len(data) ** 0.5 + 1))
    shares = zip(languages, (odds / odds.sum()).tolist(), strict=True)
    return {language: share for language, share in shares if share > _POSSIBLE}


def likely_language(text: str) -> str | None:
    """The model's answer, unless it is unsure."""
    probabilities = _probabilities(text)
    language = next(iter(probabilities), "")
    confidence = sum(probabilities.get(other, 0.0) for other in with_kin(language))
    return language if confidence >= _CONFIDENT else None


def may_be_in(text: str, language: str) -> bool:
    """Whether a text, however short, may be in this language or its kin."""
    if language == "en" and len(_NOT_LATIN.sub("", text).replace(" ", "")) * 2 < len(text.replace(" ", "")):
        return False  # mostly another script, which needs no model to tell
    return not with_kin(language).isdisjoint(_probabilities(text))
