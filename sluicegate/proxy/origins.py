"""Which web pages may call. Any site that a user visits can post to whatever their machine reaches."""

from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web
from multidict import CIMultiDictProxy

from sluicegate.proxy.errors import HttpError

_PREFLIGHT_SECONDS = "600"


def check_origin(headers: CIMultiDictProxy[str], listed: tuple[str, ...]) -> dict[str, str]:
    """The CORS headers for the reply. Raises HttpError."""
    origin = headers.get("origin")
    if origin is None:
        # A browser names the origin of every `cors` request. A desktop app's own window may not.
        foreign = headers.get("sec-fetch-site") == "cross-site" and headers.get("sec-fetch-mode") != "cors"
    elif origin in listed:
        return {"Access-Control-Allow-Origin": origin, "Access-Control-Expose-Headers": "*", "Vary": "Origin"}
    else:
        # Desktop apps have schemes of their own. A sandboxed page says `null`.
        foreign = origin == "null" or (origin.lower().startswith("http") and not _is_local(origin))
    if foreign:
        message = "This request comes from a web page whose origin is not in `server.allow_origins`."
        raise HttpError(403, "foreign_origin", message)
    return {}


def check_host(headers: CIMultiDictProxy[str]) -> None:
    """A site can point its own name at loopback, and its pages then need send no origin. Raises HttpError."""
    if not _is_local("//" + headers.get("host", "localhost")):
        message = (
            "Without `tenants` in its policy, Sluicegate on loopback serves only local programs: "
            "this request's Host names another site."
        )
        raise HttpError(403, "foreign_origin", message)


def preflight(asked: CIMultiDictProxy[str], headers: dict[str, str]) -> web.Response:
    """A browser sends no key with this question. The request that follows is checked like any other."""
    allowed = {
        "Access-Control-Allow-Methods": asked.get("access-control-request-method", ""),
        "Access-Control-Allow-Headers": asked.get("access-control-request-headers", ""),
        "Access-Control-Allow-Private-Network": "true",
        "Access-Control-Max-Age": _PREFLIGHT_SECONDS,
    }
    return web.Response(status=204, headers=headers | allowed)


@lru_cache(maxsize=64)
def _is_local(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        named = host in ("localhost", "host.docker.internal") or host.endswith(".localhost")
        return named or ip_address(host).is_loopback
    except ValueError:
        return False
