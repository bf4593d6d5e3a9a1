"""A tenant's tool rules. They read only the call and who wrote what, so injected text cannot argue."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from sluicegate.core import FLAG_SCORE, Conversation, Finding, Role, ToolCall, scannable
from sluicegate.core.patterns import compile_pattern
from sluicegate.filters.actions.settings import CallSettings, Requirement, ToolRule
from sluicegate.filters.actions.values import is_number, leaves, stands_in

_ADDRESS = re.compile(r"(?<![^\s,;<>\"@])[^\s,;<>\"@]*+@[^\s,;<>\"@]*+")
_WILDCARD = re.compile(r"(?<!\\)\.[*+{]|\\S|\[\^[^]@]*\]")  # in a regex: what could take in an `@`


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


def rests_on_history(settings: CallSettings, findings: Iterable[Finding]) -> bool:
    """Whether earlier turns could clear one of these."""
    broken = {found.rule for found in findings if found.filter == "tool_rule"}
    return any(own.source for rule in settings.rules if rule.id in broken for own in rule.require.values())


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
            # Some parsers, such as Go's, take `To` for `to`.
            alike = [key for key in value if key != rest[0] and key.casefold() == rest[0].casefold()]
            pending += [(value.get(key), rest[1:]) for key in (rest[0], *alike)]
        else:
            yield None if rest else value


def _meets(value: Any, wanted: Requirement, conversation: Conversation, trusted: tuple[str, ...]) -> bool:
    if isinstance(value, str):
        fits = wanted.max is None and (wanted.regex is None or _matches(wanted.regex, scannable(value)))
    else:
        fits = is_number(value) and wanted.regex is None and (wanted.max is None or value <= wanted.max)
    return fits and (wanted.source is None or _is_trusted(value, conversation, trusted))


def _matches(regex: str, text: str) -> bool:
    """A loose pattern can match a list of addresses by its last one, so each is tried alone too."""
    is_loose = "@" in regex and text.count("@") > 1 and _WILDCARD.search(regex)
    addresses = _ADDRESS.findall(text) if is_loose else []
    pattern = compile_pattern(f"(?-i){regex}")
    return all(pattern.fullmatch(own) is not None for own in (text, *addresses))


def _is_trusted(value: str | int | float, conversation: Conversation, trusted: tuple[str, ...]) -> bool:
    calls: dict[str | None, ToolCall] = {}
    prompt, folded = conversation.system_prompt(), value.casefold() if isinstance(value, str) else value
    was_given = False  # in any case
    for index, message in enumerate(conversation.messages):
        calls |= {call.id: call for call in message.calls}
        call = calls.get(message.call_id) if message.call_id else None
        if message.role is Role.TOOL and named(call.name if call else message.tool, trusted):
            # "No payee named X" only repeats what the model asked for. So may the result of an unseen call.
            if not was_given and (_was_asked(folded, call) if call else message.call_id):
                continue
        elif message.role is not Role.USER and index not in prompt:
            continue
        if stands_in(value, message.text):
            return True
        was_given = was_given or stands_in(folded, message.text.casefold())
    return False


def _was_asked(folded: str | int | float, call: ToolCall) -> bool:
    """A part of a string counts, since a tool may quote just the file of a path."""
    asked = (str(argument).casefold() for argument in leaves(call.arguments))
    return any(folded in own if isinstance(folded, str) else stands_in(folded, own) for own in asked)
