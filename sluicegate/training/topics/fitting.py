"""Runs the recipe, and writes the embedding's file."""

import random
from pathlib import Path

import numpy as np
import torch

from sluicegate.models.arrays import Array, save_arrays
from sluicegate.models.static_embedding import FILE, FORM, LEVELS, STEP, Bag, StaticEmbedding
from sluicegate.training.topics import distillation, follow_ups, texts
from sluicegate.training.topics.pieces import Pieces, candidates
from sluicegate.training.topics.teachers import ENGLISH, MULTILINGUAL, Teacher

PIECES, DIMENSIONS, SENTENCES = 170_000, 160, 24_000
_BACKGROUND, _FOLLOW_UP_NEGATIVES = 1000, 8000
_REQUESTS = ("chat", "support", "code", "math", "roleplay", "sounds_unsafe")


def fit(corpus: Path, out: Path, seed: int) -> None:
    torch.manual_seed(seed)
    teachers = Teacher(MULTILINGUAL), Teacher(ENGLISH)
    sentences = texts.sentences(corpus, seed)
    pieces = candidates(sentences, teachers[0], distillation.english_words(teachers[1]))
    sentences = sentences[:SENTENCES]
    start, closeness = distillation.starting_vectors(distillation.piece_targets(pieces, teachers))
    kept = distillation.most_useful(pieces, closeness, sentences, PIECES)
    pieces = pieces.only(kept)
    wanted = distillation.sentence_targets(sentences, teachers)
    write(corpus, out, pieces, distillation.distil(pieces, start[kept], sentences, wanted), seed)


def write(corpus: Path, out: Path, pieces: Pieces, vectors: Array, seed: int) -> None:
    """What is fitted over the vectors sees them as they are stored."""
    arrays = _stored(pieces, vectors[:, :DIMENSIONS])
    embedding = StaticEmbedding(arrays)
    rows = texts.benign_rows(corpus, "prompts")
    prompts = [row["text"][:1000] for row in rows if row["role"] == "user" and row["family"] in _REQUESTS]
    random.Random(seed).shuffle(prompts)
    gists = [embedding.gist(Bag.of(embedding.pieces(text))) for text in prompts[:_BACKGROUND]]
    arrays["background"] = np.array([gist.vector * 127 for gist in gists]).round().astype(np.int8)
    sessions, stored = texts.benign_rows(corpus, "sessions"), embedding.vectors(np.arange(len(vectors)))
    arrays |= follow_ups.fit(embedding, stored, sessions, prompts[:_FOLLOW_UP_NEGATIVES], seed)
    save_arrays(out / FILE, FORM, arrays)


def _stored(pieces: Pieces, vectors: Array) -> dict[str, Array]:
    """Lengths and scores are rounded, so that they compress."""
    lengths = np.linalg.norm(vectors, axis=1)
    steps = lengths[:, None] * STEP / vectors.shape[1] ** 0.5
    levels = np.floor(vectors / steps + LEVELS / 2).clip(0, LEVELS - 1).astype(np.uint8)
    high, low = np.split(levels, 2, axis=1)
    return {
        "pieces": np.frombuffer("\n".join(pieces.texts).encode(), np.uint8),
        "scores": (np.round(np.array(pieces.scores) * 4) / 4).astype(np.float16),
        "levels": high * LEVELS + low,
        "lengths": (2 ** (np.round(np.log2(lengths) * 8) / 8)).astype(np.float16),
        "background": np.zeros((0, vectors.shape[1]), np.int8),
        "dependence": np.zeros(len(vectors), np.float16),
        "small_talk": np.zeros(len(vectors), bool),
        "follow_up": np.zeros(0),
    }
