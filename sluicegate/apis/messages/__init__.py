"""Anthropic's Messages."""

from sluicegate.apis.base import RouteKind, WireFormat, openai_error
from sluicegate.apis.jsonio import Json
from sluicegate.apis.messages.reply import MessageReader
from sluicegate.apis.messages.request import read
from sluicegate.apis.messages.writer import MessageWriter, compose, replay
from sluicegate.apis.shapes import append_text

_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
}


def error(status: int, code: str, message: str) -> Json:
    kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    said = openai_error(status, code, message)["error"] | {"type": kind}
    if code == "content_filter":
        # Without this, Claude Code takes a 400 for a rejected feature or model, and tries eleven more.
        said["details"] = {"error_code": "policy_blocked"}
    return {"type": "error", "error": said}


API = WireFormat(
    "messages",
    "/messages",
    read,
    lambda body, note: append_text(body, "system", note),
    MessageReader,
    MessageWriter,
    compose,
    replay,
    lambda reply: isinstance(reply.get("content"), list),
    named_events=True,
    error=error,
    other_routes={"POST /messages/count_tokens": RouteKind.PASS},
    key_headers=("x-api-key",),
    account_headers=("anthropic-workspace-id", "anthropic-organization-id"),
    client_header="anthropic-version",
    adds_version=True,
)
