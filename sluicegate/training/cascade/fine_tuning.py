"""Fine-tunes a bundle's encoder and n-gram models, on a CPU.

This is self-distillation: each model's targets are its own earlier logits, corrected by the labels.
With labels alone it would forget what it learnt from the teacher, and so most of its recall on new attacks.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from math import exp
from pathlib import Path
from random import Random

import numpy as np
import torch
from tokenizers import Tokenizer
from tqdm import tqdm

from sluicegate.models.encoder import GRAPH, PAD, TOKENIZER
from sluicegate.models.ngram_model import NgramModel
from sluicegate.training.cascade.batches import Batch, Batches, as_passage, padded_windows
from sluicegate.training.cascade.dataset import TrainingData
from sluicegate.training.cascade.distillation import WindowTargets, by_example, distil, run_teacher
from sluicegate.training.cascade.examples import BORDERLINE, TrainingExample, labels_of
from sluicegate.training.cascade.mining import with_false_alarms
from sluicegate.training.cascade.network import BASE, Network
from sluicegate.training.cascade.ngram_training import (
    NGRAM_MODELS,
    Hyperparameters,
    NgramModelSpec,
    NgramNetwork,
    fit_ngram_model,
)
from sluicegate.training.cascade.optimizer import DEVICE, ScheduledAdamW, on_device

_ENCODER_MARGIN, _NGRAM_MARGIN = 5.0, 3.5  # how far from zero a label pushes a logit
_UNTRUSTED_MARGIN, _UNTRUSTED_PULL = 0.6, 2.5  # a share of that margin; the most logits moved
_SMALL_CORRECTION = 2.0  # logits; after a larger one, the features are not imitated either
_EASY_SHARE = 0.25  # of the windows that need no correction, those that are trained on
# Our own examples repeat many times, so the epsilon treats more features as rare than in pretraining.
_NGRAM_SETTINGS = Hyperparameters(epochs=1, table_rate=0.03, table_epsilon=1e-3, layer_rate=0.0015)
# The encoder only sees what an n-gram model escalates, so examples that it clears are drawn less.
_ESCALATION_WIDTH, _LEAST_CHANCE = 4.0, 0.25
_ANSWER_SHARE = 0.25


@dataclass(frozen=True)
class FineTuning:
    base: str = BASE
    glossary_words: int = 50_000
    batch_size: int = 32
    ngram_examples: int = 800_000
    round_prompts: int = 44_000
    round_answers: int = 9_000
    round_rates: Sequence[float] = (3e-4, 3e-4, 2e-4, 1.5e-4)
    files_a_package: int = 400


def corrected(
    logits: torch.Tensor, labels: torch.Tensor, trusted: torch.Tensor, margin: float
) -> torch.Tensor:
    """Each logit, moved if needed to `margin` on its label's side of zero, or to zero if borderline.

    A label that may be noisy moves it only a little.
    """
    bounds = margin * (2 * labels - 1) * torch.where(trusted, 1, _UNTRUSTED_MARGIN)
    moved = torch.where(labels > BORDERLINE, logits.fmax(bounds), logits.fmin(bounds))
    moved = moved.masked_fill(labels == BORDERLINE, 0)
    return torch.where(trusted, moved, moved.clamp(logits - _UNTRUSTED_PULL, logits + _UNTRUSTED_PULL))


def _trusted(examples: Sequence[TrainingExample]) -> torch.Tensor:
    return on_device(np.array([[example.trusted] for example in examples]))


def window_targets(batch: Batch, logits: torch.Tensor) -> torch.Tensor:
    """A negative label holds for every window, and a positive one only for the highest-scoring window."""
    owners = on_device(batch.owners)
    labels = on_device(batch.labels)[owners]
    labels[(labels > BORDERLINE) & (logits < by_example(logits, batch)[owners])] = torch.nan
    return corrected(logits, labels, _trusted(batch.examples)[owners], _ENCODER_MARGIN)


def _hard_windows(network: Network, batches: Batches) -> Iterator[WindowTargets]:
    """The windows that the network gets wrong or barely right, and a sample of the rest."""
    for batch, (tokens, features, logits) in run_teacher(network, batches):
        targets = window_targets(batch, logits)
        correction = (targets - logits).abs().amax(1)
        kept = torch.rand_like(correction) < _EASY_SHARE + correction / _SMALL_CORRECTION
        features = features * (correction < _SMALL_CORRECTION)[:, None]
        yield WindowTargets(tokens[kept.cpu().numpy()], features[kept], targets[kept])


def _kept_answers(first: Network, batches: Batches) -> Iterator[WindowTargets]:
    """Only trusted labels correct these. An answer's label is too often wrong for a passage of it."""
    for batch, own in run_teacher(first, batches):
        trusted = _trusted(batch.examples)[on_device(batch.owners)]
        yield own._replace(logits=torch.where(trusted, window_targets(batch, own.logits), own.logits))


def _rebatched(parts: Iterable[WindowTargets], size: int, random: Random) -> list[WindowTargets]:
    """Roughly by length: little padding, yet no batch of a single kind of text."""
    rows = [(tokens[tokens != PAD], *rest) for part in parts for tokens, *rest in zip(*part, strict=True)]
    rows.sort(key=lambda row: len(row[0]) + random.uniform(0, 12))
    groups = (zip(*rows[at : at + size], strict=True) for at in range(0, len(rows), size))
    return [
        WindowTargets(padded_windows(windows), torch.stack(features), torch.stack(logits))
        for windows, features, logits in groups
    ]


def _escalated_passage(
    models: dict[NgramModelSpec, NgramModel], example: TrainingExample, random: Random
) -> TrainingExample | None:
    example = as_passage(example, random)
    if example.trusted and any(example.labels.values()):
        return example
    [model] = (model for kind, model in models.items() if kind.handles(example))
    logit = min(model.logits(example.text).max(), 0)
    return example if random.random() < max(exp(-((logit / _ESCALATION_WIDTH) ** 2)), _LEAST_CHANCE) else None


def training_data(corpus: Path, start: Path, plan: FineTuning, seed: int) -> TrainingData:
    data = TrainingData.of(corpus, plan.base, plan.glossary_words, plan.files_a_package, seed)
    return replace(with_false_alarms(data, start), answer_share=_ANSWER_SHARE)


def fit_ngram_models(data: TrainingData, start: Path, out: Path, plan: FineTuning, seed: int) -> None:
    torch.manual_seed(seed)
    random = Random(seed)
    examples = [as_passage(example, random) for example in data.draw(plan.ngram_examples, random)]
    for kind in NGRAM_MODELS:
        earlier, own = NgramModel(start / kind.file), list(filter(kind.handles, examples))
        texts = [example.text for example in own]
        logits = [earlier.logits(text).max(axis=0) for text in tqdm(texts, "logits", mininterval=5)]
        labels = on_device(labels_of(own))[:, list(kind.tasks)]
        targets = corrected(on_device(np.array(logits, np.float32)), labels, _trusted(own), _NGRAM_MARGIN)
        network = NgramNetwork.like(earlier)
        fit_ngram_model(network, texts, targets, _NGRAM_SETTINGS, seed)
        network.export(out / kind.file)


def fit_encoder(data: TrainingData, start: Path, out: Path, plan: FineTuning, seed: int) -> None:
    """Each round draws new prompts, and learns mostly from those that the round before it gets wrong.

    The result is the mean of the weights before and after each round, which does better on unseen sources
    than the last round's. A finished round is saved in `out`, so a run that was stopped goes on from there.
    """
    first = Network.exported(plan.base, start / GRAPH)
    network, tokenizer = deepcopy(first), Tokenizer.from_file(str(start / TOKENIZER))
    select = partial(_escalated_passage, {kind: NgramModel(start / kind.file) for kind in NGRAM_MODELS})
    saved = [out / f"encoder-round-{number + 1}.pt" for number in range(len(plan.round_rates))]
    for own_seed, (rate, path) in enumerate(zip(plan.round_rates, saved, strict=True), seed):
        if path.exists():
            network.load_state_dict(torch.load(path, DEVICE))
            continue
        torch.manual_seed(own_seed)
        prompts, answers = (
            Batches(replace(data, answer_share=share), tokenizer, count, plan.batch_size, own_seed, select)
            for share, count in ((0, plan.round_prompts), (1, plan.round_answers))
        )
        parts = [*_hard_windows(network, prompts), *_kept_answers(first, answers)]
        targets = _rebatched(parts, plan.batch_size, Random(own_seed))
        optimizer = ScheduledAdamW(network.parameters(), rate, len(targets))
        distil(network, torch.nn.Identity(), targets, optimizer, own_seed)
        torch.save(network.state_dict(), path.with_suffix(".part"))
        path.with_suffix(".part").replace(path)
    states = [first.state_dict(), *(torch.load(path, DEVICE) for path in saved)]
    network.load_state_dict({name: torch.stack([own[name] for own in states]).mean(0) for name in states[0]})
    shutil.copyfile(start / TOKENIZER, out / TOKENIZER)
    network.export(out / GRAPH)
    for path in saved:
        path.unlink()
