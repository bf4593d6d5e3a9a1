"""OpenAI's Responses, which repeat each text up to four times and echo the request."""

from sluicegate.apis.base import RouteKind, WireFormat
from sluicegate.apis.responses.reply import ResponseReader
from sluicegate.apis.responses.request import read
from sluicegate.apis.responses.storage import ResponseStorage
from sluicegate.apis.responses.writer import ResponseWriter, compose, replay
from sluicegate.apis.shapes import append_text

API = WireFormat(
    "responses",
    "/responses",
    read,
    # Instructions are not carried to the next response, and are not listed among the input items.
    lambda body, note: append_text(body, "instructions", note),
    ResponseReader,
    ResponseWriter,
    compose,
    replay,
    lambda reply: isinstance(reply.get("output"), list),
    named_events=True,
    other_routes={
        "GET /responses/{id}": RouteKind.RETRIEVE,
        "POST /responses/{id}/cancel": RouteKind.RETRIEVE,
        "POST /responses/compact": RouteKind.SUBMIT_ITEMS,
        "POST /conversations": RouteKind.SUBMIT_ITEMS,
        "POST /conversations/{id}/items": RouteKind.SUBMIT_ITEMS,
        "GET /responses/{id}/input_items": RouteKind.LIST_ITEMS,
        "GET /conversations/{id}/items": RouteKind.LIST_ITEMS,
        "GET /conversations/{id}/items/{id}": RouteKind.LIST_ITEMS,
        "POST /responses/input_tokens": RouteKind.PASS,
        "DELETE /responses/{id}": RouteKind.PASS,
        "(GET|POST|DELETE) /conversations/{id}": RouteKind.PASS,
        "DELETE /conversations/{id}/items/{id}": RouteKind.PASS,
    },
    storage=ResponseStorage(),
)
