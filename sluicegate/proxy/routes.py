"""Which requests are served, and where each goes upstream.

The upstream's path is rebuilt from the decoded segments that were matched, so the two cannot differ.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote, unquote

from yarl import URL

from sluicegate.apis import APIS, SHARED_ROUTES, paths, references
from sluicegate.apis.base import RouteKind, WireFormat


@dataclass(frozen=True, slots=True)
class Route:
    kind: RouteKind
    api: WireFormat  # whose form its errors take
    method: str
    prefix: str = ""
    path: str = ""  # below the prefix
    adds_version: bool = False  # the client's base URL lacks the `/v1`
    stored_id: str | None = None
    contract: str | None = None  # of a guardrail route, whose caller talks to the model itself

    @property
    def is_forwarded(self) -> bool:
        return not (self.contract or self.kind is RouteKind.SCAN)

    def is_among(self, patterns: tuple[str, ...]) -> bool:
        spellings = (self.prefix + self.path, self.path, "/v1" + self.path)
        return any(
            _glob(pattern).fullmatch(f"{self.method} {path}") for pattern in patterns for path in spellings
        )


def _compiled(route: str) -> re.Pattern[str]:
    return re.compile(route.replace("{id}", r"[\w.:=+-]+").replace("{path}", ".+"), re.ASCII)


_TABLE = [
    *((_compiled(route), kind, api) for api in APIS for route, kind in api.routes.items()),
    *((_compiled(route), RouteKind.PASS, None) for route in SHARED_ROUTES),
    (_compiled("POST /scan"), RouteKind.SCAN, None),
]
_CONTRACTS = {
    "POST /beta/litellm_basic_guardrail_api": "litellm",
    "POST /portkey": "portkey",
    "POST /check": "check",
}


@lru_cache(maxsize=1024)
def _glob(pattern: str) -> re.Pattern[str]:
    return re.compile("[^/]+".join(map(re.escape, pattern.rstrip("/").split("*"))))


@lru_cache(maxsize=256)
def resolve(method: str, raw_path: str, client_api: WireFormat) -> Route:
    """`client_api` is the one that the request's headers point to."""
    segments = [segment for segment in unquote(raw_path).split("/") if segment]
    # Some servers read `..;` as `..`, and a backslash as a slash.
    if any(
        part.partition(";")[0] in (".", "..") or "\\" in part or not part.isprintable() for part in segments
    ):
        return Route(RouteKind.MALFORMED, client_api, method)
    whole = "/" + "/".join(segments)
    prefix = paths.prefix_of(whole)
    path = whole.removeprefix(prefix)
    if contract := _CONTRACTS.get(f"{method} {path}"):
        return Route(RouteKind.GENERATE, client_api, method, prefix, path, contract=contract)
    matches = ((kind, api) for pattern, kind, api in _TABLE if pattern.fullmatch(f"{method} {path}"))
    kind, api = next(matches, (RouteKind.UNLISTED, None))
    api = api or next((api for api in APIS if path.startswith(api.path)), client_api)
    adds_version = api.adds_version or client_api.adds_version
    return Route(kind, api, method, prefix, path, adds_version, references.id_in_path(path))


@lru_cache(maxsize=256)
def upstream_url(base_url: str, prefix: str, path: str, query: str, adds_version: bool) -> URL:
    """`base_url` is what the client had before."""
    base = URL(base_url)
    root, path = paths.rebased(base.raw_path.rstrip("/"), prefix, path, adds_version)
    query = "&".join(filter(None, (base.raw_query_string, query)))
    return URL(f"{base.origin()}{root}{quote(path, safe='/:@=+')}{query and '?'}{query}", encoded=True)
