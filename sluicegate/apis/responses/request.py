"""Where the text of a Responses request is."""

from sluicegate.apis.jsonio import Json
from sluicegate.apis.keys import words
from sluicegate.apis.request import ParsedRequest
from sluicegate.apis.shapes import members, objects, role_of
from sluicegate.core import InputError, Role

_OWN = words("instructions input prompt")
_DEFINITION_ITEMS = ("additional_tools", "tool_search_output", "mcp_list_tools")
_RESULT_KEYS = ("output", "outputs", "results", "error")


def read(prompt: ParsedRequest) -> None:
    body = prompt.body
    given, template = body.get("input"), body.get("prompt")
    if not isinstance(body.get("instructions"), str | None):
        raise InputError("`instructions` must be a string.")
    if isinstance(previous := body.get("previous_response_id"), str):
        prompt.conversation.previous_response_id = previous
        prompt.stored_ids.append(previous)
    prompt.stored_ids += conversation_of(body)
    prompt.add_options(_OWN)
    if body.get("instructions"):
        prompt.add(Role.SYSTEM, (body, "instructions"))
    if isinstance(given, str):
        prompt.add(Role.USER, (body, "input"))
    elif given is not None:
        for index, item in enumerate(objects(given, "input")):
            _read_item(prompt, given, index, item)
    if template:
        prompt.note_unscanned("a prompt that the upstream keeps")
        inner = isinstance(template, dict)
        prompt.add_to_newest_turn(
            *(members(template, "variables") if inner and "variables" in template else ())
        )
        if not inner:
            prompt.add_to_newest_turn((body, "prompt"))


def conversation_of(body: Json) -> list[str]:
    """The id of the stored conversation that a request joins, if it does."""
    given = body.get("conversation")
    given = given.get("id") if isinstance(given, dict) else given
    return [given] if isinstance(given, str) else []


def _read_item(prompt: ParsedRequest, items: list[Json], index: int, item: Json) -> None:
    kind = str(item.get("type") or ("message" if "role" in item or "content" in item else "item_reference"))
    if kind in ("item_reference", "reasoning") and isinstance(item.get("id"), str):
        prompt.stored_ids.append(item["id"])
    if kind == "message":
        prompt.add(role_of(item), (items, index))
    elif kind in _DEFINITION_ITEMS:
        prompt.add_definition((items, index))
    elif kind.endswith("_output"):
        prompt.add(Role.TOOL, (items, index))
    elif kind.endswith("_call") or kind in ("reasoning", "program", "mcp_approval_request", "compaction"):
        # A hosted tool's call carries its own result.
        prompt.add(Role.ASSISTANT, *((item, key) for key in item if key not in _RESULT_KEYS))
        if results := [(item, key) for key in _RESULT_KEYS if item.get(key)]:
            prompt.add(Role.TOOL, *results)
    elif kind == "item_reference" and item.keys() <= {"type", "id"}:
        prompt.note_unscanned("history that the upstream keeps")
    else:
        prompt.add(Role.USER, (items, index))
