"""OpenAI's moderation endpoint."""

from typing import Annotated

from pydantic import Field

from sluicegate.core import BLOCK_SCORE, Role
from sluicegate.core.setting_types import Score
from sluicegate.filters.external.base import Hit
from sluicegate.filters.external.service import ServiceGuard, ServiceReply
from sluicegate.filters.external.settings import ModerationSettings


class _ModerationResult(ServiceReply):
    flagged: bool
    categories: dict[str, bool | None]
    category_scores: dict[str, Score | None]


class _ModerationReply(ServiceReply):
    results: Annotated[list[_ModerationResult], Field(min_length=1)]


class Moderation(ServiceGuard):
    def __init__(self, settings: ModerationSettings) -> None:
        super().__init__(settings)
        self._settings = settings

    async def ask(self, text: str, role: Role, prompt: str | None) -> list[Hit]:
        reply = await self.post(
            "moderations", {"model": self._settings.model, "input": text}, _ModerationReply
        )
        result = reply.results[0]
        named = [name for name, flagged in result.categories.items() if flagged]
        if result.flagged and not named:
            return [Hit("unsafe")]
        # OpenAI has its own threshold for each category, so its score only ranks what it flagged.
        return [
            Hit(name, BLOCK_SCORE + (1 - BLOCK_SCORE) * (result.category_scores.get(name) or 0))
            for name in named
            if name not in self._settings.ignore
        ]
