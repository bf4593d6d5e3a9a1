"""Where the text of a chat completion request is."""

from sluicegate.apis.jsonio import Json
from sluicegate.apis.options import HOSTED_TOOLS
from sluicegate.apis.request import ParsedRequest
from sluicegate.apis.shapes import append_text, messages_of, role_of
from sluicegate.core import Conversation, Role

_USER_OPTIONS = ("prediction", "web_search_options")
_OWN = frozenset({"messages", *_USER_OPTIONS})


def read(request: ParsedRequest) -> None:
    body = request.body
    messages_of(body)
    request.add_options(_OWN)
    for messages, index in request.entries("messages"):
        message = messages[index]
        request.add(
            role_of(message),
            (messages, index),
            calls=_calls_in(message),
            call_id=message.get("tool_call_id"),
            tool=message.get("name"),
        )
    if body.get("web_search_options") is not None:
        request.note_unscanned(HOSTED_TOOLS)
    for key in _USER_OPTIONS:
        if key in body:
            request.add_to_newest_turn((body, key))


def _calls_in(message: Json) -> list[Json]:
    listed = message.get("tool_calls")
    calls = [*(listed if isinstance(listed, list) else ()), message.get("function_call")]
    return [call for call in calls if isinstance(call, dict)]


def read_conversation(body: Json) -> Conversation:
    """Raises InputError."""
    request = ParsedRequest(body)
    read(request)
    return request.conversation


def plant(body: Json, note: str) -> None:
    for message in body["messages"]:
        if role_of(message) is Role.SYSTEM:
            append_text(message, "content", note)
            return
    body["messages"].insert(0, {"role": "system", "content": note})
