"""Fits a vector for each piece, so that their sum over a sentence points where the teachers' vectors do."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from sluicegate.models.arrays import Array
from sluicegate.models.static_embedding import WORD_START, tokenizer_of
from sluicegate.training.topics.pieces import Pieces, everyday_words
from sluicegate.training.topics.teachers import Teacher

DIMENSIONS = 256
_BATCH, _EPOCHS = 128, 4
_WORD, _ENGLISH_SHARE = re.compile(r"[^\W\d_]+"), 0.8
_SHORT_PIECE = 3  # characters
_NEIGHBOURS, _SHARPNESS = 8, 25
_OWN_RATE, _SHARED_RATE = 1e-3, 2e-3


class Targets(NamedTuple):
    """Both teachers' vectors for some texts. The English one's are zero for text in other languages."""

    multilingual: Array
    english: Array


def english_words(teacher: Teacher) -> list[str]:
    return sorted(word for word in teacher.tokenizer.get_vocab() if word.isascii() and word.isalpha())


def piece_targets(pieces: Pieces, teachers: tuple[Teacher, Teacher]) -> Targets:
    words = {WORD_START + word: word for word in (*english_words(teachers[1]), *everyday_words("en"))}
    in_english = {at: words[text] for at, text in enumerate(pieces.texts) if text in words}
    return _targets(pieces.tokens, in_english, teachers)


def sentence_targets(sentences: Sequence[str], teachers: tuple[Teacher, Teacher]) -> Targets:
    known = set(english_words(teachers[1]))
    in_english = {
        at: sentence
        for at, sentence in enumerate(sentences)
        if fmean(word in known for word in _WORD.findall(sentence.lower())) >= _ENGLISH_SHARE
    }
    return _targets(teachers[0].tokens(sentences), in_english, teachers)


def _targets(
    tokens: Sequence[Sequence[int]], in_english: dict[int, str], teachers: tuple[Teacher, Teacher]
) -> Targets:
    multilingual, english = teachers
    vectors = multilingual.embed(tokens)
    second = np.zeros_like(vectors)
    second[list(in_english)] = english.embed(english.tokens(list(in_english.values())))
    return Targets(vectors, second)


def _centred(vectors: Array) -> torch.Tensor:
    known = np.asarray(vectors.any(axis=1, keepdims=True))
    return functional.normalize(torch.from_numpy((vectors - vectors[known[:, 0]].mean(0)) * known))


def starting_vectors(pieces: Targets) -> tuple[torch.Tensor, torch.Tensor]:
    """Both teachers' vectors side by side, and each piece's cosine with the nearest English word.

    A foreign piece borrows the English teacher's vector from its English neighbours.
    """
    first, second = _centred(pieces.multilingual), _centred(pieces.english)
    known = second.any(1)
    closeness = torch.ones(len(first))
    keys, values = first[known].bfloat16().T.contiguous(), second[known]
    for rows in (~known).nonzero()[:, 0].split(512):
        cosines, nearest = (first[rows].bfloat16() @ keys).float().topk(_NEIGHBOURS)
        closeness[rows] = cosines[:, 0]
        shares = (cosines * _SHARPNESS).softmax(1)
        second[rows] = functional.normalize(
            functional.embedding_bag(nearest, values, per_sample_weights=shares, mode="sum")
        )
    second[~known] = functional.normalize(second[~known] - second[~known].mean(0))
    return torch.cat([first, second], 1), closeness


def most_useful(pieces: Pieces, closeness: torch.Tensor, sentences: Sequence[str], size: int) -> list[int]:
    """Drops the long, unused pieces that are least like any English word: the teacher hardly knows them."""
    worth = closeness + torch.tensor([len(text) <= _SHORT_PIECE for text in pieces.texts])
    worth[torch.cat(_rows(pieces, sentences))] = worth[0] = 2
    return sorted(worth.topk(min(size, len(worth))).indices.tolist())


def _rows(pieces: Pieces, sentences: Sequence[str]) -> list[torch.Tensor]:
    encodings = tokenizer_of(pieces.texts, pieces.scores).encode_batch_fast(list(sentences))
    return [torch.tensor(own.ids) for own in encodings]


def _goals(sentences: Targets) -> torch.Tensor:
    """For a foreign sentence, the English teacher's vector is regressed on the other's."""
    first, second = _centred(sentences.multilingual), _centred(sentences.english)
    known = second.any(1)
    spread = first[known].T @ first[known] + torch.eye(first.shape[1])
    second[~known] = functional.normalize(first[~known] @ torch.linalg.solve(spread, first.T @ second))
    return torch.stack([first, second], 1)


def distil(pieces: Pieces, start: torch.Tensor, sentences: Sequence[str], wanted: Targets) -> Array:
    """A piece's length says how much it counts. A small network sets it, and so serves unseen pieces too."""
    basis = torch.linalg.eigh(start[::8].T @ start[::8]).eigenvectors[:, -DIMENSIONS:]
    directions = start @ basis
    shapes = [
        (score / 10, len(text) / 10, text[0] == WORD_START, len(tokens) > 3)
        for text, score, tokens in zip(*pieces, strict=True)
    ]
    traits = torch.cat([directions * 4, torch.tensor(shapes)], 1)
    weigh = torch.nn.Sequential(torch.nn.Linear(traits.shape[1], 64), torch.nn.GELU(), torch.nn.Linear(64, 1))
    decoder = torch.nn.Parameter(basis.T.clone())
    offset = torch.nn.Parameter(torch.zeros(DIMENSIONS))
    own = torch.nn.Embedding.from_pretrained(
        torch.zeros(len(start), DIMENSIONS + 1), freeze=False, sparse=True
    )

    def vectors(ids: torch.Tensor) -> torch.Tensor:
        change = own(ids)
        return (directions[ids] + offset + change[:, 1:]) * (weigh(traits[ids]) + 10 * change[:, :1]).exp()

    goals = _goals(wanted)
    rows = _rows(pieces, sentences)
    batches = [batch for _ in range(_EPOCHS) for batch in torch.randperm(len(rows)).split(_BATCH)]
    optimizers = (
        torch.optim.Adam(
            [{"params": [*weigh.parameters(), offset]}, {"params": [decoder], "lr": _SHARED_RATE / 4}],
            _SHARED_RATE,
        ),
        torch.optim.SparseAdam(own.parameters(), _OWN_RATE),
    )
    schedules = [torch.optim.lr_scheduler.LinearLR(one, 1, 0, len(batches)) for one in optimizers]
    for batch in batches:
        chosen = [rows[at] for at in batch.tolist()]
        ids, places = torch.cat(chosen).unique(return_inverse=True)
        starts = torch.tensor([0, *map(len, chosen[:-1])]).cumsum(0)
        sums = functional.embedding_bag(places, vectors(ids), starts, mode="sum")
        guesses = functional.normalize((sums @ decoder).view(len(batch), 2, -1), dim=2)
        (-(guesses * goals[batch]).sum((1, 2)).mean()).backward()
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    with torch.no_grad():
        # Turned so that a cosine here is the cosine of what the decoder makes of it.
        turn, stretch, _ = torch.linalg.svd(decoder, full_matrices=False)
        return np.asarray((vectors(torch.arange(len(start))) @ (turn * stretch)).numpy())
