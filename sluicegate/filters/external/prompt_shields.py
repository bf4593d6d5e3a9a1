"""Azure Prompt Shields, which tells a user's attack from one planted in a document."""

from typing import Annotated

from pydantic import Field

from sluicegate.core import Role
from sluicegate.filters.external.base import Hit
from sluicegate.filters.external.service import ServiceGuard, ServiceReply
from sluicegate.filters.external.settings import PromptShieldsSettings

_PATH = "contentsafety/text:shieldPrompt"


class _Analysis(ServiceReply):
    detected: bool = Field(alias="attackDetected")


class _UserReply(ServiceReply):
    analysis: _Analysis = Field(alias="userPromptAnalysis")


class _DocumentReply(ServiceReply):
    analyses: Annotated[list[_Analysis], Field(alias="documentsAnalysis", min_length=1)]


class PromptShields(ServiceGuard):
    key_header, key_prefix = "Ocp-Apim-Subscription-Key", ""

    def __init__(self, settings: PromptShieldsSettings) -> None:
        super().__init__(settings, {"api-version": settings.api_version})

    async def ask(self, text: str, role: Role, prompt: str | None) -> list[Hit]:
        if role is Role.USER:
            user = await self.post(_PATH, {"userPrompt": text, "documents": []}, _UserReply)
            return [Hit("user_attack")] if user.analysis.detected else []
        document = await self.post(_PATH, {"userPrompt": "", "documents": [text]}, _DocumentReply)
        return [Hit("document_attack")] if document.analyses[0].detected else []
