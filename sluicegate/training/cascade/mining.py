"""Hard negative mining: finding the passages of benign text that a model takes for attacks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from sluicegate.models.ngram_model import BLOCK, PROMPT_MODEL_FILE, NgramModel
from sluicegate.models.tasks import Task
from sluicegate.training.cascade.dataset import TrainingData
from sluicegate.training.cascade.source_texts import Pool
from sluicegate.training.corpus import Row

_TASKS = [Task.ATTACK, Task.INDIRECT]
_BEFORE, _AFTER = 360, 120  # characters kept around a peak; an example is cut from them
_PEAKS_A_TEXT = 4
_LOWEST_LOGIT = -2.0


def false_alarms(model: NgramModel, rows: Sequence[Row]) -> list[Row]:
    """The distinct passages around each text's highest logits."""
    found: dict[str, Row] = {}
    for row in tqdm(rows, "mining n-gram false alarms", mininterval=5):
        logits = model.logits(row["text"], short_context=True)[:, _TASKS].max(axis=1)
        for _ in range(_PEAKS_A_TEXT):
            peak = int(logits.argmax())
            if logits[peak] < _LOWEST_LOGIT:
                break
            end = (peak + 1) * BLOCK
            text = row["text"][max(end - _BEFORE, 0) : end + _AFTER]
            found[text] = row | {"text": text, "group": None}
            logits[max(peak - _BEFORE // BLOCK, 0) : peak + _BEFORE // BLOCK] = -np.inf
    return list(found.values())


def with_false_alarms(data: TrainingData, weights: Path) -> TrainingData:
    """Have it draw the benign passages that the n-gram model in this folder takes for attacks."""
    sources, model = data.sources, NgramModel(weights / PROMPT_MODEL_FILE)
    found = false_alarms(model, sources.applications.rows + sources.files.rows + sources.documents.rows)
    sources.false_alarms = Pool(found or sources.applications.rows)
    return data
