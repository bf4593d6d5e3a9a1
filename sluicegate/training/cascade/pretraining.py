"""Making a checkpoint: a large teacher learns the labels, and an encoder and two readers learn from it."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch.nn import functional
from tqdm import tqdm

from sluicegate.training.cascade.batches import Batches
from sluicegate.training.cascade.distillation import by_example, distil, output_weights, prepare_lessons
from sluicegate.training.cascade.examples import labels_of
from sluicegate.training.cascade.network import BASE, CHECKPOINT, Network
from sluicegate.training.cascade.optimizer import DEVICE, Descent, on_device
from sluicegate.training.cascade.readers import READERS, Pace, ReaderNetwork, fit_reader
from sluicegate.training.cascade.syllabus import Syllabus

_TEACHER_RATE, _STUDENT_RATE, _NEW_LAYER_RATE = 7e-5, 5e-4, 2e-3
_READER_PACE = Pace(epochs=3, table_rate=0.015, table_epsilon=3e-5, layer_rate=0.003)
_LABEL_PULL = 1.5  # logits by which a known label moves the teacher's verdict for a reader


@dataclass(frozen=True)
class Pretraining:
    base: str = BASE
    teacher: str = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
    glossary_words: int = 150_000
    batch_size: int = 256
    teacher_examples: int = 420_000
    student_examples: int = 800_000
    student_steps: int = 14_500


def _descent(network: Network, rate: float, steps: int, *others: torch.nn.Module) -> Descent:
    """New layers learn much faster than the pretrained ones."""
    new = [weight for module in (network.heads, *others) for weight in module.parameters()]
    groups = [{"params": network.body.parameters()}, {"params": new, "lr": _NEW_LAYER_RATE}]
    return Descent(groups, rate, steps)


def _fine_tune(teacher: Network, batches: Batches) -> None:
    descent, weights = _descent(teacher, _TEACHER_RATE, len(batches)), output_weights()
    teacher.train()
    for batch in tqdm(batches, "teacher", mininterval=5):
        labels = on_device(batch.labels)
        logits = by_example(teacher.heads(teacher.features(batch.tokens)), batch)
        losses = functional.binary_cross_entropy_with_logits(logits, labels.nan_to_num(), reduction="none")
        descent.step((losses * weights * ~labels.isnan()).sum(1).mean())


def fit(corpus: Path, checkpoint: Path, plan: Pretraining, seed: int) -> None:
    torch.manual_seed(seed)
    # cuDNN would plan its attention anew for every shape of batch.
    torch.backends.cuda.enable_cudnn_sdp(False)
    syllabus = Syllabus.of(corpus, plan.base, plan.glossary_words, seed)
    teacher = Network(plan.teacher, syllabus.rows)
    _fine_tune(teacher, Batches(syllabus, plan.teacher_examples, plan.batch_size, seed, passages=False))
    passages = Batches(syllabus, plan.student_examples, plan.batch_size, seed, passages=True)
    lessons = list(prepare_lessons(teacher, passages))

    examples = [example for lesson in lessons for example in lesson.batch.examples]
    verdicts = torch.cat([by_example(lesson.logits, lesson.batch) for lesson in lessons])
    targets = verdicts + _LABEL_PULL * (2 * on_device(labels_of(examples)) - 1).nan_to_num()
    for kind in READERS:
        own = [at for at, example in enumerate(examples) if kind.reads(example)]
        reader = ReaderNetwork(len(kind.heads))
        texts = [examples[at].text for at in own]
        fit_reader(reader, texts, targets[own][:, list(kind.heads)], _READER_PACE, seed)
        reader.export(checkpoint / kind.file)

    student = Network(plan.base, syllabus.rows)
    student.shrink()
    bridge = torch.nn.Linear(student.heads.in_features, teacher.heads.in_features).to(DEVICE)
    distil(student, bridge, lessons, _descent(student, _STUDENT_RATE, plan.student_steps, bridge), seed)
    student.save(checkpoint / CHECKPOINT)
