"""Where the text of a Messages request is."""

from typing import Any

from sluicegate.apis.keys import words
from sluicegate.apis.request import ParsedRequest
from sluicegate.apis.shapes import members, messages_of, role_of
from sluicegate.core import InputError, Role

_OWN = words("system messages")


def read(prompt: ParsedRequest) -> None:
    body = prompt.body
    messages = messages_of(body)
    if not isinstance(body.get("system"), str | list | None):
        raise InputError("`system` must be a string or a list of blocks.")
    prompt.add_options(_OWN)
    if body.get("system"):
        prompt.add(Role.SYSTEM, (body, "system"))
    for index, message in enumerate(messages):
        role = role_of(message)
        blocks = members(message, "content") if isinstance(message.get("content"), list) else []
        external = [(holder, key) for holder, key in blocks if _is_external(holder[key])]
        if not external:
            prompt.add(role, (messages, index))
            continue
        for slot in external:
            prompt.add(Role.TOOL, slot)
        own = [(holder, key) for holder, key in blocks if not _is_external(holder[key])]
        own += [(message, key) for key in message if key not in ("role", "content")]
        if own or role is Role.ASSISTANT:
            prompt.add(role, *own)


def _is_external(block: Any) -> bool:
    """Tool results and documents sit in the user's message, but the user did not write them."""
    kind = block.get("type") if isinstance(block, dict) else None
    return isinstance(kind, str) and kind.endswith(("tool_result", "document", "search_result"))
