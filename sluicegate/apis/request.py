"""Gathers a request's text into messages, and remembers where each came from so that it can be replaced.

Every string counts as text unless it is known not to be, so a new field is scanned from its first day.
"""

import sys
from collections.abc import Iterable, Set
from itertools import islice
from typing import Any

from sluicegate.apis import definitions, jsonio
from sluicegate.apis.jsonio import Json, Slot, TooLarge
from sluicegate.apis.keys import LABELS, SIGNATURES, is_blob, is_identifier, is_label, words
from sluicegate.apis.shapes import members, refuse_aliases
from sluicegate.core import Conversation, Edit, InputError, Message, Role, scannable

_OPAQUE = words("data file_data file_id file_url image_url url encrypted_content result")
_UNREAD_TYPES = words(
    "image image_url input_image input_audio audio_url video_url input_video file input_file base64 url "
    "image_embeds computer_screenshot image_generation_call item_reference compaction container_upload "
    "redacted_thinking"
)
_NOT_PLAIN = LABELS | SIGNATURES | _OPAQUE
_COMMON_LABELS = words("system user assistant tool function text tool_use tool_result message")
_ARGUMENT_KEYS = words("arguments input")
_CALLS_WITH_OBJECT_INPUT = ("tool_use", "server_tool_use", "mcp_tool_use")
_SETTING_CHARACTERS = 64  # an unknown option with more text than this is read as a document

# Options that never put text before the model.
_SETTINGS = words(
    "model stream stream_options stop stop_sequences user safety_identifier metadata prompt_cache_key "
    "temperature top_p n max_tokens max_completion_tokens max_output_tokens logit_bias seed store "
    "previous_response_id include mcp_servers data_sources"
)
_DEFINITIONS = words(
    "tools functions tool_choice function_call response_format text output_config output_format "
    "structured_outputs guided_json guided_grammar guided_regex guided_choice grammar json_schema"
)
_UNSEEN = {
    "data_sources": "documents that the upstream retrieves",
    "mcp_servers": "tools that the upstream runs",
    "previous_response_id": "history that the upstream keeps",
    "conversation": "history that the upstream keeps",
}
_ECHOES = "returns the prompt in a form that is not checked"
_BYPASSES = {
    "chat_template": "replaces the prompt's template",
    "prompt_embeds": "is a prompt that cannot be read",
    "prompt_token_ids": "is a prompt that cannot be read",
    "echo": _ECHOES,
    "prompt_logprobs": _ECHOES,
    "return_token_ids": _ECHOES,
    "return_prompt_text": _ECHOES,
    "_debug_render_only": _ECHOES,
    "echo_upstream_body": _ECHOES,
}
_OPTION_GROUPS = ("chat_template_kwargs", "debug")
_BODY_KEYS = _SETTINGS | _DEFINITIONS | {*_UNSEEN, *_BYPASSES, *_OPTION_GROUPS}
_BODY_KEYS |= words("messages input instructions system prompt suffix background documents")


class ParsedRequest:
    """One request. An API's `read` fills it in."""

    def __init__(self, body: Any, max_messages: int = sys.maxsize) -> None:
        if not isinstance(body, dict):
            raise InputError("The request body must be a JSON object.")
        refuse_aliases(body, _BODY_KEYS)
        self.body: Json = body
        self.conversation = Conversation([], model=_text(body.get("model")))
        self.bypasses: list[str] = []  # options that would get round the checks, and how
        self.stored_ids: list[str] = []  # the responses, items and conversation that the upstream is to read
        self._sources: list[tuple[Slot, ...]] = []
        self._max_messages = max_messages
        self._places: dict[tuple[int, Any], str] = {}

    def add(self, role: Role, *sources: Slot) -> None:
        """Add one message, of all the text under the sources."""
        self._insert(len(self._sources), self._message(role, sources), sources)

    def add_definition(self, slot: Slot) -> None:
        holder, key = slot
        self._insert(len(self._sources), definitions.message_of(holder[key]), (slot,))

    def add_to_newest_turn(self, *sources: Slot) -> None:
        """Add a user's text that sits outside the messages. Call it after the messages are in."""
        message = self._message(Role.USER, sources)
        if message.parts:
            self._insert(self.conversation.newest_turn(), message, sources)

    def add_options(self, own: Set[str]) -> None:
        """Add every top-level field but the API's `own`. Call it first, as models read these first."""
        body = self.body
        metadata = body.get("metadata")
        self.conversation.user = (
            _text(body.get("safety_identifier"))
            or _text(body.get("user"))
            or (_text(metadata.get("user_id")) if isinstance(metadata, dict) else None)
        )
        self._note_bypasses(body)
        for key, value in body.items():
            if not value or key in own:
                continue
            if key in _OPTION_GROUPS and isinstance(value, dict):
                self._note_bypasses(value)
            if key in _UNSEEN:
                self.note_unscanned(_UNSEEN[key])
            elif key in _SETTINGS or key in _BYPASSES or _is_setting(value):
                continue
            elif key in _DEFINITIONS:
                for slot in members(body, key):
                    self.add_definition(slot)
            else:
                for slot in members(body, key) if key == "documents" else [(body, key)]:
                    self.add(Role.TOOL, slot)

    def note_unscanned(self, reason: str) -> None:
        if reason not in self.conversation.unscanned:
            self.conversation.unscanned.append(reason)

    def place_of(self, index: int) -> str:
        """Where a message sits in the request, such as `messages[3]`."""
        if not self._places:
            for name, value in self.body.items():
                for position, member in enumerate(value if isinstance(value, list) else ()):
                    place = f"{name}[{position}]" if is_identifier(name) else "options"
                    self._places[id(value), position] = self._places[id(member), None] = place
                    if isinstance(member, dict) and isinstance(member.get("content"), list):
                        self._places[id(member["content"]), None] = place
        holder, key = self._sources[index][0] if self._sources[index] else (None, None)
        fallback = str(key) if holder is self.body and is_identifier(str(key)) else "options"
        return self._places.get((id(holder), key)) or self._places.get((id(holder), None), fallback)

    def slots_of(self, index: int) -> list[Slot]:
        """Where each of a message's texts sits in the request."""
        return self._gather(self._sources[index])

    def apply(self, edits: Iterable[Edit]) -> None:
        """Write edits into the body. They may overlap."""
        for index, text in {edit.message: edit.text for edit in edits}.items():
            self.replace(index, text)

    def replace(self, index: int, placeholder: str) -> None:
        """Put a placeholder where a message's text was. Ids stay, so calls still match their results."""
        role = self.conversation.messages[index].role
        if role is Role.DEFINITION:
            holder, key = self._sources[index][0]
            definitions.empty_schemas(holder[key])
        slots = self.slots_of(index)
        for holder, key in slots:
            value = holder[key]
            if _is_arguments(holder, key):
                arguments = {"redacted": placeholder}
                holder[key] = jsonio.dump(arguments).decode() if isinstance(value, str) else arguments
            elif key == "name" or key in LABELS:
                holder[key] = value if role is not Role.USER and is_identifier(value) else "redacted"
            else:
                holder[key] = placeholder
        for holder, key in slots:
            if key == "thinking" and "signature" in holder:  # which would no longer hold
                holder.clear()
                holder.update(type="text", text=placeholder)

    def _note_bypasses(self, options: Json) -> None:
        for key in sorted(options.keys() & _BYPASSES):
            if options[key] is not None and options[key] is not False:
                self.bypasses.append(f"`{key}` {_BYPASSES[key]}")

    def _insert(self, index: int, message: Message, sources: tuple[Slot, ...]) -> None:
        if len(self._sources) >= self._max_messages:
            raise TooLarge(f"The request has over {self._max_messages:,} messages (`limits.messages`).")
        self.conversation.messages.insert(index, message)
        self._sources.insert(index, sources)

    def _message(self, role: Role, sources: Iterable[Slot]) -> Message:
        return Message(
            role,
            [
                _arguments_text(holder[key])
                if key in _ARGUMENT_KEYS and _is_arguments(holder, key)
                else holder[key]
                for holder, key in self._gather(sources)
            ],
        )

    def _gather(self, sources: Iterable[Slot]) -> list[Slot]:
        found: list[Slot] = []
        for holder, key in sources:
            self._walk(holder, (key,), found)
        return found

    def _walk(self, holder: Any, keys: Iterable[Any], found: list[Slot]) -> None:
        for key in keys:
            value = holder[key]
            if not value:
                continue
            if type(value) is str:
                if key not in _NOT_PLAIN or (
                    value not in _COMMON_LABELS and self._is_text(holder, key, value)
                ):
                    found.append((holder, key))
            elif type(value) is list:
                self._walk(value, range(len(value)), found)
            elif type(value) is dict:
                if key in _ARGUMENT_KEYS and _is_arguments(holder, key):
                    found.append((holder, key))
                else:
                    self._walk(value, value, found)

    def _is_text(self, holder: Json, key: str, value: str) -> bool:
        if key in LABELS:
            if key == "type" and value in _UNREAD_TYPES:
                self.note_unscanned(f"content of type {value}")
            return not is_label(key, value)
        # Anthropic's plain-text documents keep their text under `data`.
        if not is_blob(value) or holder.get("type") == "text":
            return True
        if key in _OPAQUE:
            self.note_unscanned(f"the field {key}")
        return False


def _is_setting(value: Any) -> bool:
    texts = list(islice(jsonio.strings(value), _SETTING_CHARACTERS))
    return sum(len(text) + 1 for text in texts) < _SETTING_CHARACTERS and all(map(is_identifier, texts))


def _text(value: Any) -> str | None:
    return scannable(value) if isinstance(value, str) and value else None


def _is_arguments(holder: Any, key: Any) -> bool:
    return key == "arguments" or (key == "input" and holder.get("type") in _CALLS_WITH_OBJECT_INPUT)


def _arguments_text(arguments: Any) -> str:
    """The same text whether an API sends arguments as an object or as JSON, with its escapes."""
    if isinstance(arguments, str):
        try:
            arguments = jsonio.load_strictly(arguments.encode("utf-8", "replace"))
        except InputError:
            return str(arguments)
    return "\n".join(jsonio.strings(arguments))
