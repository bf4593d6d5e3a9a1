"""Starting from a hub model on a CPU: the encoder learns the labels, and then teaches the n-gram models."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import torch
from tokenizers import Tokenizer
from tqdm import tqdm
from transformers.utils import cached_file

from sluicegate.models.encoder import GRAPH, TOKENIZER
from sluicegate.training.cascade.batches import Batch, Batches, as_passage
from sluicegate.training.cascade.dataset import TrainingData
from sluicegate.training.cascade.distillation import WindowTargets, by_example, label_loss, run_teacher
from sluicegate.training.cascade.examples import TrainingExample, labels_of
from sluicegate.training.cascade.network import BASE, Network
from sluicegate.training.cascade.ngram_training import (
    NGRAM_MODELS,
    Hyperparameters,
    NgramNetwork,
    fit_ngram_model,
)
from sluicegate.training.cascade.optimizer import DEVICE, ScheduledAdamW, on_device
from sluicegate.training.cascade.scouts import Scouts
from sluicegate.training.cascade.vocabulary import prune

_CHECKPOINT = "encoder-checkpoint.pt"

_LAYER_RATE, _EMBEDDING_RATE, _HEAD_RATE = 2.5e-4, 1e-3, 1e-3
_WARM_UP_STEPS, _DECAYING_SHARE = 150, 0.4
_SCOUT_SETTINGS = Hyperparameters(epochs=1, table_rate=0.02, table_epsilon=3e-5, layer_rate=0.003)
_NGRAM_SETTINGS = Hyperparameters(epochs=3, table_rate=0.015, table_epsilon=3e-5, layer_rate=0.003)
_SCOUT_MARGIN = 8.0  # the logit that a label stands for
_LABEL_PULL = 1.5  # logits by which a known label moves the encoder's output, for an n-gram model


@dataclass(frozen=True)
class Pretraining:
    base: str = BASE
    glossary_words: int = 50_000
    files_a_package: int = 400
    batch_size: int = 48
    scout_examples: int = 300_000
    rounds: int = 18
    round_examples: int = 49_152
    ngram_examples: int = 250_000

    def data(self, corpus: Path, seed: int) -> TrainingData:
        return TrainingData.of(corpus, self.base, self.glossary_words, self.files_a_package, seed)


def _fit_ngram_models(
    examples: Sequence[TrainingExample],
    targets: torch.Tensor,
    settings: Hyperparameters,
    out: Path,
    seed: int,
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for kind in NGRAM_MODELS:
        own = [at for at, example in enumerate(examples) if kind.handles(example)]
        network = NgramNetwork(len(kind.tasks))
        texts = [examples[at].text for at in own]
        fit_ngram_model(network, texts, targets[own][:, list(kind.tasks)], settings, seed)
        network.export(out / kind.file)


def _signs(examples: Sequence[TrainingExample]) -> torch.Tensor:
    return 2 * on_device(labels_of(examples)) - 1


def fit_scouts(corpus: Path, out: Path, plan: Pretraining, seed: int) -> None:
    torch.manual_seed(seed)
    data, random = plan.data(corpus, seed), Random(seed)
    examples = [as_passage(example, random) for example in data.draw(plan.scout_examples, random)]
    _fit_ngram_models(examples, _SCOUT_MARGIN * _signs(examples), _SCOUT_SETTINGS, out, seed)


def fit_encoder(data: TrainingData, scouts: Path, out: Path, plan: Pretraining, seed: int) -> None:
    """Each round has new examples. A finished one is saved, so a run that was stopped goes on from there."""
    torch.manual_seed(seed)
    tokenizer, rows = prune(Path(cached_file(plan.base, "tokenizer.json")), data.sources.texts)
    network = Network.pretrained(plan.base, rows).eval()  # no dropout: the examples are varied instead
    network.shrink(lowest=True)
    embeddings = network.body.get_input_embeddings().requires_grad_(True)
    groups = [
        {"params": network.body.encoder.parameters()},
        {"params": embeddings.parameters(), "lr": _EMBEDDING_RATE},
        {"params": network.heads.parameters(), "lr": _HEAD_RATE},
    ]
    batches = Batches(
        data, tokenizer, plan.round_examples, plan.batch_size, seed, Scouts(scouts).hard_passage
    )
    steps = plan.rounds * len(batches)
    optimizer = ScheduledAdamW(groups, _LAYER_RATE, steps, _WARM_UP_STEPS, _DECAYING_SHARE)
    checkpoint = out / _CHECKPOINT
    if checkpoint.exists():
        weights, moments = torch.load(checkpoint, DEVICE)
        network.load_state_dict(weights)
        optimizer.load_state_dict(moments)
    for number in range(optimizer.steps_taken // len(batches), plan.rounds):
        name = f"encoder, round {number + 1} of {plan.rounds}"
        for batch in tqdm(replace(batches, seed=seed * plan.rounds + number), name, mininterval=30):
            optimizer.step(label_loss(network, batch))
        torch.save((network.state_dict(), optimizer.state_dict()), checkpoint.with_suffix(".part"))
        checkpoint.with_suffix(".part").replace(checkpoint)
    tokenizer.save(str(out / TOKENIZER), pretty=False)
    network.export(out / GRAPH)
    checkpoint.unlink()


def teach_ngram_models(labelled: Iterable[tuple[Batch, WindowTargets]], out: Path, seed: int) -> None:
    """They learn an encoder's verdict on each example, moved a little towards its label."""
    groups, logits = zip(
        *((batch.examples, by_example(outputs.logits, batch)) for batch, outputs in labelled), strict=True
    )
    examples = [example for group in groups for example in group]
    targets = torch.cat(logits) + _LABEL_PULL * _signs(examples).nan_to_num()
    _fit_ngram_models(examples, targets, _NGRAM_SETTINGS, out, seed)


def fit_ngram_models(data: TrainingData, out: Path, plan: Pretraining, seed: int) -> None:
    torch.manual_seed(seed)
    tokenizer = Tokenizer.from_file(str(out / TOKENIZER))
    batches = Batches(data, tokenizer, plan.ngram_examples, plan.batch_size, -1 - seed, as_passage)
    teach_ngram_models(run_teacher(Network.exported(plan.base, out / GRAPH), batches), out, seed)
