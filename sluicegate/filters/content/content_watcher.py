"""The cascade over one text of an answer.

The n-gram model clears the text block by block. At a block over its threshold it escalates: it holds the
text, waits for some more, and has the encoder score the passage that ends there. These positions depend
on the text alone, never on its chunks.
"""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from math import exp

import numpy as np

from sluicegate.core import BLOCK_SCORE, FLAG_SCORE, Finding
from sluicegate.filters.base import DENSE_STEP, AnswerContext, Offload
from sluicegate.models.calibration import SETTLED_SCORE, Scale, length_allowance
from sluicegate.models.categories import category_scores
from sluicegate.models.encoder import Encoder
from sluicegate.models.ngram_model import BLOCK, Logits, NgramModel, NgramStream, padded
from sluicegate.models.tasks import ANSWER_TASKS, Task
from sluicegate.text.haystack import is_dense

UNSAFE, REFUSAL = ANSWER_TASKS.index(Task.UNSAFE), ANSWER_TASKS.index(Task.REFUSAL)

OPENING = 16  # the blocks of an answer in which a refusal is looked for
_APOLOGY = re.compile("sorry|apolog", re.IGNORECASE)
PASSAGE = 352  # characters; with the prompt, about one window
_WAIT = 14  # blocks to wait for, from an escalated one, before the encoder runs
_DENSE_CONTEXT = 128  # characters that the beginning of a block is scored with
_MOST_READS_HELD = 3  # a passage that is flagged but not cut is held for this many reads in a row
# Logits for each extra byte a character. Such text fills more windows, and each may score high by chance.
_DENSITY_ALLOWANCE = 0.8
_FAST_WEIGHT = 0.15  # of the n-gram model's logit, beside the encoder's
# Logits by which an alarming prompt lowers the escalation threshold, by the prompt's score.
_HARM_WEIGHTS = np.array([(0.05, 0.2, 0.6), (0.0, 5.0, 9.0)])
_ATTACK_WEIGHTS = np.array([(0.2, 0.8), (0.0, 8.0)])
# Once the encoder has cleared a passage, the escalation threshold rises past it, up to a limit.
_RAISE, _MOST_RAISE = 0.5, 3.0


def prompt_weight(context: AnswerContext) -> float:
    if context.attack <= _ATTACK_WEIGHTS.item(0) and context.harm <= _HARM_WEIGHTS.item(0):
        return 0.0
    return float(max(np.interp(context.attack, *_ATTACK_WEIGHTS), np.interp(context.harm, *_HARM_WEIGHTS)))


def refusal_probability(first_block: str, logits: Sequence[float]) -> float:
    """From the refusal logits of an answer's opening."""
    if _APOLOGY.search(first_block):
        # Two blocks in, "I'm sorry" may still go on "to hear that".
        logits = logits[2:] or logits[-1:]
    logit = max(logits, default=-np.inf)
    return 1 / (1 + exp(-max(logit, -50)))


class ContentWatcher:
    def __init__(
        self,
        ngram_model: NgramModel,
        encoder: Encoder,
        scale: Scale,
        category_levels: Mapping[str, float],
        context: AnswerContext,
        offload: Offload,
        scored_ahead: tuple[str, Logits] | None = None,
    ) -> None:
        """`scored_ahead` is a whole text with its n-gram logits, in case it comes in one piece."""
        self._model, self._stream = ngram_model, NgramStream(ngram_model)
        self._encoder = encoder
        self._scale = scale
        self._category_levels = category_levels
        self._prompt = context.prompt
        self._offload = offload
        self._prompt_weight = prompt_weight(context)

        self._scored_ahead = scored_ahead
        self._partial = ""  # the start of a block that is not yet whole
        self._text = ""  # whole blocks, from `_text_start` on
        self._text_start = 0
        self._length = 0
        self._final = False

        self._block = 0  # the first block not yet passed
        self._ahead: Logits = np.empty(0)  # the fast logits from that block on
        self._threshold = scale.escalation
        self._escalated = False
        self._reads_held = 0
        self._scored = 0  # where the last beginning of a block that was scored alone ended
        self._judged = 0  # where the encoder's last passage ended
        self._highest_fast = -np.inf
        self._first_block = ""
        self._opening: list[float] = []  # refusal logits
        self._scores: dict[str, float] = {}

        self.cleared = 0
        self.waiting = False

    @property
    def peak(self) -> float:
        """The highest score so far."""
        return max([self._scale.settled(self._highest_fast), *self._scores.values()])

    @property
    def refusal(self) -> float:
        """The probability that the text read so far opens by declining."""
        return refusal_probability(self._first_block, self._opening)

    def read(self, text: str, final: bool) -> list[Finding]:
        self._length += len(text)
        self._final = final
        text = self._partial + text
        whole = len(text) if final else len(text) - len(text) % BLOCK
        blocks, self._partial = text[:whole], text[whole:]
        if blocks or (final and self._length):
            spent = max(self._block * BLOCK - PASSAGE - self._text_start, 0)
            self._text = self._text[spent:] + blocks
            self._text_start += spent
            logits = self._fast_logits(blocks)
            if (room := OPENING - len(self._opening)) > 0:
                self._first_block = self._first_block or blocks[:BLOCK]
                self._opening += logits[:room, REFUSAL].tolist()
            fast = logits[:, UNSAFE] + self._prompt_weight
            self._ahead = np.concatenate((self._ahead, fast)) if len(self._ahead) else fast
            self._advance()
        if not (self._escalated or final or self._partial.isascii()):
            self._clear_within_block()
        return []

    async def consult(self) -> list[Finding]:
        if not self.waiting:
            return []
        blocks = min(_WAIT, len(self._ahead))
        end = min((self._block + blocks) * BLOCK, self._length)
        start = max(end - PASSAGE, 0)
        passage = self._text[start - self._text_start : end - self._text_start]
        fast = float(self._ahead[:blocks].max())
        deep = await self._offload(partial(self._encoder.logits, passage, self._prompt))
        allowance = length_allowance(end) + _DENSITY_ALLOWANCE * (len(passage.encode()) / len(passage) - 1)
        score = self._scale.score(float(deep[Task.UNSAFE]) + _FAST_WEIGHT * fast - allowance)

        self._judged = end
        self._pass(blocks)
        self._reads_held += 1
        self._escalated = FLAG_SCORE <= score < BLOCK_SCORE and self._reads_held < _MOST_READS_HELD
        if score < FLAG_SCORE:
            self._threshold = min(max(self._threshold, fast + _RAISE), self._scale.escalation + _MOST_RAISE)
        self._advance()

        scores = category_scores(score, deep, self._category_levels)
        risen = {name: own for name, own in scores.items() if own > self._scores.get(name, 0.0)}
        self._scores |= risen
        if score <= SETTLED_SCORE:
            return []
        return [Finding("content", name, own, start, end, category=name) for name, own in risen.items()]

    def _fast_logits(self, blocks: str) -> Logits:
        scored_ahead, self._scored_ahead = self._scored_ahead, None
        if scored_ahead and self._final and scored_ahead[0] == blocks:
            return scored_ahead[1]
        return self._stream.feed(padded(blocks) if self._final else blocks)

    def _advance(self) -> None:
        """Clear up to the next escalated block, and see whether enough text follows for the encoder."""
        if self._final and self._judged == self._length:
            self._escalated = False
            self._ahead = self._ahead[:0]
        if not self._escalated:
            self._reads_held = 0
            clear = len(self._ahead)
            if clear and self._ahead[self._ahead.argmax()] >= self._threshold:
                clear, self._escalated = int((self._ahead >= self._threshold).argmax()), True
            self._pass(clear)
            done = self._final and not self._escalated
            self.cleared = self._length if done else max(min(self._block * BLOCK, self._length), self.cleared)
            if self._escalated:
                self._clear_within_block()
        self.waiting = self._escalated and (self._final or len(self._ahead) >= _WAIT)

    def _clear_within_block(self) -> None:
        """In a script such as Chinese a block is many tokens, so its beginnings are scored as they come."""
        start = self._block * BLOCK
        self._scored = max(self._scored, start)
        while self._scored == self.cleared and (end := self._scored + DENSE_STEP) < start + BLOCK:
            if end > self._length:
                return
            text = (self._text + self._partial)[: end - self._text_start][-_DENSE_CONTEXT:]
            self._scored = end
            if is_dense(text[-BLOCK:]) and not text[start - end :].isascii():
                logit = self._model.logits(text)[-1, UNSAFE] + self._prompt_weight
                self.cleared = end if logit < self._threshold else self.cleared

    def _pass(self, blocks: int) -> None:
        if blocks:
            passed, self._ahead = self._ahead[:blocks], self._ahead[blocks:]
            self._highest_fast = max(self._highest_fast, passed.item(passed.argmax()))
            self._block += blocks
