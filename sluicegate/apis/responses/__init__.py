"""OpenAI's Responses, which repeat each text up to four times and echo the request."""

from sluicegate.apis.base import WireFormat
from sluicegate.apis.responses.reply import ResponseReader, compose, replay
from sluicegate.apis.responses.request import read
from sluicegate.apis.shapes import append_text

API = WireFormat(
    "responses",
    "/responses",
    read,
    # Instructions are not carried to the next response, and are not listed among the input items.
    lambda body, note: append_text(body, "instructions", note),
    ResponseReader,
    compose,
    replay,
    named_events=True,
    stores=True,
    passed=("POST /responses/input_tokens",),
)
