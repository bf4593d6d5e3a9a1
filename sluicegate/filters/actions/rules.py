"""A tenant's tool rules. They read only the call and who wrote what, so injected text cannot argue."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from sluicegate.core import FLAG_SCORE, Conversation, Finding, Role, ToolCall, scannable
from sluicegate.core.patterns import compile_pattern
from sluicegate.filters.actions.settings import CallSettings, Requirement, ToolRule
from sluicegate.filters.actions.values import is_number, leaves, stands_in, unescaped


def named(tool: str | None, globs: Iterable[str]) -> bool:
    return tool is not None and any(fnmatchcase(tool, glob) for glob in globs)


def check_rules(settings: CallSettings, call: ToolCall, conversation: Conversation) -> Iterator[Finding]:
    if settings.allow is not None and not named(call.name, settings.allow):
        yield Finding("tool", "not_allowed", 1.0)
    if call.name not in conversation.tools and (conversation.tools or not _partly_unseen(conversation)):
        yield Finding("tool", "undeclared", FLAG_SCORE)
    for rule in settings.rules:
        if named(call.name, rule.tool) and _breaks(rule, call, conversation, settings.trusted):
            yield Finding("tool_rule", rule.id, 1.0 if rule.action == "block" else FLAG_SCORE)


def _breaks(rule: ToolRule, call: ToolCall, conversation: Conversation, trusted: tuple[str, ...]) -> bool:
    if rule.after_untrusted and not _has_untrusted(conversation, trusted):
        return False
    return not rule.require or not all(
        _meets(value, requirement, conversation, trusted)
        for path, requirement in rule.require.items()
        for value in _values_at(call.arguments, path.split("."))
    )


def _partly_unseen(conversation: Conversation) -> bool:
    """What the upstream keeps, or we cannot read, may hold any data and declare any tool."""
    return bool(conversation.previous_response_id or conversation.unscanned)


def _has_untrusted(conversation: Conversation, trusted: tuple[str, ...]) -> bool:
    return _partly_unseen(conversation) or any(
        message.role is Role.TOOL and not named(message.tool, trusted) for message in conversation.messages
    )


def _values_at(arguments: Any, path: list[str]) -> Iterator[Any]:
    """Each item of a list counts, at any step. What is missing comes as None, which meets nothing."""
    pending = [(arguments if isinstance(arguments, dict) else None, path)]
    while pending:
        value, rest = pending.pop()
        if isinstance(value, list):
            pending += [(item, rest) for item in value]
        elif rest and isinstance(value, dict):
            pending.append((value.get(rest[0]), rest[1:]))
        else:
            yield None if rest else value


def _meets(value: Any, wanted: Requirement, conversation: Conversation, trusted: tuple[str, ...]) -> bool:
    if isinstance(value, str):
        pattern = wanted.regex is not None and compile_pattern(f"(?-i){wanted.regex}")
        fits = wanted.max is None and (not pattern or pattern.fullmatch(scannable(value)) is not None)
    else:
        fits = is_number(value) and wanted.regex is None and (wanted.max is None or value <= wanted.max)
    return fits and (wanted.source is None or _is_trusted(value, conversation, trusted))


def _is_trusted(value: str | int | float, conversation: Conversation, trusted: tuple[str, ...]) -> bool:
    calls: dict[str | None, ToolCall] = {}
    prompt = conversation.system_prompt()
    for index, message in enumerate(conversation.messages):
        calls |= {call.id: call for call in message.calls}
        if message.role is Role.TOOL and named(message.tool, trusted):
            # "No payee named X" only repeats what the model asked for.
            asked = leaves(calls[message.call_id].arguments) if message.call_id in calls else ()
            if any(stands_in(value, str(argument)) for argument in asked):
                continue
        elif message.role is not Role.USER and index not in prompt:
            continue
        if stands_in(value, message.text) or stands_in(value, unescaped(message.text)):
            return True
    return False
