"""The replies that the proxy writes itself."""

from collections.abc import Mapping

from aiohttp import web
from multidict import CIMultiDict

from sluicegate.apis import jsonio
from sluicegate.apis.base import WireFormat
from sluicegate.apis.jsonio import Json
from sluicegate.proxy.headers import JSON_TYPE
from sluicegate.proxy.upstream import Whole


def json_response(status: int, payload: Json, headers: Mapping[str, str]) -> web.Response:
    return web.Response(status=status, body=jsonio.dump(payload), headers=headers, content_type=JSON_TYPE)


def as_asked(api: WireFormat, reply: Json, streamed: bool) -> Whole:
    """A reply that needs no more checks, in the form that the caller asked for."""
    body = api.encode(api.replay(reply)) if streamed else jsonio.dump(reply)
    return Whole(200, CIMultiDict({"Content-Type": "text/event-stream" if streamed else JSON_TYPE}), body)
