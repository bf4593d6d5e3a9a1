"""Turns pydantic's validation errors into messages that name the file, the line and the fix."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from sluicegate.core.settings import closest
from sluicegate.core.slips import unquoted
from sluicegate.policies.documents import Document
from sluicegate.policies.schema import Policy, PolicyFile

_PLAINER = {"model_type": "expected a map of keys", "tuple_type": "expected a list"}
_MOST_SECTIONS = 3

SectionPath = tuple[str, ...]


def describe(detail: ErrorDetails, model: type[BaseModel], document: Document, file: Path | None) -> str:
    path, context = detail["loc"], detail.get("ctx", {})
    place = document.place_of([*path, *context.get("path", ())]) or file
    message = _PLAINER.get(detail["type"]) or detail["msg"].removeprefix("Value error, ")
    if detail["type"] == "unknown_key" and len(context["path"]) == 1 and not context["suggestion"]:
        message = _misplaced(context["path"][0], in_tenant=model is Policy) or message
    if isinstance(given := detail["input"], str) and unquoted(given) != given and "curly" not in message:
        message += " (YAML takes curly quotes for letters; retype them as plain ones)"
    return f"{place}: {'.'.join(map(str, path))}: {message}" if path else f"{place}: {message}"


def _misplaced(key: str, in_tenant: bool) -> str | None:
    """Where in the file this key, or one close to it, would be valid."""
    sections: dict[str, list[SectionPath]] = {}
    for section, name in _keys(PolicyFile, ()):
        sections.setdefault(name, []).append(section)
    if (meant := closest(key, sections)) is None:
        return None
    nearest_first = sorted(sections[meant], key=len)
    places = list(dict.fromkeys(_place(section, in_tenant) for section in nearest_first))[:_MOST_SECTIONS]
    return f"unknown key {key!r} here; {'it' if meant == key else repr(meant)} belongs {' or '.join(places)}"


def _place(section: SectionPath, in_tenant: bool) -> str:
    if not section:
        return "at the top of the file"
    if in_tenant and section == ("defaults",):
        return "directly under `defaults` or a tenant"
    return f"under `{'.'.join(section[1:] if in_tenant and section[0] == 'defaults' else section)}`"


def _keys(annotation: Any, section: SectionPath) -> Iterator[tuple[SectionPath, str]]:
    """Every key of the schema, with the section that takes it."""
    for member in get_args(annotation):
        yield from _keys(member, section)
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            key = field.alias or name
            yield section, key
            # A tenant takes the same keys as `defaults`, and a section may hold others of its own kind.
            if key != "tenants" and key not in section:
                yield from _keys(field.annotation, (*section, key))
