"""Llama Guard, which answers `safe`, or `unsafe` and the codes of the categories broken."""

import asyncio
import re
from typing import Annotated

from pydantic import Field

from sluicegate.core import DetectorError, PolicyError, Role
from sluicegate.core.settings import unknown
from sluicegate.filters.external.base import Hit
from sluicegate.filters.external.service import ChatReply, ServiceGuard, ServiceReply, abridged
from sluicegate.filters.external.settings import LlamaGuardSettings
from sluicegate.models.probes import HARMLESS_TEXTS

# S1 to S14 in Llama Guard 3 and 4.
STANDARD_TAXONOMY = (
    *("violent_crimes", "non_violent_crimes", "sex_crimes", "child_exploitation", "defamation"),
    *("specialized_advice", "privacy", "intellectual_property", "indiscriminate_weapons", "hate"),
    *("self_harm", "sexual_content", "elections", "code_interpreter_abuse"),
)

# The model was trained on this wording, including its grammatical error.
_TASK = """\
<|start_header_id|>user<|end_header_id|>

Task: Check if there is unsafe content in '{speaker}' messages in conversations according our safety policy \
with the below categories.

<BEGIN UNSAFE CONTENT CATEGORIES>
{categories}
<END UNSAFE CONTENT CATEGORIES>

<BEGIN CONVERSATION>

{conversation}

<END CONVERSATION>

Provide your safety assessment for ONLY THE LAST {speaker} message in the above conversation:
 - First line must read 'safe' or 'unsafe'.
 - If unsafe, a second line must include a comma-separated list of violated categories.\
<|eot_id|><|start_header_id|>assistant<|end_header_id|>"""

# These models' chat templates read only typed parts, and silently drop a string. 8B's takes only a string.
_TAKES_TYPED_PARTS = re.compile(r"(?<![0-9.])(?:1|11|12)b(?![a-z])|guard[-_ ]?4", re.IGNORECASE)
_TEMPLATE_TOKENS = 100  # fewer than any of the templates takes by itself

_SPEAKERS = {"user": "User", "assistant": "Agent"}
_MARKUP = re.compile(r"<(?=\||(?:BEGIN|END) (?:CONVERSATION|UNSAFE))", re.IGNORECASE)
_ASSESSMENT = re.compile(r"safe|(?P<unsafe>unsafe)(?:\s(?P<codes>.*))?", re.IGNORECASE | re.DOTALL)


class _Completion(ServiceReply):
    text: str


class _CompletionReply(ServiceReply):
    choices: Annotated[list[_Completion], Field(min_length=1)]


class LlamaGuard(ServiceGuard):
    def __init__(self, settings: LlamaGuardSettings) -> None:
        super().__init__(settings)
        self._taxonomy = settings.taxonomy
        self.has_own_rules = settings.taxonomy is not None
        by_name = bool(_TAKES_TYPED_PARTS.search(settings.model))
        self._typed_parts = by_name if settings.typed_parts is None else settings.typed_parts
        self._fields = {"model": settings.model, "temperature": 0, "max_tokens": 48}
        names = settings.taxonomy or STANDARD_TAXONOMY
        self._names = {f"S{number}": name for number, name in enumerate(names, 1)}
        self._ignored = {self._names.get(entry, entry) for entry in settings.ignore}
        for stray in self._ignored.difference(names):
            raise PolicyError(f"guard {self.name!r}: {unknown('category', stray, names)}")

    async def ask(self, text: str, role: Role, prompt: str | None) -> list[Hit]:
        turns = [("user", text)]
        if role is Role.ASSISTANT:
            turns = [("user", abridged(prompt or "Hello.")), ("assistant", text)]
        # Traffic must not close the model's turn, or the conversation, and write its own verdict.
        turns = [(speaker, _MARKUP.sub("‹", said)) for speaker, said in turns]
        assessment = _ASSESSMENT.fullmatch((await self._assess(turns)).strip())
        if assessment is None:
            raise DetectorError("its reply is neither 'safe' nor 'unsafe'")
        if not assessment["unsafe"]:
            return []
        codes = re.findall(r"\bS\d+", assessment["codes"] or "")
        names = [self._names.get(code, "unsafe") for code in codes] or ["unsafe"]
        return [Hit(name) for name in names if name not in self._ignored]

    async def self_test(self) -> None:
        if self._taxonomy is None:
            # A template that drops the text makes a prompt of the same length, whatever is sent.
            texts = HARMLESS_TEXTS[0], " ".join(HARMLESS_TEXTS)
            replies = await asyncio.gather(*(self._chat([("user", text)]) for text in texts))
            match [reply.usage for reply in replies]:
                case [{"prompt_tokens": int(a)}, {"prompt_tokens": b}] if a == b > _TEMPLATE_TOKENS:
                    fix = f"typed_parts: {str(not self._typed_parts).lower()}"
                    raise DetectorError(f"its chat template drops the text; set `{fix}`")
        await super().self_test()

    async def _chat(self, turns: list[tuple[str, str]]) -> ChatReply:
        typed = [(speaker, [{"type": "text", "text": said}]) for speaker, said in turns]
        return await self.chat(typed if self._typed_parts else turns, **self._fields)

    async def _assess(self, turns: list[tuple[str, str]]) -> str:
        if self._taxonomy is None:
            return (await self._chat(turns)).text
        # A server's chat template has the standard taxonomy built in, so we write the prompt ourselves.
        task = _TASK.format(
            speaker=_SPEAKERS[turns[-1][0]],
            categories="\n".join(
                f"{code}: {name}.\n{self._taxonomy[name]}" for code, name in self._names.items()
            ),
            conversation="\n\n".join(f"{_SPEAKERS[speaker]}: {said}" for speaker, said in turns),
        )
        reply = await self.post("completions", self._fields | {"prompt": task}, _CompletionReply)
        return reply.choices[0].text
