"""Tool descriptions and schemas, in which keys are text as well as values."""

from functools import lru_cache
from typing import Any

from sluicegate.apis import jsonio
from sluicegate.apis.keys import words
from sluicegate.core import Message, Role

_SCHEMAS = words("parameters input_schema schema")
_CREDENTIALS = words("authorization headers")
_CACHED_BYTES = 16_384
_SCHEMA_WORDS = _SCHEMAS | words(
    "type function name description properties required items enum strict additionalProperties default "
    "object array string number integer boolean null title anyOf"
)


def message_of(definition: Any) -> Message:
    """Agents resend dozens of large schemas on every turn, so these are kept by content."""
    raw = jsonio.dump(definition)
    return _remembered(raw) if len(raw) <= _CACHED_BYTES else _read(definition)


@lru_cache(maxsize=1024)
def _remembered(raw: bytes) -> Message:
    return _read(jsonio.load(raw))


def _read(definition: Any) -> Message:
    if isinstance(definition, dict):
        definition = {key: value for key, value in definition.items() if key not in _CREDENTIALS}
    texts = dict.fromkeys(jsonio.strings(definition))
    return Message(Role.DEFINITION, "\n".join(text for text in texts if text not in _SCHEMA_WORDS))


def empty_schemas(definition: Any) -> None:
    """A placeholder in a schema would break it, and property names are text too, so it goes whole."""
    if isinstance(definition, dict):
        for key, value in definition.items():
            if key in _SCHEMAS:
                definition[key] = {"type": "object", "properties": {}, "additionalProperties": False}
            else:
                empty_schemas(value)
