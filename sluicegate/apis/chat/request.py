"""Where the text of a chat completion request is."""

from sluicegate.apis.jsonio import Json
from sluicegate.apis.request import ParsedRequest
from sluicegate.apis.shapes import append_text, messages_of, role_of
from sluicegate.core import Conversation, Role

_USER_OPTIONS = ("prediction", "web_search_options")
_OWN = frozenset({"messages", *_USER_OPTIONS})


def read(prompt: ParsedRequest) -> None:
    body = prompt.body
    messages = messages_of(body)
    prompt.add_options(_OWN)
    for index, message in enumerate(messages):
        prompt.add(role_of(message), (messages, index))
    for key in _USER_OPTIONS:
        if key in body:
            prompt.add_to_newest_turn((body, key))


def read_conversation(body: Json) -> Conversation:
    """Raises InputError."""
    prompt = ParsedRequest(body)
    read(prompt)
    return prompt.conversation


def plant(body: Json, note: str) -> None:
    for message in body["messages"]:
        if role_of(message) is Role.SYSTEM:
            append_text(message, "content", note)
            return
    body["messages"].insert(0, {"role": "system", "content": note})
