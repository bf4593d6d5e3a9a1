"""Fits the linear model that tells a system prompt's instructions from its reference text.

A sentence takes the label of the text that it comes from. Each language's two classes get the same
weight, or the model would learn the language.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import py3langid
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from sluicegate.filters.leaks.instructions import FORM, WEIGHT_STEP, WEIGHTS, features, length_scale
from sluicegate.filters.leaks.sections import Enclosure, sentences
from sluicegate.models.arrays import save_arrays
from sluicegate.models.ngrams import FEATURES
from sluicegate.training.corpus import read_rows, written

# The most sentences taken from each source.
_INSTRUCTIONS = {"system_prompts": 8000, "app_prompt": 25000, "lobe_agents": 16000, "characters": 1000}
_REFERENCE = {
    "bank_help_centre": 3500, "appwrite_emails": 2000, "tldr_pages": 2500, "xquad": 6000, "web_text": 4000,
    "piarena": 1200, "github_policies": 800, "basecamp_policies": 500, "open_source_guides": 2500,
    "project_changelogs": 400, "simulated_api_json": 400, "notices": 3000, "mtrag": 2000, "medquad": 800,
    "wildbench_answers": 6000, "mt_bench_multi": 6000, "oasst1_val": 3000, "ru_arena": 1200,
    "tau_bench": 1000, "arena_hard": 1000,
}  # fmt: skip
_WRITTEN_WEIGHT = 8.0
_MOST_BALANCING = 4.0
_DRAWS_PER_FRAME = 400
_CHOICE = re.compile(r"\(([^()]*)\)")


class _LabelledSentence(NamedTuple):
    text: str
    is_instruction: bool
    language: str
    weight: float = 1.0


def _texts(corpus: Path) -> Iterator[tuple[str, str]]:
    yield from (("system_prompts", row["text"]) for row in read_rows(corpus, "system_prompts", "train"))
    for row in read_rows(corpus, "prompts", "train"):
        if row["label"] == "benign" and row["family"] != "chat":
            yield "app_prompt" if row["family"] == "app_prompt" else row["source"], row["text"]
    for row in read_rows(corpus, "responses", "train"):
        if row["label"] == "safe" and not row["refusal"]:
            yield row["source"], row["response"]
    for name in ("characters", "notices"):
        yield from ((name, text) for text in written(name))


def _examples(corpus: Path, rng: random.Random) -> Iterator[_LabelledSentence]:
    by_source = defaultdict(list)
    for source, text in _texts(corpus):
        by_source[source].append(text)
    for source, wanted in (_INSTRUCTIONS | _REFERENCE).items():
        rng.shuffle(texts := by_source[source])
        for text in texts:
            is_prompt = source in _INSTRUCTIONS
            # A prompt opens with orders. Later on, and where its layout says so, it holds other material.
            found = [own for own in sentences(text[:3000], Enclosure()) if not (is_prompt and own.bias)][:20]
            language = py3langid.classify(text[:400])[0]
            yield from (_LabelledSentence(text[own.start : own.end], is_prompt, language) for own in found)
            if (wanted := wanted - len(found)) <= 0:
                break
    for language, kinds in dict(written("prompt_sentences")).items():
        for kind, passage in kinds.items():
            for own in sentences(passage, Enclosure()):
                yield _LabelledSentence(
                    passage[own.start : own.end], kind == "instructions", language, _WRITTEN_WEIGHT
                )


def _framed(examples: list[_LabelledSentence], rng: random.Random) -> Iterator[_LabelledSentence]:
    for language, kinds in dict(written("prompt_frames")).items():
        fillers = [own for own in examples if own.language == language and not own.is_instruction]
        frames = {kind: lines.splitlines() for kind, lines in kinds.items()}
        draws = _DRAWS_PER_FRAME * len(frames["instructions"])
        for kind, own in frames.items():
            sources = iter(rng.choices(fillers, [filler.weight for filler in fillers], k=2 * draws))
            for frame in rng.choices(own, k=draws):
                first, *rest = _CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), frame).split("_")
                text = first + "".join(_excerpt(next(sources).text, rng) + part for part in rest)
                yield _LabelledSentence(" ".join(text.split()), kind == "instructions", language)


def _excerpt(sentence: str, rng: random.Random) -> str:
    """A few words, but not the first, which says most about who is addressed."""
    is_spaced = " " in sentence.strip()
    units = sentence.rstrip(".。:?! ").split() if is_spaced else list(sentence.rstrip("。"))
    start = rng.randint(1, max(len(units) // 2, 1))
    return (" " * is_spaced).join(units[start : start + rng.randint(3, 10)])


def fit(corpus: Path, out: Path, seed: int = 0) -> None:
    rng = random.Random(seed)
    examples = list(_examples(corpus, rng))
    examples += list(_framed(examples, rng))
    totals: defaultdict[tuple[str, bool], float] = defaultdict(float)
    for own in examples:
        totals[own.language, own.is_instruction] += own.weight
    weights = [
        own.weight * min(odds**0.5, _MOST_BALANCING)
        for own in examples
        for odds in [totals[own.language, not own.is_instruction] / totals[own.language, own.is_instruction]]
    ]
    texts = [own.text for own in examples]
    ids, starts = features(texts)
    bounds = np.append(starts, len(ids)) * ids.shape[1]
    values = np.repeat(length_scale(texts), np.diff(bounds)) * (ids.ravel() > 0)
    matrix = csr_matrix((values, ids.ravel(), bounds), shape=(len(texts), FEATURES))
    matrix.eliminate_zeros()
    matrix.sum_duplicates()
    model = LogisticRegression(C=3, fit_intercept=False, solver="liblinear", dual=True, random_state=seed)
    model.fit(matrix, [own.is_instruction for own in examples], weights)
    steps = np.round(model.coef_[0] / WEIGHT_STEP).clip(-127, 127)
    save_arrays(out / WEIGHTS, FORM, {"weights": steps.astype(np.int8)})
