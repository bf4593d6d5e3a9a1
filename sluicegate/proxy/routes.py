"""Which requests are served, and where each goes upstream.

The upstream's path is rebuilt from the decoded segments that were matched, so the two cannot differ.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from urllib.parse import quote, unquote

from yarl import URL

from sluicegate.apis import APIS, chat, messages, responses
from sluicegate.apis.base import WireFormat


class RouteKind(Enum):
    GENERATE = auto()
    RETRIEVE = auto()  # a stored answer, scanned on its way out
    PASS = auto()  # generates nothing
    SCAN = auto()
    UNLISTED = auto()
    MALFORMED = auto()


@dataclass(frozen=True, slots=True)
class Route:
    kind: RouteKind
    api: WireFormat  # whose form its errors take
    method: str
    prefix: str = ""  # /v1, Azure's, or none
    path: str = ""  # below the prefix
    stored_id: str | None = None

    def is_among(self, patterns: tuple[str, ...]) -> bool:
        spellings = (self.prefix + self.path, self.path, "/v1" + self.path)
        return any(
            _glob(pattern).fullmatch(f"{self.method} {path}") for pattern in patterns for path in spellings
        )


_PREFIX = re.compile(r"(/openai(/v1|/deployments/[^/]+)?|/v1)(?=/)")
_BASE_PREFIX = re.compile(r"(/openai(/v1|/deployments/[^/]+)?|/v1)$")
_STORED = r"/responses/(?P<id>[\w.:=+-]+)"
_NAMES_STORED = re.compile(r"/(?:responses|conversations)/(?!compact$)([^/]+)", re.IGNORECASE)
_TABLE = [
    *((re.escape(f"POST {api.path}"), RouteKind.GENERATE, api) for api in APIS),
    *((re.escape(route), RouteKind.PASS, api) for api in APIS for route in api.passed),
    (f"GET {_STORED}", RouteKind.RETRIEVE, responses.API),
    (f"POST {_STORED}/cancel", RouteKind.RETRIEVE, responses.API),
    (f"DELETE {_STORED}", RouteKind.PASS, responses.API),
    ("GET /models(/.+)?|POST /embeddings", RouteKind.PASS, chat.API),
    ("POST /scan", RouteKind.SCAN, chat.API),
]


@lru_cache(maxsize=1024)
def _glob(pattern: str) -> re.Pattern[str]:
    return re.compile("[^/]+".join(map(re.escape, pattern.rstrip("/").split("*"))))


@lru_cache(maxsize=256)
def resolve(method: str, raw_path: str) -> Route:
    segments = [segment for segment in unquote(raw_path).split("/") if segment]
    # Some servers read `..;` as `..`, and a backslash as a slash.
    if any(
        part.partition(";")[0] in (".", "..") or "\\" in part or not part.isprintable() for part in segments
    ):
        return Route(RouteKind.MALFORMED, chat.API, method)
    whole = "/" + "/".join(segments)
    prefix = match.group() if (match := _PREFIX.match(whole)) else ""
    path = whole.removeprefix(prefix)
    for pattern, kind, api in _TABLE:
        if match := re.fullmatch(pattern, f"{method} {path}", re.ASCII):
            return Route(kind, api, method, prefix, path, match.groupdict().get("id"))
    api = messages.API if path.startswith("/messages") else chat.API
    return Route(
        RouteKind.UNLISTED, api, method, prefix, path, (match := _NAMES_STORED.match(path)) and match[1]
    )


@lru_cache(maxsize=256)
def upstream_url(base_url: str, prefix: str, path: str, query: str, anthropic: bool) -> URL:
    """`base_url` is what the client had before, and each SDK adds a different part of the path to that."""
    base = URL(base_url)
    root = base.raw_path.rstrip("/")
    if prefix.startswith("/openai"):
        root, path = _BASE_PREFIX.sub("", root), prefix + path
    elif anthropic and not root.endswith("/v1"):
        path = "/v1" + path
    query = "&".join(filter(None, (base.raw_query_string, query)))
    return URL(f"{base.origin()}{root}{quote(path, safe='/:@=+')}{query and '?'}{query}", encoded=True)
