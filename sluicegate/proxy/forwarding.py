"""Sends a call upstream, with the right address, headers and key."""

from collections.abc import Awaitable

from multidict import CIMultiDict

from sluicegate.apis import ACCOUNT_HEADERS, KEY_HEADERS, paths
from sluicegate.apis.jsonio import MB
from sluicegate.core.secrets import latest_secret
from sluicegate.proxy.auth import key_in
from sluicegate.proxy.bodies import Body
from sluicegate.proxy.call import Call
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.headers import JSON_TYPE, NOT_UPSTREAM, forwarded
from sluicegate.proxy.memory import COPIES
from sluicegate.proxy.routes import upstream_url
from sluicegate.proxy.upstream import Reply, Whole
from sluicegate.proxy.usage import UsageReader

_LISTING_HEADERS = {"accept": JSON_TYPE, "user-agent": "sluicegate", "anthropic-version": "2023-06-01"}


def forward(call: Call, body: Body, *, as_json: bool = False) -> Awaitable[Reply]:
    """Where our reading of a compressed body matters, the upstream gets what we read."""
    inflated = not body.fault and (call.strict or call.shares_key or body.decoded is body.sent)
    return ask(call, body.decoded if inflated else body.sent, as_json=as_json, compressed=not inflated)


def ask(call: Call, body: bytes, *, as_json: bool = False, compressed: bool = False) -> Awaitable[Reply]:
    """Send the caller's request upstream with this body. `as_json` makes the upstream parse it as we did."""
    headers = forwarded(call.request.headers, NOT_UPSTREAM)
    if compressed and (encoding := call.request.headers.get("content-encoding")):
        headers["content-encoding"] = encoding
    if as_json and headers.get("content-type") != JSON_TYPE:
        headers["content-type"] = JSON_TYPE
    return _send(call, call.route.method, call.route.path, call.query, headers, body)


async def ask_aside(call: Call, method: str, path: str, query: str = "") -> Whole:
    """A request of our own to the upstream, under the caller's credentials."""
    headers = forwarded(call.request.headers, NOT_UPSTREAM)
    query = "&".join(filter(None, [_version_query(call), query]))
    with await _send(call, method, path, query, headers, b"") as reply:
        return await read_stored(call, reply)


async def ask_for_models(call: Call, query: str) -> Whole:
    """Any server may be asked, so the caller's other headers, which may hold a secret, stay here."""
    headers = CIMultiDict(_LISTING_HEADERS)
    if call.upstream.api_key_env:  # in both forms, since it is not known which API the server has
        names = ("api-key",) if paths.is_azure(call.route.prefix) else ("authorization", "x-api-key")
        headers.update(dict.fromkeys(names, call.key or ""))
    for name in (*KEY_HEADERS, *ACCOUNT_HEADERS) if call.passes_key else ():
        headers.extend((name, value) for value in call.request.headers.getall(name, ()))
    query = "&".join(filter(None, [_version_query(call) if paths.is_azure(call.route.prefix) else "", query]))
    with await _send(call, "GET", "/models", query, headers, b"") as reply:
        return await reply.read_whole()


def _version_query(call: Call) -> str:
    version = call.request.query.get("api-version", "")
    return f"api-version={version}" if version.replace("-", "").isalnum() else ""


async def read_stored(call: Call, reply: Reply) -> Whole:
    """A caller can store a huge text once and then fetch it many times, so it counts as a body does."""
    limits = call.policy.limits
    most = call.memory.amount + int(reply.length or limits.body_mb * MB) * 2 * COPIES
    return await reply.read_whole(lambda: call.memory.take(most, limits.body_timeout))


async def _send(
    call: Call, method: str, path: str, query: str, headers: CIMultiDict[str], body: bytes
) -> Reply:
    url = upstream_url(call.upstream.url, call.route.prefix, path, query, call.route.adds_version)
    secret = _set_credentials(call, headers)
    reply = await call.resources.client.send(
        call.upstream, call.policy.limits, method, url, headers, body, secret
    )
    if reply.status == 401 and not (secret or call.passes_key):
        reply.close()
        message = "This model's server wants a key. In the policy, give it `api_key_env` or `pass_key: true`."
        raise HttpError(401, "no_upstream_key", message)
    if call.strict and "location" in reply.headers and 300 <= reply.status < 400:
        # The client would follow it, past the proxy.
        reply.close()
        raise HttpError(
            502, "upstream_redirect", "The upstream answered with a redirect. Check `upstream.url`."
        )
    if call.strict and reply.headers.get("content-encoding"):
        reply.close()
        raise HttpError(502, "upstream_unreadable", "The upstream's reply is compressed in an unknown way.")
    if call.exchange and (traced := call.exchange.record.model_call) and path == call.route.path:
        reply.observer = UsageReader(traced, reply.is_stream).feed
    return reply


def _set_credentials(call: Call, headers: CIMultiDict[str]) -> str | None:
    """Returns our key, if it is sent. It is read once, so that a rotation cannot hide a quote of it."""
    if identity_header := call.policy.session.identity_header:
        headers.popall(identity_header, None)
    variable = call.upstream.api_key_env
    passes_key = not variable and call.passes_key
    if call.keyless and passes_key:
        return None
    secret = latest_secret(variable) if variable else None
    for name in ACCOUNT_HEADERS.difference(call.upstream.allow_headers) if not passes_key else ():
        headers.popall(name, None)
    # Only the key that chose the policy goes on, or ours in its place.
    sent = [(name, value) for name in KEY_HEADERS for value in headers.popall(name, ())]
    if not (secret or passes_key):
        return None
    chosen = [pair for pair in sent if key_in(*pair) == (call.key or "")]
    for name, value in chosen or [(_key_header(call), "")]:
        if secret:
            value = ("Bearer " if name == "authorization" else "") + secret
        headers[name] = value
    return secret


def _key_header(call: Call) -> str:
    return call.route.api.key_headers[-1 if paths.is_azure(call.route.prefix) else 0]
