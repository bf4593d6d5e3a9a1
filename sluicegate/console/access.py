"""Who may use the admin port, and what a browser may do with its pages."""

import hmac
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from ipaddress import ip_address
from typing import Self, get_args

from aiohttp import web

from sluicegate.core import PolicyError
from sluicegate.core.secrets import find_secret
from sluicegate.policies.schema.server import OperatorRole, OperatorSettings, ServerSettings

TOKEN_VARIABLE = "SLUICEGATE_ADMIN_TOKEN"
_ROLES = get_args(OperatorRole)
CHALLENGE = {"WWW-Authenticate": 'Bearer realm="sluicegate"'}
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Operator:
    name: str
    role: OperatorRole
    tenants: frozenset[str] | None  # None for all
    by_proxy: bool = False

    @classmethod
    def of(cls, name: str, settings: OperatorSettings, *, by_proxy: bool = False) -> Self:
        return cls(
            name, settings.role, None if "*" in settings.tenants else frozenset(settings.tenants), by_proxy
        )

    def may(self, role: OperatorRole) -> bool:
        return _ROLES.index(self.role) >= _ROLES.index(role)

    def reach(self, tenant: str | None = None) -> frozenset[str] | None:
        """The tenants that a request covers. Raises the same for another's tenant as for an unknown one."""
        if tenant is None:
            return self.tenants
        if self.tenants is not None and tenant not in self.tenants:
            raise web.HTTPForbidden(text="this tenant is not one of yours")
        return frozenset([tenant])


class SignInFailed(Exception):
    """The request had a token or a name, and it is nobody's. The message never quotes a token."""


def identify(request: web.Request, server: ServerSettings, made_up_token: str | None) -> Operator | None:
    """None if the request claims to be nobody. Tokens are read each time, so that they can be rotated."""
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    given = given.strip() if scheme.lower() == "bearer" else ""
    owners = [
        Operator.of(name, own)
        for name, own in server.operators.items()
        if given and own.token_env and _is_same(given, _secret(own.token_env))
    ]
    if given and _is_same(given, made_up_token or _secret(TOKEN_VARIABLE)):
        owners.append(Operator("admin token", "admin", None))
    if len(owners) > 1:
        raise SignInFailed("two operators have this token")
    if owners:
        return owners[0]
    # A sign-in proxy may pass on a bearer token of its own.
    if name := _named_by_proxy(request, server):
        for listed, own in server.operators.items():
            if listed.lower() == name.lower():
                return Operator.of(listed, own, by_proxy=True)
        raise SignInFailed(f"{name[:100]!a} is not in `server.operators`")
    if given:
        raise SignInFailed("that token was not accepted")
    return None


def unset_tokens(server: ServerSettings) -> list[str]:
    return [
        own.token_env for own in server.operators.values() if own.token_env and not _secret(own.token_env)
    ]


def _named_by_proxy(request: web.Request, server: ServerSettings) -> str | None:
    if not (server.sign_in and request.remote):
        return None
    if not any(ip_address(request.remote) in network for network in server.sign_in.proxies):
        return None
    # Joined, so that a header that the caller sent beside the proxy's names nobody.
    return ", ".join(request.headers.getall(server.sign_in.header, ())).strip()


def _secret(variable: str) -> str | None:
    """One operator's garbled file must not shut the others out."""
    with suppress(PolicyError):
        return find_secret(variable)
    return None


def _is_same(given: str, token: str | None) -> bool:
    # Digests have one length, so the time taken does not tell the token's either.
    return token is not None and hmac.compare_digest(_digest(given), _digest(token))


def from_other_origin(request: web.Request) -> bool:
    # Browsers send this to HTTPS and loopback, and it holds behind a proxy that rewrites Host.
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.host


def _digest(token: str) -> bytes:
    return sha256(token.strip().encode("utf-8", "surrogateescape")).digest()
