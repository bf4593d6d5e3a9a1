"""Guards that run a hub model in this process, on threads of their own."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from math import isfinite

from sluicegate.core import DetectorError, Role
from sluicegate.filters.external.base import Guard, Hit
from sluicegate.filters.external.settings import (
    ClassifierSettings,
    EmbeddingSettings,
    GuardSettings,
    HubSettings,
    LanguageModelSettings,
)
from sluicegate.models.embedding import Embedder, EmbeddingDetector
from sluicegate.models.hub import HubModel, ModelSource, TokenWindow
from sluicegate.models.hub_scorers import LanguageModel, SequenceClassifier

BLOCK_CHARS = 16_000  # tokenized at a time


class LocalGuard(Guard):
    def __init__(
        self, settings: GuardSettings, threads: int, model: HubModel, judge: Callable[[TokenWindow], Hit]
    ) -> None:
        super().__init__(settings, BLOCK_CHARS)
        self._model = model
        self._judge = judge
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix="guard")

    async def ask(self, text: str, role: Role, prompt: str | None) -> list[Hit]:
        run = asyncio.get_running_loop().run_in_executor
        # A job for each piece, so that a time-out stops the work and a long text lets short ones in.
        pieces = await run(self._threads, self._model.pieces, text)
        hits = [await run(self._threads, self._judge, piece) for piece in pieces]
        if not all(isfinite(hit.score) for hit in hits):
            raise DetectorError("its model gave no number")
        return hits

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


def _source(settings: HubSettings) -> ModelSource:
    return ModelSource(**{field.name: getattr(settings, field.name) for field in fields(ModelSource)})


def classifier(settings: ClassifierSettings) -> Guard:
    scorer = SequenceClassifier(_source(settings), settings.labels)
    return LocalGuard(
        settings, settings.threads, scorer.model, lambda piece: Hit(*scorer.score(piece), piece.span)
    )


def perplexity(settings: LanguageModelSettings) -> Guard:
    scorer = LanguageModel(_source(settings), settings.threshold)
    return LocalGuard(
        settings, settings.threads, scorer.model, lambda piece: Hit("suffix", *scorer.score(piece))
    )


def embeddings(settings: EmbeddingSettings) -> Guard:
    detector = EmbeddingDetector.load(settings.detector)
    embedder = Embedder(_source(settings), detector.window, detector.prefix)
    detector.require(embedder)

    def judge(piece: TokenWindow) -> Hit:
        return Hit("attack", float(detector.predict(embedder.embed(piece)[None])[0]), piece.span)

    return LocalGuard(settings, settings.threads, embedder.model, judge)
