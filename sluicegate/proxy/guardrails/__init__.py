"""The routes on which a gateway or a program asks for verdicts, and talks to the model itself."""

from collections.abc import Awaitable, Callable

from aiohttp import web

from sluicegate.proxy.guardrails import litellm, plain, portkey
from sluicegate.proxy.guardrails.checking import GuardrailCall
from sluicegate.proxy.guardrails.kept import KeptRequests
from sluicegate.proxy.guardrails.siblings import Siblings

__all__ = ["CONTRACTS", "GuardrailCall", "KeptRequests", "Siblings"]

# By `Route.contract`.
CONTRACTS: dict[str, Callable[[GuardrailCall], Awaitable[web.Response]]] = {
    "litellm": litellm.serve,
    "portkey": portkey.serve,
    "check": plain.serve,
}
