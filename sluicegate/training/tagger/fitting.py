"""Mixes real and invented text, and fits the tagger to it."""

import gzip
import random
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import torch
from tqdm import tqdm

from sluicegate.models.arrays import Array
from sluicegate.models.tagger import COMMON_WORD, GRAPH, PIECES, TAGS, WORDS, WordFeatures
from sluicegate.training.corpus import read_rows
from sluicegate.training.tagger import passages
from sluicegate.training.tagger.invented import Inventor, name_lists
from sluicegate.training.tagger.network import TaggerNetwork, base_pieces
from sluicegate.training.tagger.passages import UNSURE, TaggedText

_IGNORED = -100
_LABELS = {"name": TAGS.index("name"), "address": TAGS.index("address"), UNSURE: _IGNORED}
_LONGEST, _BATCH_WORDS = 128, 1536
_SORTED_TOGETHER = 6000  # examples


@dataclass(frozen=True)
class TaggerRecipe:
    steps: int = 11_000
    rate: float = 4e-3
    taught_sentences: int = 7000
    threshold: float = 0.49
    held_out: Collection[str] = ()  # sources of the `pii` folder


class Material(NamedTuple):
    listed: dict[str, int]
    passages: dict[str, list[str]]
    taught: list[TaggedText]


def fit(corpus: Path, out: Path, recipe: TaggerRecipe, seed: int) -> None:
    train(corpus, gather(corpus, recipe, seed), out, recipe, seed)


def gather(corpus: Path, recipe: TaggerRecipe, seed: int) -> Material:
    chance = random.Random(seed)
    found, listed = passages.passages_by_source(corpus, chance), name_lists()
    for word in sorted(passages.common_words(found)):
        listed[word] = listed.get(word, 0) | COMMON_WORD
    return Material(listed, found, passages.taught(found, listed, recipe.taught_sentences, chance))


def train(corpus: Path, material: Material, out: Path, recipe: TaggerRecipe, seed: int) -> None:
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # more only wait for each other, on a network this small
    chance = random.Random(seed)
    pieces, vectors = base_pieces()
    rows = [row for row in read_rows(corpus, "pii", "train") if row["source"] not in recipe.held_out]
    examples = _examples(material, list(map(passages.labelled, rows)), chance)
    batches = _batches(examples, WordFeatures(pieces, material.listed), chance)

    network = TaggerNetwork(vectors)
    optimizer = torch.optim.AdamW(network.parameters(), recipe.rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, recipe.rate, total_steps=recipe.steps, pct_start=0.05, anneal_strategy="linear"
    )
    for words, labels in tqdm(islice(batches, recipe.steps), "tagger", recipe.steps, mininterval=10):
        # Without these, it would lean on having met the name, in the lists or in training.
        words[..., PIECES + 1] &= torch.where(
            torch.rand(labels.shape) < 0.1 + 0.25 * (labels == 1), COMMON_WORD, 7
        )
        words[..., :PIECES] *= torch.rand((*labels.shape, 1)) > 0.04
        loss = torch.nn.functional.cross_entropy(
            network.logits(words).flatten(0, 1), labels.flatten(), reduction="sum"
        )
        optimizer.zero_grad()
        (loss / _BATCH_WORDS).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        schedule.step()

    network.export(out / GRAPH)
    words_file = {"pieces": pieces, "listed": material.listed, "threshold": recipe.threshold}
    (out / WORDS).write_bytes(gzip.compress(orjson.dumps(words_file), mtime=0))


def _examples(material: Material, labelled: list[TaggedText], chance: random.Random) -> Iterator[TaggedText]:
    listed, taught = material.listed, material.taught
    words = [word for word, listing in listed.items() if listing == COMMON_WORD and word.isascii()]
    inventor, plain = Inventor(chance, taught, words), passages.never_people(taught)
    sources = list(material.passages)
    shares = [
        len(material.passages[source]) ** 0.7 * (5 if source in passages.TECHNICAL else 1)
        for source in sources
    ]
    about_people = [own for own in (*taught, *labelled) if any(span[2] in TAGS for span in own.spans)]

    def unlabelled() -> TaggedText:
        [source] = chance.choices(sources, shares)
        return passages.partly_labelled(chance.choice(material.passages[source]), source, listed, plain)

    makers = {
        unlabelled: 20,
        lambda: inventor.planted(unlabelled()): 6,
        lambda: chance.choice(taught): 12,
        lambda: chance.choice(labelled): 10,
        lambda: inventor.renamed(chance.choice(about_people)): 14,
        inventor.sentence: 26,
        inventor.record: 14,
    }
    while True:
        parts = chance.choices(list(makers), list(makers.values()), k=chance.choice((1, 1, 1, 2, 3)))
        text, spans = "", []
        for make in parts:
            text += chance.choice(" \n") if text else ""
            more = make()
            spans += [(start + len(text), end + len(text), kind) for start, end, kind in more.spans]
            text += more.text
        recased = chance.choices([text, text.lower(), text.upper()], [87, 10, 3])[0]
        yield TaggedText(recased if len(recased) == len(text) else text, spans)


def _encoded(example: TaggedText, features: WordFeatures) -> Array:
    """Each word's features, then its label."""
    spans, words = features.of(example.text)
    labels = np.zeros(len(example.text), np.int32)
    for start, end, kind in example.spans:
        labels[start:end] = _LABELS.get(kind, 0)
    return np.column_stack([words, labels[spans[:, 0]]])


def _batches(
    examples: Iterator[TaggedText], features: WordFeatures, chance: random.Random
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Each is cut to its shortest example, since padding is something that serving never shows."""
    while True:
        encoded = (_encoded(own, features) for own in islice(examples, _SORTED_TOGETHER))
        windows = [own[at : at + _LONGEST] for own in encoded for at in range(0, len(own), _LONGEST)]
        windows.sort(key=len)
        batches, first = [], 0
        while first < len(windows):
            length = len(windows[first])
            alike = [
                own[:length]
                for own in windows[first : first + _BATCH_WORDS // length]
                if len(own) < length * 1.15
            ]
            batches.append(torch.from_numpy(np.stack(alike)).long())
            first += len(alike)
        chance.shuffle(batches)
        yield from ((batch[..., :-1], batch[..., -1]) for batch in batches)
