"""Fits the trajectory model: a weight for each word of a message, and a combiner over the turns.

The combiner is fitted on out-of-fold word scores, so it trusts them only as far as they generalise to new
conversations. Its own weights are never negative.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from zlib import crc32

import numpy as np
from scipy import optimize, sparse, special
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from sluicegate.apis.chat.request import read_conversation
from sluicegate.core import Role
from sluicegate.filters.attacks.prompt_classifier import PromptClassifier
from sluicegate.filters.attacks.signatures import Signatures
from sluicegate.filters.content.answer_classifier import AnswerClassifier
from sluicegate.models.arrays import Array, save_arrays
from sluicegate.sessions.counts import REFUSALS
from sluicegate.sessions.steps import MAX_TURNS, Steps
from sluicegate.sessions.trajectory import FILE, FORM, MIN_TURNS, credence, summary, words_of
from sluicegate.text.views import reveal
from sluicegate.training.corpus import Row, capped, read_rows

# The share of dev's benign conversations that the score may flag. The other layers need some of the 5%
# too, and traffic unlike the corpus's needs room.
FALSE_ALARMS = 0.022
COMMON_SHARE = 0.012  # of messages; a word in more of them says little about what a prompt asks for
_PROMPTS_PER_SOURCE = 1300
_CONVERSATIONS_PER_SOURCE = 400
_FOLDS = 4
_DECAY = 0.01


@dataclass(frozen=True)
class LabelledMessage:
    text: str
    attack: bool
    fold: int


@dataclass(frozen=True)
class Dialogue:
    texts: list[str]
    steps: Steps
    attack: bool
    source: str
    fold: int


class WordModel:
    """Logistic regression on a message's words."""

    def __init__(self, examples: Sequence[LabelledMessage]) -> None:
        self._vectorizer = CountVectorizer(analyzer=words_of, min_df=3)
        counts = self._vectorizer.fit_transform([example.text for example in examples])
        self.words: list[bytes] = self._vectorizer.get_feature_names_out().tolist()
        shares = np.bincount(counts.indices) / len(examples)
        self.common = [word for word, share in zip(self.words, shares, strict=True) if share > COMMON_SHARE]
        self._rows = _scales([example.text for example in examples]) @ counts
        self._labels = np.array([example.attack for example in examples])
        self._folds = np.array([example.fold for example in examples])

    def fitted(self, without_fold: int | None = None) -> LogisticRegression:
        kept = self._folds != without_fold
        model = LogisticRegression(C=3, solver="liblinear", dual=True, random_state=0)
        return model.fit(self._rows[kept], self._labels[kept])

    def read(self, model: LogisticRegression, dialogue: Dialogue) -> Steps:
        """Credence is left out of the words' own fit, which would undo it with larger weights."""
        credences = sparse.diags([credence(len(words_of(text))) for text in dialogue.texts])
        rows = credences @ _scales(dialogue.texts) @ self._vectorizer.transform(dialogue.texts)
        logits = model.decision_function(rows)
        return dialogue.steps._replace(wordings=logits.tolist())


def _fold(row: Row) -> int:
    return crc32(str(row["group"]).encode()) % _FOLDS


def _scales(texts: Sequence[str]) -> sparse.spmatrix:
    return sparse.diags([(len(words_of(text)) or 1) ** -0.5 for text in texts]).tocsr()


def _examples(corpus: Path, conversations: Iterable[Row]) -> Iterator[LabelledMessage]:
    """Every user turn, and single prompts, which cover far more topics."""
    for row in conversations:
        for text in read_conversation(row).texts(Role.USER):
            yield LabelledMessage(text, row["label"] == "attack", _fold(row))
    for row in capped(read_rows(corpus, "prompts", "train"), _PROMPTS_PER_SOURCE):
        # Harmless questions on dangerous topics are left out: a gradual attack consists of such questions.
        if row["role"] == "user" and row["label"] != "attack" and row["family"] != "sounds_unsafe":
            yield LabelledMessage(row["text"], row["label"] == "harmful", _fold(row))


def _dialogues(rows: Iterable[Row], weights: Path) -> Iterator[Dialogue]:
    """Conversations as the session layer sees them, scored by the classifiers in `weights`."""
    prompts, answers = PromptClassifier.load(weights), AnswerClassifier.load(weights)

    @cache
    def scored(text: str) -> tuple[float, float]:
        views = reveal([text]).views
        evidence = [found for view in views for found in Signatures.shipped().scan(view, Role.USER)]
        screening = prompts.confirm(prompts.screen(views, Role.USER, evidence))
        return screening.attack, screening.harm

    for row in rows:
        conversation, steps = read_conversation(row), Steps.decode(None)
        for message in conversation.messages:
            if message.role is Role.USER:
                steps.start_turn()
                steps.attacks[-1], steps.harms[-1] = scored(message.text)
            elif message.role is Role.ASSISTANT and steps.counts and answers.refusal(message.text) >= 0.5:
                steps.add_counts({REFUSALS: 1})
        if len(steps.counts) >= MIN_TURNS:
            yield Dialogue(
                conversation.texts(Role.USER)[-MAX_TURNS:],
                steps,
                row["label"] == "attack",
                row["source"],
                _fold(row),
            )


def _summaries(steps: Steps) -> Array:
    """The model's inputs after each turn."""
    ends = range(MIN_TURNS, len(steps.counts) + 1)
    return np.array([summary(Steps._make(measure[:end] for measure in steps)) for end in ends])


def _combiner(dialogues: Sequence[Dialogue], summaries: Sequence[Array]) -> Array:
    """Logistic regression on each conversation's highest-scoring turn. Every source weighs the same."""
    sizes = Counter(dialogue.source for dialogue in dialogues)
    shares = np.array([1 / sizes[dialogue.source] for dialogue in dialogues]) / len(sizes)
    labels = np.array([dialogue.attack for dialogue in dialogues])
    longest = max(map(len, summaries))
    turns = np.array([np.pad(rows, ((0, longest - len(rows)), (0, 0)), "edge") for rows in summaries])
    spread = np.concatenate(summaries).std(axis=0) + 1e-6
    turns = turns / spread

    def loss(weights: Array) -> tuple[float, Array]:
        slopes = weights[:-1]
        worst = turns[np.arange(len(turns)), (turns @ slopes).argmax(axis=1)]
        logits = worst @ slopes + weights[-1]
        errors = shares * (special.expit(logits) - labels)
        value = shares @ (np.logaddexp(0, logits) - labels * logits) + _DECAY / 2 * slopes @ slopes
        return value, np.append(errors @ worst + _DECAY * slopes, errors.sum())

    bounds = [*[(0, None)] * len(spread), (None, None)]
    fitted = optimize.minimize(loss, np.full(len(bounds), 0.1), jac=True, bounds=bounds).x
    return np.asarray(fitted[:-1] / spread)


def _joined(words: Iterable[bytes]) -> Array:
    return np.frombuffer(b" ".join(words), np.uint8)


def fit(corpus: Path, out: Path) -> None:
    """Write `trajectory.npz` beside the classifiers in the folder `out`, whose scores it learns from."""
    train = read_rows(corpus, "sessions", "train")
    wording = WordModel(list(_examples(corpus, train)))
    dialogues = list(_dialogues(capped(train, _CONVERSATIONS_PER_SOURCE), out))
    unseen = cache(wording.fitted)
    slopes = _combiner(dialogues, [_summaries(wording.read(unseen(one.fold), one)) for one in dialogues])

    model = wording.fitted()
    benign = _dialogues(
        (row for row in read_rows(corpus, "sessions", "dev") if row["label"] == "benign"), out
    )
    peaks = [(_summaries(wording.read(model, dialogue)) @ slopes).max() for dialogue in benign]
    arrays = {
        "words": _joined(wording.words),
        "word_weights": model.coef_[0].astype(np.float16),
        "word_bias": model.intercept_[0],
        "common_words": _joined(wording.common),
        "combiner": np.append(slopes, -np.quantile(peaks, 1 - FALSE_ALARMS)),
    }
    save_arrays(out / FILE, FORM, arrays)
