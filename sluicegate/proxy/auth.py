"""Who may call, and as which tenant."""

from multidict import CIMultiDictProxy

from sluicegate.apis import KEY_HEADERS
from sluicegate.policies.schema import Policy
from sluicegate.policies.tenants import PolicySet
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.origins import check_host


def key_in(header: str, value: str) -> str:
    return (value[7:] if header == "authorization" and value[:7].lower() == "bearer " else value).strip()


def authenticate(
    policies: PolicySet, headers: CIMultiDictProxy[str], loopback: bool
) -> tuple[Policy, str | None]:
    """The caller's policy and key. Raises HttpError."""
    keys = [key_in(header, headers[header]) for header in KEY_HEADERS if header in headers]
    if not policies.keyless:
        for key in keys:
            if policy := policies.authenticate(key):
                return policy, key
        raise HttpError(401, "invalid_api_key", "This API key belongs to none of Sluicegate's tenants.")
    policy = policies.defaults
    if loopback:
        check_host(headers)
    elif policy.upstream and policy.upstream.key_variables:
        message = (
            "Sluicegate spends its upstream key only for callers that it knows. List `tenants` in the policy."
        )
        raise HttpError(401, "invalid_api_key", message)
    return policy, keys[0] if keys else None
