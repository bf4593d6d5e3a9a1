"""Sends a call upstream, with the right address, headers and key."""

from collections.abc import Awaitable

from multidict import CIMultiDict

from sluicegate.apis import messages
from sluicegate.core.settings import read_variable
from sluicegate.proxy.auth import KEY_HEADERS, key_in
from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.headers import JSON_TYPE, NOT_UPSTREAM, forwarded
from sluicegate.proxy.routes import upstream_url
from sluicegate.proxy.upstream import Reply, Whole


def ask(call: Call, body: bytes, *, as_json: bool = False) -> Awaitable[Reply]:
    """Send the caller's request upstream. `as_json` makes the upstream parse it as we did."""
    headers = _headers(call)
    if as_json and headers.get("content-type") != JSON_TYPE:
        headers["content-type"] = JSON_TYPE
    return _send(call, call.route.method, call.route.path, call.query, headers, body)


async def ask_aside(call: Call, method: str, path: str) -> Whole:
    """A request of our own to the upstream, under the caller's credentials."""
    version = call.request.query.get("api-version", "")
    query = f"api-version={version}" if version.replace("-", "").isalnum() else ""
    with await _send(call, method, path, query, _headers(call), b"") as reply:
        return await reply.read_whole()


async def _send(
    call: Call, method: str, path: str, query: str, headers: CIMultiDict[str], body: bytes
) -> Reply:
    anthropic = call.route.api is messages.API or "anthropic-version" in headers
    url = upstream_url(call.upstream.url, call.route.prefix, path, query, anthropic)
    reply = await call.client.send(call.upstream, call.policy.limits, method, url, headers, body)
    if call.strict and "location" in reply.headers and 300 <= reply.status < 400:
        # The client would follow it, past the proxy.
        reply.close()
        raise HttpError(
            502, "upstream_redirect", "The upstream answered with a redirect. Check `upstream.url`."
        )
    if call.strict and reply.headers.get("content-encoding"):
        reply.close()
        raise HttpError(502, "upstream_unreadable", "The upstream's reply is compressed in an unknown way.")
    return reply


def _headers(call: Call) -> CIMultiDict[str]:
    headers = forwarded(call.request.headers, NOT_UPSTREAM)
    if identity_header := call.policy.session.identity_header:
        headers.popall(identity_header, None)
    variable = call.upstream.api_key_env
    if call.keyless and not variable:
        return headers
    # Only the key that chose the policy goes on, or ours in its place.
    sent = [(name, value) for name in KEY_HEADERS for value in headers.popall(name, ())]
    for name, value in [pair for pair in sent if key_in(*pair) == call.key] or [(_key_header(call), "")]:
        if variable:
            value = ("Bearer " if name == "authorization" else "") + read_variable(variable)
        headers[name] = value
    return headers


def _key_header(call: Call) -> str:
    if call.route.api is messages.API:
        return "x-api-key"
    return "api-key" if call.route.prefix.startswith("/openai") else "authorization"
