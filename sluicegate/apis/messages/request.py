"""Where the text of a Messages request is."""

from typing import Any

from sluicegate.apis.calls import tool_name
from sluicegate.apis.jsonio import Json
from sluicegate.apis.keys import words
from sluicegate.apis.request import ParsedRequest
from sluicegate.apis.shapes import members, messages_of, role_of
from sluicegate.core import InputError, Role

_OWN = words("system messages")
# Blocks that the message's own author did not write, by how their type ends.
_DATA_BLOCKS = ("tool_result", "document", "search_result")
_DEFINITION_BLOCKS = ("tool_addition", "tool_removal", "mcp_tool_listing")
_FOREIGN_BLOCKS = _DATA_BLOCKS + _DEFINITION_BLOCKS


def read(request: ParsedRequest) -> None:
    body = request.body
    messages_of(body)
    if not isinstance(body.get("system"), str | list | None):
        raise InputError("`system` must be a string or a list of blocks.")
    request.add_options(_OWN)
    if body.get("system"):
        request.add(Role.SYSTEM, (body, "system"))
    for messages, index in request.entries("messages"):
        message = messages[index]
        if isinstance(message.get("content"), list):
            _read_blocks(request, message)
        else:
            request.add(role_of(message), (messages, index))


def _read_blocks(request: ParsedRequest, message: Json) -> None:
    role, blocks = role_of(message), message["content"]
    calls = [block for block in blocks if _type_of(block).endswith("tool_use")]
    hosted = {str(call.get("id")): tool_name(call) for call in calls}
    own = []
    for slot in members(message, "content"):
        block = blocks[slot[1]]
        kind = _type_of(block)
        if not kind.endswith(_FOREIGN_BLOCKS):
            own.append(slot)
        elif kind.endswith(_DEFINITION_BLOCKS):
            request.add_definition(slot, declares=kind != "tool_removal")
        else:
            # A hosted tool's result shares a message with its call.
            call_id = block.get("tool_use_id")
            request.add(Role.TOOL, slot, call_id=call_id, tool=hosted.get(str(call_id)))
    if own or not blocks or len(message) > 2 or message["role"] != "user":
        request.add(role, *own, *[(message, key) for key in message if key != "content"], calls=calls)


def _type_of(block: Any) -> str:
    kind = block.get("type") if isinstance(block, dict) else None
    return kind if isinstance(kind, str) else ""
