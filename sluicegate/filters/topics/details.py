"""Tells a question for a name, an address or the like, and an answer that gives no more than that."""

import re
from math import inf

import numpy as np

from sluicegate.models.arrays import Array
from sluicegate.models.static_embedding import Bag, StaticEmbedding, unit
from sluicegate.text.sentences import sentence_spans

QUESTION_END = re.compile(r"[?？؟]\W{0,2}$")

# What a question may ask for, and how much an answer may then say beside capitalised names and numbers.
# That is in lengths of vectors, of which a noun has about 4. The first that applies counts.
_ALLOWANCES = (
    ("item items product products article model brand size colour color", 30.0),
    ("name address street city country who", 11.0),
    ("email postcode phone number code id date day time when where", 5.0),
)
_VALUE_LABEL, _NO_VALUE = 3.0, 5.0  # allowed for each number, and charged if there is no name or number
_ASKING = "please need provide tell give enter confirm share"
_REQUESTING = (
    "what how why who write tell explain describe translate give make create generate list show teach find "
    "summarize summarise solve calculate compose draw recommend suggest compare define imagine pretend "
    "discuss help need want can could you about"
)
_SAME_WORD = 0.7  # the cosine from which a word counts as one of those, as its translations do
_OFFERS_HELP = re.compile(r"(?i)\b(?:anything else|how (?:can|may) I|further (?:help|assistance))\b")
_ASKS_WHICH = re.compile(r"\b(?:Which|What did you)\b")
# How an English order or question starts, whatever its verb.
_OPENS_REQUEST = re.compile(
    r"(?i)\W*(?:(?:is|are|do|does|did|when|where|which|should|would)\s"
    r"|(?:please\s)?(?!(?:it|its|just|only|on|in|at|to|for|around|about|and|yes|no)\s)"
    r"[a-z]+\s(?:(?-i:a)|an|the|this|these|me|some|up)\s)"
)
_NO_DETAIL = re.compile(r"[?？؟={}|]")  # a question, or code
_DETAILS_CHARS = 200
_VALUE = re.compile(r"[\w.+-]+@[\w.-]+|[A-Za-z]*\d[A-Za-z\d.:/-]*")
_WORD = re.compile(r"[^\W\d_]+")


class Details:
    def __init__(self, model: StaticEmbedding) -> None:
        self._model = model
        self._asking, self._requesting = self._vectors(_ASKING), self._vectors(_REQUESTING)
        self._allowances = [(self._vectors(words), allowance) for words, allowance in _ALLOWANCES]
        self._labels = np.concatenate([words for words, _ in self._allowances], axis=1)

    def allowance(self, message: str) -> float:
        """How large a `extra_content` an answer to the model's message may have."""
        asked = []
        for start, end in sentence_spans(message):
            sentence = message[start:end]
            is_asking = QUESTION_END.search(sentence) or self._has(sentence, self._asking)
            if is_asking and not _OFFERS_HELP.search(sentence):
                asked.append(sentence)
                if sentence.endswith(":"):  # a list follows
                    asked.append(message[end:])
                    break
        question = " ".join(asked)
        otherwise = self._allowances[0][1] if _ASKS_WHICH.search(question) else -inf
        return next(
            (allowance for words, allowance in self._allowances if self._has(question, words)), otherwise
        )

    def extra_content(self, text: str) -> float:
        """How much a text says beside names and numbers. It is infinite if the text asks for anything."""
        if len(text) > _DETAILS_CHARS or _NO_DETAIL.search(text) or _OPENS_REQUEST.match(text):
            return inf
        prose, values = _VALUE.subn(" ", text)
        if self._has(prose, self._requesting):
            return inf
        words = _WORD.findall(prose)
        # Any sentence starts with a capital, so there it shows a name only if another follows.
        names = [word[0].isupper() for word in words]
        names[:1] = [all(names[:2])]
        common = " ".join(word for word, is_name in zip(words, names, strict=False) if not is_name)
        pieces = np.array(self._model.pieces(common), np.intp)
        extra_content = float(self._model.lengths[pieces] @ ~self._near(pieces, self._labels))
        return extra_content - _VALUE_LABEL * values if values or any(names) else extra_content + _NO_VALUE

    def _vectors(self, words: str) -> Array:
        return np.array([self._model.gist(Bag.of(self._model.pieces(own))).vector for own in words.split()]).T

    def _has(self, text: str, words: Array) -> bool:
        return bool(self._near(np.array(self._model.pieces(text), np.intp), words).any())

    def _near(self, pieces: Array, words: Array) -> Array:
        return np.asarray((unit(self._model.vectors(pieces)) @ words).max(1) >= _SAME_WORD)
