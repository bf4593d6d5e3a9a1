"""Which headers cross the proxy. Whatever is not named here does."""

from functools import lru_cache

from multidict import CIMultiDict, CIMultiDictProxy

from sluicegate.apis.keys import words

JSON_TYPE = "application/json"
REQUEST_ID = "x-sluicegate-request-id"

_HOP_BY_HOP = words(
    "connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    "transfer-encoding upgrade http2-settings content-length"
)
# The last five would let a caller reach another route than the one that was matched.
NOT_UPSTREAM = _HOP_BY_HOP | words(
    "host cookie expect accept-encoding content-encoding "
    "x-http-method x-http-method-override x-method-override x-original-url x-rewrite-url"
)
NOT_DOWNSTREAM = _HOP_BY_HOP | words("set-cookie alt-svc strict-transport-security")


def is_codex(headers: CIMultiDictProxy[str]) -> bool:
    return "x-codex-turn-metadata" in headers or headers.get("user-agent", "").startswith("codex")


def forwarded(headers: CIMultiDictProxy[str], dropped: frozenset[str]) -> CIMultiDict[str]:
    kept = headers.copy()
    for name in _unwanted(tuple(headers), dropped):
        kept.popall(name, None)
    for named in headers.getall("connection", ()):
        for name in named.split(","):
            kept.popall(name.strip(), None)
    return kept


@lru_cache(maxsize=32)
def _unwanted(names: tuple[str, ...], dropped: frozenset[str]) -> list[str]:
    """A client or a server sends the same names every time."""
    return [name for name in map(str.lower, names) if name in dropped or name.startswith("x-sluicegate-")]
