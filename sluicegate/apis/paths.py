"""What clients put before a route's path: `/v1`, one of Azure's prefixes, or nothing."""

import re

_PREFIX = r"/openai(/v1|/deployments/[^/]+)?|/v1"
_AT_START = re.compile(f"({_PREFIX})(?=/)")
_AT_END = re.compile(f"({_PREFIX})$")


def prefix_of(path: str) -> str:
    return match[0] if (match := _AT_START.match(path)) else ""


def is_azure(prefix: str) -> bool:
    return prefix.startswith("/openai")


def named_model(prefix: str, path: str) -> str | None:
    """Azure's deployment, or the model that `/models/NAME` asks about."""
    return prefix.partition("/deployments/")[2] or (path[8:] if path.startswith("/models/") else None)


def rebased(root: str, prefix: str, path: str, adds_version: bool) -> tuple[str, str]:
    """The upstream's root and the path below it. `root` is the path of the client's earlier base URL."""
    if is_azure(prefix):
        return _AT_END.sub("", root), prefix + path
    return root, "/v1" + path if adds_version and not root.endswith("/v1") else path
