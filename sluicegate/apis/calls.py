"""Tool calls and tool names, in the shapes that every API gives them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sluicegate.apis import jsonio
from sluicegate.apis.jsonio import Json
from sluicegate.apis.keys import words
from sluicegate.core import InputError, ToolCall

RESULT_KEYS = ("output", "outputs", "result", "results", "error")  # of a hosted call, in Responses

_NOT_ARGUMENTS = words("type id call_id status caller fingerprint") | {*RESULT_KEYS}
_VERSION = re.compile(r"(?:_use)?(?:_preview)?(?:_\d{4}[\d_]*)?$")


def tool_name(tool: Json) -> str:
    """Of a definition or a call. A built-in tool is named by its type, without the version."""
    name = _named_part(tool).get("name")
    if isinstance(name, str):
        return name
    return _VERSION.sub("", str(tool.get("type", ""))[:128].removesuffix("_call"), count=1)


def tool_call(item: Json, parsed: Mapping[int, Any] | None = None) -> ToolCall:
    """`parsed` has the arguments that were parsed already, by the id of their holder."""
    named = _named_part(item)
    if parsed and id(named) in parsed:
        arguments = parsed[id(named)]
    elif isinstance(arguments := named.get("arguments"), str):
        with suppress(InputError):
            arguments = jsonio.load_strictly(arguments.encode("utf-8", "replace") or b"{}")
    elif arguments is None:
        rest = {key: value for key, value in named.items() if key not in _NOT_ARGUMENTS and key != "name"}
        inner = (rest[key] for key in ("input", "action", "operation") if isinstance(rest.get(key), dict))
        arguments = next(inner, rest.get("input", rest))
    call_id = item.get("call_id") or item.get("id")
    return ToolCall(tool_name(item), arguments, call_id if isinstance(call_id, str) else None)


def _named_part(tool: Json) -> Json:
    """Chat completions keep the name one level down."""
    inner = tool.get("function") or tool.get("custom")
    return inner if isinstance(inner, dict) else tool
