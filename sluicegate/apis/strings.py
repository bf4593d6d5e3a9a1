"""Finds the text in a piece of a request. Every string and key counts, unless it is known to be harmless."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from sluicegate.apis import files, jsonio
from sluicegate.apis.jsonio import Json, Slot
from sluicegate.apis.keys import LABELS, SIGNATURES, has_words, is_blob, words
from sluicegate.core import InputError, TextKind
from sluicegate.core.pausing import paced

REFERENCES = LABELS | SIGNATURES | words("name namespace tool_name server_name server_label mcp_server_name")

_CONTENT_KEYS = words("content text input output prompt suffix instructions system")
_OPAQUE_KEYS = words(
    "data file_data file_id file_url image_url audio_url url encrypted_content encrypted_stdout result"
)
_ID_KEYS = LABELS | SIGNATURES | words("caller_id tool_id")
_ARGUMENT_KEYS = words("arguments input")
_PROTOCOL_KEYS = (REFERENCES | _CONTENT_KEYS | _OPAQUE_KEYS | _ID_KEYS | _ARGUMENT_KEYS) | words(
    "action annotations audio cache_control caller chat_template_kwargs citations cited_text code command "
    "commands custom documents enabled end_index error file filename function function_call index "
    "input_audio is_error logprobs outputs prediction queries query reasoning reasoning_content "
    "reasoning_details refusal results source start_index stderr stdout summary thinking title tool_calls "
    "variables web_search_options"
)
_UNREAD_TYPES = words(
    "image image_url input_image input_audio audio_url video_url input_video input_video_reference "
    "image_embeds computer_screenshot image_generation_call item_reference compaction container_upload "
    "redacted_thinking"
)
_SEALS = SIGNATURES | {"encrypted_content"}
_PAIRED_KEYS = words("role tool_use_id tool_call_id function input arguments output")
_LONGEST_NAME = 128
_LONGEST_READ_BLOB = 4096  # in an object of data, where the key says little about the value


class Encoded(Protocol):
    """A string of the request that was decoded to be read."""

    def write_back(self) -> None: ...


@dataclass(slots=True)
class Located:
    """One string, and where it sits."""

    text: str
    kind: TextKind
    holder: Any
    key: Any
    is_key: bool = False
    signed: Json | None = None  # the block whose signature or encrypted copy covers it
    encoded: Encoded | None = None
    is_data: bool = False  # in an object that the protocol does not shape


class _JsonString:
    def __init__(self, holder: Json, key: str) -> None:
        """Raises InputError."""
        self._holder, self._key = holder, key
        self._raw = holder[key].encode("utf-8", "replace")
        self.values = [jsonio.load_strictly(self._raw)]

    def write_back(self) -> None:
        self._holder[self._key] = jsonio.dump_like(self.values[0], self._raw).decode()


def kind_of(text: str) -> TextKind:
    return TextKind.NAME if len(text) <= _LONGEST_NAME and is_blob(text) else TextKind.OTHER


class StringFinder:
    """The strings of one message."""

    __slots__ = ("_names", "_note_unscanned", "_parts", "files", "parsed")

    def __init__(self, sources: Iterable[Slot], note_unscanned: Callable[[str], None]) -> None:
        self.files: list[files.InlineFile] = []  # each is a message of its own
        self.parsed: dict[int, Any] = {}  # arguments that came as JSON text, by the id of their holder
        self._note_unscanned = note_unscanned
        self._parts: list[list[Located]] = []
        self._names: list[Located] = []
        for holder, key in sources:
            self._walk(holder, (key,), None, True)

    def parts(self) -> list[list[Located]]:
        """The protocol's own names come last, so that none of them can break up a sentence."""
        return [*self._parts, self._names] if self._names else self._parts

    def _walk(self, holder: Any, keys: Iterable[Any], signed: Json | None, content: bool) -> None:
        is_object = type(holder) is dict
        if is_object and not _SEALS.isdisjoint(holder) and _is_signed(holder):
            signed = signed or holder
        for key in keys:
            value = holder[key]
            if is_object:
                content = key in _CONTENT_KEYS
                if key not in _PROTOCOL_KEYS and key:
                    self._names.append(Located(key, TextKind.NAME, holder, key, True, signed))
            if not value:
                continue
            if type(value) is str:
                if content:
                    self._parts.append([Located(value, TextKind.CONTENT, holder, key, False, signed)])
                elif key not in _ID_KEYS:
                    self._read_string(holder, key, signed)
                elif value in _UNREAD_TYPES and key == "type":
                    self._note_unscanned(f"content of type {value}")
                elif has_words(value):
                    self._names.append(Located(value, TextKind.NAME, holder, key, False, signed))
            elif type(value) is list:
                self._walk(value, paced(range(len(value))), signed, content)
            elif type(value) is dict:
                if key in _ARGUMENT_KEYS or (content and is_object and "type" not in value):
                    self._read_data(holder, key, signed, None)
                else:
                    self._walk(value, paced(value), signed, False)

    def _read_string(self, holder: Any, key: Any, signed: Json | None) -> None:
        value = holder[key]
        if key == "arguments":
            try:
                arguments = _JsonString(holder, key)
            except InputError:
                self._parts.append([Located(value, TextKind.OTHER, holder, key, False, signed)])
            else:
                self.parsed[id(holder)] = arguments.values[0]
                self._read_data(arguments.values, 0, signed, arguments)
        elif key == "data" and holder.get("type") == "text":  # Anthropic's plain-text document
            self._parts.append([Located(value, TextKind.CONTENT, holder, key, False, signed)])
        elif key in _OPAQUE_KEYS and (file := files.inline_file(holder, key)):
            self.files.append(file)
        elif key in _OPAQUE_KEYS and is_blob(value):
            self._note_unscanned(f"the field {key}")
        elif key in REFERENCES:
            self._names.append(Located(value, TextKind.NAME, holder, key, False, signed))
        else:
            self._parts.append([Located(value, kind_of(value), holder, key, False, signed)])

    def _read_data(self, holder: Any, key: Any, signed: Json | None, encoded: Encoded | None) -> None:
        """An object that the protocol does not shape, so that no key in it is taken for a known one."""
        part = []
        for text, inner, at, is_key in jsonio.string_slots(holder, key):
            if len(text) > _LONGEST_READ_BLOB and at in _OPAQUE_KEYS and is_blob(text):
                self._note_unscanned(f"the field {at}")
            else:
                part.append(Located(text, kind_of(text), inner, at, is_key, signed, encoded, True))
        if part:
            self._parts.append(part)


def _is_signed(block: Json) -> bool:
    """A message, a call or a result is never dropped, whatever keys it has."""
    return _PAIRED_KEYS.isdisjoint(block) and any(map(block.get, _SEALS))
