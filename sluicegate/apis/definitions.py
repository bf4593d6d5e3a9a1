"""Tool descriptions, schemas and settings: JSON of any shape, possibly written by a third party."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from sluicegate.apis import jsonio
from sluicegate.apis.jsonio import Json
from sluicegate.apis.keys import has_words, words
from sluicegate.apis.strings import REFERENCES, Located, kind_of
from sluicegate.core import Message, Role, TextKind
from sluicegate.core.pausing import paced

_SCHEMA_WORDS = words(
    "parameters input_schema schema type function name description properties required items enum strict "
    "additionalProperties default object array string number integer boolean null title anyOf"
)
_FIXED_KEYS = REFERENCES | words("enum const pattern required $ref")
_CREDENTIAL_KEYS = words("authorization authorization_token headers domain_secrets authentication token")
_SCHEMA_KEYS = words("parameters input_schema schema output_schema")
_HOSTED = ("mcp", "file_search", "web_search", "web_fetch", "code_", "image_generation", "advisor")
_ADDRESS_OR_VERSION = re.compile(r"(?=.{0,63}[@\d])[\w.:/@+-]{1,64}", re.ASCII)  # of a user, or of a model
_SNAKE_CASE = re.compile("[a-z_-]{1,40}")
_CACHED_BYTES = 16_384


def runs_upstream(tool: Json) -> bool:
    environment = tool.get("environment")
    in_container = isinstance(environment, dict) and str(environment.get("type")).startswith("container")
    return in_container or tool.get("execution") == "server" or str(tool.get("type")).startswith(_HOSTED)


def definition_message(definition: Any, tool: str | None) -> Message:
    """Agents resend dozens of large schemas on every turn, so these are kept by content."""
    raw = jsonio.dump(definition)
    return _cached_message(raw, tool) if len(raw) <= _CACHED_BYTES else _message(definition, tool)


@lru_cache(maxsize=1024)
def _cached_message(raw: bytes, tool: str | None) -> Message:
    return _message(jsonio.load(raw), tool)


def _message(definition: Any, tool: str | None) -> Message:
    return distinct_message(list(definition_strings([definition], 0)), tool)


def distinct_message(strings: list[Located], tool: str | None = None) -> Message:
    """Schemas repeat themselves, so each text is read once, and an edit changes all of its copies."""
    kinds = {string.text: string.kind for string in strings}
    layout = [(len(text), kind) for text, kind in kinds.items()]
    return Message(Role.DEFINITION, ["\n".join(kinds)] if kinds else [], tool=tool, layout=layout)


def definition_strings(
    holder: Any, key: Any, skip: Sequence[str] = (), in_schema: bool = False, fixed: bool = False
) -> Iterator[Located]:
    """`skip` names the keys whose values are read as messages of their own."""
    value = holder[key]
    if isinstance(value, str) and value and value not in _SCHEMA_WORDS:
        yield Located(value, TextKind.NAME if fixed else kind_of(value), holder, key)
    for inner in paced(jsonio.keys_of(value)):
        if isinstance(inner, str):
            fixed = inner in _FIXED_KEYS
            if inner in skip:
                continue
            if inner in _CREDENTIAL_KEYS and not in_schema:
                yield from _credential_strings(value, inner)
                continue
            if inner and inner not in _SCHEMA_WORDS:
                yield Located(inner, TextKind.NAME, value, inner, is_key=True)
        yield from definition_strings(value, inner, (), in_schema or inner in _SCHEMA_KEYS, fixed)


def setting_strings(holder: Any, key: Any) -> list[Located]:
    """Settings hold ids and stop words that no model is shown, so only what could be a sentence is read."""
    if not any(map(has_words, jsonio.strings(holder[key]))):
        return []
    return [string for string in definition_strings(holder, key) if is_wordy_setting(string.text)]


def is_wordy_setting(text: str) -> bool:
    """Coding agents pack their ids into one string of JSON."""
    packed = jsonio.load_object(text) if text.startswith('{"') and "\\" not in text else None
    if packed:
        return any(has_words(own) and not _SNAKE_CASE.fullmatch(own) for own in jsonio.strings(packed))
    return has_words(text) and not _ADDRESS_OR_VERSION.fullmatch(text)


def _credential_strings(holder: Any, key: Any) -> Iterator[Located]:
    """A credential is kept from logs and outside guards. It has a space at most, which a sentence exceeds."""
    for text, inner, at, is_key in jsonio.string_slots(holder, key):
        if has_words(text) and (is_key or len(text.split(maxsplit=2)) > 2):
            yield Located(text, TextKind.NAME, inner, at, is_key)
