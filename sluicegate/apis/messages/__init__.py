"""Anthropic's Messages."""

from sluicegate.apis.base import WireFormat, openai_error
from sluicegate.apis.jsonio import Json
from sluicegate.apis.messages.reply import MessageReader, compose, replay
from sluicegate.apis.messages.request import read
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
    return {"type": "error", "error": openai_error(status, code, message)["error"] | {"type": kind}}


API = WireFormat(
    "messages",
    "/messages",
    read,
    lambda body, note: append_text(body, "system", note),
    MessageReader,
    compose,
    replay,
    named_events=True,
    error=error,
    passed=("POST /messages/count_tokens",),
)
