"""The fields and paths that name something stored upstream, as the providers' SDKs define them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.message import Message
from email.parser import BytesHeaderParser
from typing import Any

from sluicegate.apis.jsonio import Json
from sluicegate.apis.keys import words
from sluicegate.core import InputError
from sluicegate.core.pausing import paced

HEADERS = ("anthropic-user-profile-id",)

# Each holds an id, a list of ids, or an object with an `id`.
MODEL_FIELDS = words(
    "file_id file_ids vector_store_id vector_store_ids container container_id skill_id video_id tunnel_id "
    "conversation conversation_id previous_response_id comparison_response_id continuation_id "
    "previous_message_id cached_content"
)
# On a model's own routes, some servers take a few of these as free labels.
ALL_FIELDS = MODEL_FIELDS | words(
    "agent_id assistant_id credential_id deployment_id environment_id environment_template_id eval_id "
    "input_file_id memory_store_id response_id run_id session_id session_ids store_id thread_id "
    "training_file validation_file vault_id vault_ids agent video"
)
# As a string, each is text or a built-in name.
_OBJECT_FIELDS = words("prompt voice audio")
# Data of the caller's or the model's own, in which a key means nothing to the upstream.
_FREE_FORM = words(
    "parameters input_schema output_schema schema input_examples metadata arguments headers documents "
    "chat_template_kwargs client_metadata litellm_metadata guided_json structured_outputs"
)
# An earlier answer's sources, sent back with it. They can name files of a store that several tenants search.
_UNUSED = _FREE_FORM | words("annotations citations results")
_BUILT_IN = re.compile(r"auto|openai-[a-z-]+")  # a new container, and the provider's own skills

# An item with none of these has nothing to give the model, so the upstream looks its id up.
_ITEM_CONTENT = words(
    "content encrypted_content call_id result output action queries code arguments tools approval_request_id"
)
_CLIENT_CALLS = ("function_call", "custom_tool_call")
# Where a reply puts what it has made.
_MADE = ("response", "message", "item", "output", "container", "delta", "choices", "audio", "data")
_ECHOED = _FREE_FORM | words("tools instructions prompt")

_COLLECTION = re.compile(
    r"/(?:agents/(?:automations|environments/templates|environments|history_stores|memory_stores|sessions)"
    r"|audio/(?:voices|voice_consents)|chat/completions|chatkit/(?:sessions|threads)|messages/batches"
    r"|fine_tuning/(?:jobs|checkpoints)|live/sessions|realtime/calls|videos/characters"
    r"|agents|assistants|batches|containers|conversations|deployments|deployment_runs|dreams|environments"
    r"|evals|files|memory_stores|responses|sessions|skills|threads|tunnels|uploads|user_profiles|vaults"
    r"|vector_stores|videos|webhook_endpoints)(?:/([^/]+)|$)",
    re.IGNORECASE,
)
_ACTIONS = words("compact input_tokens runs edits extensions")


@dataclass(slots=True)
class References:
    """The ids in one request."""

    used: set[str] = field(default_factory=set)  # the upstream will read what these name
    # Of reasoning and hosted calls that came with their content, which the upstream may look up all the same.
    doubtful: set[str] = field(default_factory=set)
    carried: set[str] = field(default_factory=set)  # every item's own id, which a reply may repeat

    def read(self, value: Any, fields: frozenset[str]) -> None:
        for name, child in _members(value):
            if name in fields or (name in _OBJECT_FIELDS and type(child) is dict):
                self.used.update(_ids(child))
            if name in ("input", "items") and type(child) is list:
                self._read_items(child)
            if name == "variables" and type(child) is dict:
                child = list(child.values())  # the caller names these, so a name says nothing
            if name not in _UNUSED and type(child) in (dict, list):
                self.read(child, fields)

    def _read_items(self, items: list[Any]) -> None:
        for item in items:
            members = dict(_members(item))
            if isinstance(name := members.get("id"), str):
                kind = members.get("type")
                self.carried.add(name)
                has_content = any(members.get(key) for key in _ITEM_CONTENT)
                is_message = "role" in members and members.get("content") is not None
                if kind == "item_reference" or not (is_message or (kind and has_content)):
                    self.used.add(name)
                elif not (is_message or kind in _CLIENT_CALLS or str(kind).endswith("_output")):
                    self.doubtful.add(name)


def made_in(value: Any, is_made: bool = True) -> Iterator[str]:
    """The ids of what a reply, or an event of a stream, has made."""
    for name, child in _members(value):
        if type(child) is str:
            if name in ("file_id", "container_id", "video_id") or (name == "id" and is_made):
                yield child
        elif name not in _ECHOED and type(child) in (dict, list):
            yield from made_in(child, is_made and (not name or name in _MADE))


def id_in_path(path: str) -> str | None:
    """The outermost id. The upstream finds any later one only within it."""
    match = _COLLECTION.match(path)
    return match[1] if match and match[1] not in _ACTIONS else None


def is_collection(path: str) -> bool:
    return bool((match := _COLLECTION.match(path)) and match[1] is None)


def form_field(name: str, value: str) -> Any:
    """A field of a form or a query, such as `video[id]`, as it would be in JSON."""
    nested: Any = value
    for key in reversed(re.findall(r"[^\W\d]\w*", name)[:8]):
        nested = {key: nested}
    return nested


def multipart_fields(content_type: str, body: bytes) -> list[Json]:
    """All but the files. Raises InputError."""
    head = Message()
    head["content-type"] = content_type
    boundary = b"--" + (head.get_boundary() or "").encode(errors="replace")
    if not body.lstrip().startswith(boundary):
        raise InputError("The request body does not start with its multipart boundary.")
    fields = []
    for part in body.split(boundary)[1:-1]:
        headers, found, value = part.removeprefix(b"\r\n").partition(b"\r\n\r\n")
        head = BytesHeaderParser().parsebytes(headers)
        name = head.get_param("name", header="content-disposition")
        if not found or not isinstance(name, str):
            raise InputError("A part of the request body has no name.")
        if not head.get_filename():
            fields.append(form_field(name, value.removesuffix(b"\r\n").decode(errors="replace")))
    return fields


def _members(value: Any) -> Iterator[tuple[str, Any]]:
    """Names are folded, since some servers match them in any case. A list's members have none."""
    if type(value) is list:
        yield from (("", child) for child in paced(value))
    elif type(value) is dict:
        kind = value.get("type")
        for name, child in paced(value.items()):
            is_arguments = name == "input" and type(child) is dict and str(kind).endswith("tool_use")
            if not is_arguments and not (name == "skill_id" and kind == "anthropic"):
                yield "file_id" if (name, kind) == ("id", "file_id") else name.casefold(), child


def _ids(value: Any) -> Iterator[str]:
    if type(value) is not str:
        for name, child in _members(value):
            if name in ("", "id"):
                yield from _ids(child)
    elif value and not _BUILT_IN.fullmatch(value):
        yield value
