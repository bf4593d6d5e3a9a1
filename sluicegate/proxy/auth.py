"""Who may call, and as which tenant."""

from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from multidict import CIMultiDictProxy

from sluicegate.policies.schema import Policy
from sluicegate.policies.tenants import PolicySet
from sluicegate.proxy.errors import HttpError

KEY_HEADERS = ("api-key", "x-api-key", "authorization")


def key_in(header: str, value: str) -> str:
    return (value[7:] if header == "authorization" and value[:7].lower() == "bearer " else value).strip()


def authenticate(
    policies: PolicySet, headers: CIMultiDictProxy[str], loopback: bool
) -> tuple[Policy, str | None]:
    """The caller's policy and key. Raises Refusal."""
    keys = [key_in(header, headers[header]) for header in KEY_HEADERS if header in headers]
    if not policies.keyless:
        for key in keys:
            if policy := policies.authenticate(key):
                return policy, key
        raise HttpError(401, "invalid_api_key", "This API key belongs to none of Sluicegate's tenants.")
    policy = policies.defaults
    if loopback:
        _refuse_web_pages(headers)
    elif policy.upstream and policy.upstream.api_key_env:
        message = (
            "Sluicegate spends its upstream key only for callers that it knows. List `tenants` in the policy."
        )
        raise HttpError(401, "invalid_api_key", message)
    return policy, keys[0] if keys else None


def _refuse_web_pages(headers: CIMultiDictProxy[str]) -> None:
    """Any site that the user visits can post to loopback, or point its own name there."""
    origin = headers.get("origin")
    if origin is None:
        foreign = headers.get("sec-fetch-site") == "cross-site"
    else:
        # Desktop apps have schemes of their own. A sandboxed page says `null`.
        foreign = origin == "null" or (origin.lower().startswith("http") and not _is_local(origin))
    if foreign or not _is_local("//" + headers.get("host", "localhost")):
        message = (
            "Without `tenants` in its policy, Sluicegate on loopback serves only local programs: "
            "this request's Host or Origin names another site."
        )
        raise HttpError(403, "foreign_origin", message)


@lru_cache(maxsize=64)
def _is_local(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        named = host in ("localhost", "host.docker.internal") or host.endswith(".localhost")
        return named or ip_address(host).is_loopback
    except ValueError:
        return False
