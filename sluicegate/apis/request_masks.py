"""Which strings of a request take stand-ins."""

from collections.abc import Callable, Container, Iterator
from typing import Any

from sluicegate.apis import jsonio, options
from sluicegate.apis.jsonio import Json, Slot
from sluicegate.apis.keys import is_sealed, words
from sluicegate.apis.strings import REFERENCES, Located

_KEPT_KEYS = REFERENCES | words("url server_url $ref pattern definition grammar")
# Settings that the caller fills with text of its own, much of which is in no message.
_FREE_SETTINGS = words("user safety_identifier prompt_cache_key metadata client_metadata stop stop_sequences")


def is_kept(string: Located, tools: Container[str]) -> bool:
    """Whether the upstream needs it as it is: what it signed, an address to call, or a protocol's name."""
    if string.signed is not None and is_sealed(string.signed):
        return True
    if string.is_data or not isinstance(string.key, str):
        return False
    if string.key == "name" and not string.is_key:
        return string.text in tools or "schema" in string.holder
    return string.is_key or string.key in _KEPT_KEYS


def fitted(string: Located, masked: str) -> str:
    """Providers allow no brackets in the name of a message's author."""
    is_author = string.key == "name" and not string.is_data and "role" in string.holder
    return masked.replace("[", "").replace("]", "") if is_author else masked


def side_texts(body: Json) -> list[str]:
    return [holder[key] for holder, key in _side_slots(body)]


def mask_side_texts(body: Json, hide: Callable[[str], str]) -> None:
    for holder, key in _side_slots(body):
        holder[key] = hide(holder[key])


def _side_slots(body: Json) -> Iterator[Slot]:
    for name, value in body.items():
        if name in _FREE_SETTINGS or _is_short_option(name, value):
            yield from (
                (holder, key) for _, holder, key, is_key in jsonio.string_slots(body, name) if not is_key
            )


def _is_short_option(name: str, value: Any) -> bool:
    return name not in options.KNOWN and options.is_plain(name, value)
