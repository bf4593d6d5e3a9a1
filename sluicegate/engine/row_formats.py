"""The three kinds of row that `sluicegate scan` takes, and how they are told apart."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from sluicegate.core import InputError, Role

_KEYS = ("text", "role", "prompt", "response", "messages")
_ROLES = {"user": Role.USER, "tool": Role.TOOL, "function": Role.TOOL}
_SHAPES = '"text", or "prompt" and "response", or "messages"'


@dataclass(frozen=True, slots=True)
class PromptRow:
    text: str
    role: Role = Role.USER


@dataclass(frozen=True, slots=True)
class AnswerRow:
    prompt: str
    response: str


@dataclass(frozen=True, slots=True)
class ConversationRow:
    messages: Any  # chat messages, which the chat format checks


def read_row(row: Any) -> PromptRow | AnswerRow | ConversationRow:
    """A row that could be read in two ways is an InputError, since a guess would leave text unscanned."""
    values = known_values(row, _KEYS)
    # A table with a column for every kind of row leaves the unused ones empty.
    given = [key for key in values if key != "role"]
    given = [key for key in given if values[key] not in ("", [])] or given[:1]
    if given == ["text"]:
        refuse_misspelling(row, "role", values)
        return PromptRow(string_at(values, "text"), read_role(values.get("role")))
    if given == ["messages"]:
        messages, system = values["messages"], known_values(row, ["system"]).get("system")
        if system and isinstance(system, str | list) and isinstance(messages, list):  # as Anthropic has it
            messages = [{"role": "system", "content": system}, *messages]
        return ConversationRow(messages)
    if "response" in values and set(given) <= {"prompt", "response"}:
        refuse_misspelling(row, "prompt", values)
        return AnswerRow(string_at({"prompt": ""} | values, "prompt"), string_at(values, "response"))
    if len(given) > 1:
        both = " and ".join(f'"{key}"' for key in given)
        raise InputError(f"this row has {both}; keep only {_SHAPES}")
    raise InputError(f"a row needs {_SHAPES}")


def known_values(row: Any, keys: Collection[str]) -> dict[str, Any]:
    """The row's values under these keys, whatever the keys' case. A null counts as missing."""
    if not isinstance(row, Mapping):
        raise InputError("a row must be a JSON object")
    values = {}
    for written, value in row.items():
        if (key := str(written).strip().lower()) in keys and value is not None:
            if key in values:
                raise InputError(f'"{key}" is given twice, in different spellings')
            values[key] = value
    return values


def refuse_misspelling(row: Mapping[str, Any], key: str, values: Mapping[str, Any]) -> None:
    """Other keys are ignored, so a misspelt optional key would silently get its default."""
    if key not in values:
        others = {str(written).strip().lower() for written in row} - {key}
        for other in get_close_matches(key, others, n=1, cutoff=0.8):
            if abs(len(other) - len(key)) <= 1:
                raise InputError(f'unknown key "{other}"; did you mean "{key}"?')


def string_at(values: Mapping[str, Any], key: str) -> str:
    if not isinstance(value := values[key], str):
        raise InputError(f'"{key}" must be a string')
    return value


def read_role(value: Any) -> Role:
    name = "" if value is None else str(value).strip().lower()
    if name and name not in _ROLES:
        raise InputError(
            '"role" must be user or tool; give an answer as "response", and others in "messages"'
        )
    return _ROLES[name or "user"]
