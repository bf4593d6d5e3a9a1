"""Where the text of a Responses request is."""

from sluicegate.apis.calls import RESULT_KEYS, tool_name
from sluicegate.apis.jsonio import Json
from sluicegate.apis.keys import words
from sluicegate.apis.options import STORED_HISTORY
from sluicegate.apis.request import ParsedRequest
from sluicegate.apis.shapes import objects, role_of
from sluicegate.core import InputError, Role

_OWN = words("instructions input prompt")
_DEFINITION_ITEMS = ("additional_tools", "tool_search_output", "mcp_list_tools", "configuration_update")
_OTHER_CALLS = ("program", "mcp_approval_request")
_MODEL_ITEMS = ("reasoning", "compaction", "agent_message")
_APPLICATION_ITEMS = ("current_time_reminder", "reasoning_deadline", "compaction_trigger")


def read(request: ParsedRequest) -> None:
    body = request.body
    given, template = body.get("input"), body.get("prompt")
    if not isinstance(body.get("instructions"), str | None):
        raise InputError("`instructions` must be a string.")
    if isinstance(previous := body.get("previous_response_id"), str):
        request.conversation.previous_response_id = previous
    request.add_options(_OWN)
    if body.get("instructions"):
        request.add(Role.SYSTEM, (body, "instructions"))
    if isinstance(given, str):
        request.add(Role.USER, (body, "input"))
    elif given is not None:
        objects(given, "input")
        for items, index in request.entries("input"):
            _read_item(request, items, index)
    if template:
        request.note_unscanned("a prompt that the upstream keeps")
        if not isinstance(template, dict):
            request.add_to_newest_turn((body, "prompt"))
        elif "variables" in template:
            request.add_to_newest_turn((template, "variables"))


def _read_item(request: ParsedRequest, items: list[Json], index: int) -> None:
    item = items[index]
    kind = str(item.get("type") or ("message" if "role" in item or "content" in item else "item_reference"))
    call_id = item.get("call_id") or item.get("id")
    if kind == "message":
        request.add(role_of(item), (items, index))
    elif kind in _DEFINITION_ITEMS:
        request.add_definition((items, index))
    elif kind.endswith("_output"):
        request.add(Role.TOOL, (items, index), call_id=call_id, tool=item.get("name"))
    elif kind.endswith("_call") or kind in _OTHER_CALLS:
        # A hosted tool's call carries its own result.
        request.add(Role.ASSISTANT, *[(item, key) for key in item if key not in RESULT_KEYS], calls=[item])
        if results := [(item, key) for key in RESULT_KEYS if item.get(key)]:
            request.add(Role.TOOL, *results, call_id=call_id, tool=tool_name(item))
    elif kind in _MODEL_ITEMS:
        request.add(Role.ASSISTANT, (items, index))
    elif kind in _APPLICATION_ITEMS:
        request.add_setting((items, index), Role.SYSTEM)
    elif kind == "item_reference":
        request.note_unscanned(STORED_HISTORY)
        request.add_setting((items, index))
    else:
        request.add(Role.USER, (items, index))
