"""Hard negative mining: finding the passages of benign text that a model takes for attacks."""

from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from sluicegate.models.ngram_model import BLOCK, NgramModel
from sluicegate.models.tasks import Task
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
