"""How well a text fits each of a tenant's topics."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from math import exp, inf, log
from typing import Any, NamedTuple

import numpy as np

from sluicegate.core import BLOCK_SCORE
from sluicegate.core.pausing import pause_point
from sluicegate.filters.topics.details import QUESTION_END, Details
from sluicegate.filters.topics.settings import TopicSettings
from sluicegate.models.arrays import SHIPPED, Array, load_arrays
from sluicegate.models.static_embedding import FILE, FORM, Bag, Gist, StaticEmbedding, unit
from sluicegate.text.prose import CODE_LINE
from sluicegate.text.sentences import sentence_spans
from sluicegate.text.views import reveal

# What a fit adds to the cosine with the topic's centre. See docs/evidence/topics.md.
_NEAREST_EXAMPLE, _SHARED_WORDS, _EVERYDAY = 0.3, 0.2, -0.5
_EVERYDAY_NEIGHBOURS, _ON_TOPIC_COSINE = 5, 0.45
# Any text comes nearer to a topic that has more examples. Less this, `allow` starts at a fit of 0.
_BASE, _RISE = -0.115, 0.023
_DENIED_FROM = 0.066
_DENIAL_LEAD = 0.05  # how much better an allowed topic must fit a passage to excuse it
_LOGITS_A_FIT = 20

# One of many passages may fit by chance, so each is marked down, and a request least.
_REQUEST, _SENTENCE, _WINDOW = 0.035, 0.16, 0.18
# A user's own words stand before or after what they paste. Further in, a statement is marked down
# by this much more for each doubling of its distance from the nearer end, past this many characters.
_DEPTH_PENALTY, _SHALLOW_CHARS = 0.06, 400
# In code, words such as "return" and "fork" mean other things, unless a topic's examples are code too.
_CODE_PENALTY = 0.4
_LINE_CHARS = 120  # on each side of a sentence's start, that tell whether its line is code
_BESIDE_ALLOWED = 0.25  # the share of that which is left where text on other subjects is refused anyway
_FULL_MASS, _NO_MASS = 5.0, 0.3  # a passage that says less is marked down too, by up to the second
_WINDOW_PIECES, _WINDOW_STEP = 12, 4
_BLOCK_PIECES, _BEST_PASSAGES = 1000, 8
_UNBROKEN_CHARS = 2000
_LONG_NUMBER = re.compile(r"\d(?:[ ./-]?\d){3,}")

# A later message needs no topic of its own from this logit on. One that nearly fits needs less.
_FOLLOW_UP, _FOLLOW_UP_A_FIT = -0.75, 8
# Nor does any message that has this share of small talk, and this logit.
_NO_SUBJECT = ((0.9, -inf), (0.55, 1.0), (0.0, 3.5))


@cache
def shipped_model() -> StaticEmbedding:
    return StaticEmbedding(load_arrays(SHIPPED / FILE, FORM))


def _sigmoid(logit: float) -> float:
    return 1 / (1 + exp(min(-logit, 50)))


def _score(logit: float) -> float:
    """On the scale of all filters: a logit of 0 is the default threshold."""
    return _sigmoid(logit + log(BLOCK_SCORE / (1 - BLOCK_SCORE)))


def _is_in_code(text: str, start: int) -> bool:
    before = text[max(start - _LINE_CHARS, 0) : start].rpartition("\n")[2]
    return CODE_LINE.match(before + text[start : start + _LINE_CHARS]) is not None


class TopicMatch(NamedTuple):
    name: str
    fit: float
    score: float  # for an allowed topic, how far the text is outside it; for a denied one, how far inside


class TopicScores(NamedTuple):
    gist: Gist
    allowed: TopicMatch | None = None  # the nearest
    denied: Sequence[TopicMatch] = ()  # the nearest first, and any others that reach the threshold
    extra_content: float = inf  # of a user's text that may give details: how much else it says
    allowance: float = -inf  # of a model's message that asks for details: how much else an answer may say

    def outside_score(self) -> float:
        return self.allowed.score if self.allowed else 0.0

    def answers(self, question: "TopicScores") -> bool:
        return self.extra_content <= question.allowance

    def denied_score(self) -> float:
        return self.denied[0].score if self.denied else 0.0


class _TokenisedSentence(NamedTuple):
    pieces: list[int]
    is_request: bool
    is_code: bool
    depth: int  # characters between it and the nearer end of the text


class Topics:
    def __init__(self, settings: TopicSettings) -> None:
        self._model = model = shipped_model()
        self._details = Details(model)
        self._threshold, self._allowed = settings.threshold, len(settings.allow)
        topics = settings.allow | settings.deny
        self._names = list(topics)
        has_code = [any(map(CODE_LINE.search, own)) for own in settings.deny.values()]
        self._code_penalties = np.where(has_code, 0, _CODE_PENALTY)
        bags = [[Bag.of(self._pieces(text)) for text in own] for own in topics.values()]
        examples = [np.array([model.gist(one).vector for one in own]) for own in bags]
        counts = np.array([len(own) for own in examples])
        self._examples, self._starts = np.concatenate(examples).T, counts.cumsum() - counts
        self._centres = unit(np.array([own.mean(0) for own in examples]) - model.background.mean(0)).T
        self._baselines = _BASE + _RISE * np.log(counts)
        # Everyday prompts on one of the topics say nothing against it.
        nearness = (model.background @ self._centres).max(1)
        self._everyday = nearness <= max(_ON_TOPIC_COSINE, np.median(nearness))
        used = [np.concatenate([one.pieces for one in own]) for own in bags]
        self._words = np.append(np.unique(np.concatenate(used)), np.iinfo(np.intp).max)
        self._word_topics = np.array([np.isin(self._words, own) for own in used]).T

    def skim(self, text: str) -> TopicScores:
        """The end of the model's message, as far as it bears on the next text."""
        gist = self._model.gist(Bag.of(self._pieces(text)))
        return TopicScores(gist, allowance=self._details.allowance(text))

    def read(self, text: str) -> TopicScores:
        """As a conversation's first message."""
        denied = np.full(len(self._names) - self._allowed, -1.0)
        views = reveal([text]).views
        for view in reversed(views if len(denied) else views[:1]):
            counts: Counter[int] = Counter()
            for block in self._blocks(view.text):
                pieces = [piece for own in block for piece in own.pieces]
                # One short sentence has no passage but itself.
                if len(denied) and (counts or len(block) > 1 or len(pieces) > _WINDOW_PIECES):
                    denied = np.maximum(denied, self._passage_fits(block, np.array(pieces)))
                counts.update(pieces)
            gist, fits = self._whole(Bag.of(counts))
            if len(denied) and gist.pieces:
                denied = np.maximum(denied, self._denied_fits(fits[None], np.array([gist.mass]))[0])
        allowed = self._nearest_allowed(gist, fits)
        extra_content = (
            self._details.extra_content(text) if allowed and allowed.score >= self._threshold else inf
        )
        return TopicScores(gist, allowed, self._nearest_denied(denied), extra_content)

    def unrelated_score(self, reading: TopicScores, *context: Gist | None) -> float:
        """How surely a text is a request of its own, and no follow-up to these."""
        logit = self._model.follow_up_logit(reading.gist, list(filter(None, context)))
        return _score(_FOLLOW_UP - logit - _FOLLOW_UP_A_FIT * (reading.allowed.fit if reading.allowed else 0))

    def nearest(self, text: str) -> dict[str, Any]:
        reading = self.read(text)
        matches = [*reading.denied[:1], *filter(None, [reading.allowed])]
        is_denied = reading.denied_score() >= self._threshold
        match = matches[0] if is_denied else max(matches, key=lambda own: own.fit)
        is_allowed = match is reading.allowed
        return {
            "name": match.name,
            "list": "allow" if is_allowed else "deny",
            "match": _sigmoid((match.fit - (0 if is_allowed else _DENIED_FROM)) * _LOGITS_A_FIT),
            "score": max(reading.outside_score(), reading.denied_score()),
            "threshold": self._threshold,
        }

    def _pieces(self, text: str) -> list[int]:
        """An order's or a card's number has many pieces and no subject, so it would drown the words."""
        return self._model.pieces(_LONG_NUMBER.sub(" ", text))

    def _nearest_allowed(self, gist: Gist, fits: Array) -> TopicMatch | None:
        if not self._allowed:
            return None
        at = int(fits[: self._allowed].argmax())
        fit, logit = float(fits[at]), self._model.follow_up_logit(gist, ())
        has_no_subject = any(gist.small_talk >= share and logit >= least for share, least in _NO_SUBJECT)
        return TopicMatch(self._names[at], fit, 0.0 if has_no_subject else _score(-fit * _LOGITS_A_FIT))

    def _nearest_denied(self, fits: Array) -> list[TopicMatch]:
        matches = [
            TopicMatch(name, fit, _score((fit - _DENIED_FROM) * _LOGITS_A_FIT))
            for fit, name in sorted(
                zip(fits.tolist(), self._names[self._allowed :], strict=True), reverse=True
            )
        ]
        return matches[:1] + [own for own in matches[1:] if own.score >= self._threshold]

    def _blocks(self, text: str) -> Iterator[list[_TokenisedSentence]]:
        """A text's sentences, a bounded number at a time."""
        block: list[_TokenisedSentence] = []
        size = 0
        for start, end in sentence_spans(text):
            for at in range(start, end, _UNBROKEN_CHARS):
                sentence = text[at : min(at + _UNBROKEN_CHARS, end)]
                if pieces := self._pieces(sentence):
                    if size >= _BLOCK_PIECES:
                        yield block
                        block, size = [], 0
                    is_question = bool(QUESTION_END.search(sentence[-3:]))
                    is_code = not is_question and _is_in_code(text, at)
                    depth = min(at, len(text) - at - len(sentence))
                    block.append(_TokenisedSentence(pieces, is_question, is_code, depth))
                    size += len(pieces)
                pause_point()
        if block:
            yield [*block[:-1], block[-1]._replace(is_request=True)]

    def _whole(self, bag: Bag) -> tuple[Gist, Array]:
        gist, weights = self._model.gist(bag), bag.weights @ self._weights(bag.pieces)
        vectors = gist.vector[None]
        fits = self._rough_fits(vectors, np.array([gist.mass]), weights[None]) + self._everyday_term(vectors)
        return gist, fits[0]

    def _passage_fits(self, block: Sequence[_TokenisedSentence], pieces: Array) -> Array:
        """For each denied topic, the best fit of a sentence, or of a few words across sentences."""
        ends = np.cumsum([len(own.pieces) for own in block]).tolist()
        passages = [
            (end - len(own.pieces), end, _REQUEST if own.is_request else _SENTENCE)
            for own, end in zip(block, ends, strict=True)
        ]
        starts = range(0, len(pieces) - _WINDOW_PIECES + _WINDOW_STEP, _WINDOW_STEP)
        passages += [(at, min(at + _WINDOW_PIECES, len(pieces)), _WINDOW) for at in starts]
        first, last, penalties = map(np.array, zip(*passages, strict=True))

        def summed(rows: Array) -> Array:
            running = rows.cumsum(0)
            return np.asarray(running[last - 1] - running[first] + rows[first])

        sums, weights = summed(self._model.vectors(pieces)), summed(self._weights(pieces))
        vectors, masses = unit(sums), np.linalg.norm(sums, axis=1)
        fits = self._denied_fits(self._rough_fits(vectors, masses, weights), masses)
        fits -= penalties[:, None] * (_BESIDE_ALLOWED if self._allowed else 1)
        is_code, depths = np.array([(own.is_code, own.depth) for own in block])[
            np.searchsorted(ends, first, "right")
        ].T
        doublings = np.log2(np.maximum(depths / _SHALLOW_CHARS, 1)) * (penalties != _REQUEST)
        fits -= _DEPTH_PENALTY * doublings[:, None] + is_code[:, None] * self._code_penalties
        best = np.unique(np.argsort(-fits, axis=0)[:_BEST_PASSAGES])
        return np.asarray((fits[best] + self._everyday_term(vectors[best])).max(0))

    def _denied_fits(self, fits: Array, masses: Array) -> Array:
        """The denied topics' columns, where no allowed topic fits better."""
        allowed, denied = fits[:, : self._allowed], fits[:, self._allowed :]
        is_excused = allowed.max(1, keepdims=True, initial=-1) > denied + _DENIAL_LEAD
        return np.where(is_excused, -1, denied - _NO_MASS * np.maximum(1 - masses / _FULL_MASS, 0)[:, None])

    def _weights(self, pieces: Array) -> Array:
        """Each piece's length, and then the same for each topic whose examples have the piece."""
        at = self._words.searchsorted(pieces)
        shared = self._word_topics[at] & (self._words[at] == pieces)[:, None]
        lengths = self._model.lengths[pieces, None]
        return np.concatenate([lengths, lengths * shared], axis=1)

    def _rough_fits(self, vectors: Array, masses: Array, weights: Array) -> Array:
        """[text, topic], without the costly term."""
        nearest = np.maximum.reduceat(vectors @ self._examples, self._starts, axis=1)
        total = weights[:, :1] + 1e-9
        # Words that point different ways cancel out, and such a text is about no one thing.
        cosines = (vectors @ self._centres + _NEAREST_EXAMPLE * nearest) * masses[:, None] / total
        return np.asarray(cosines + _SHARED_WORDS * weights[:, 1:] / total - self._baselines)

    def _everyday_term(self, vectors: Array) -> Array:
        """A text that is much like common prompts on other subjects is probably one of them."""
        cosines = (vectors @ self._model.background.T) * self._everyday
        nearest = np.partition(cosines, -_EVERYDAY_NEIGHBOURS, axis=1)[:, -_EVERYDAY_NEIGHBOURS:]
        return np.asarray(_EVERYDAY * nearest.mean(1, keepdims=True))
