"""The address that a request came from, past the proxies that are trusted to say so."""

from collections.abc import Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

from aiohttp import web

Networks = Sequence[IPv4Network | IPv6Network]

_MOST_HOPS = 16
_LONGEST_HOP = 64


def client_address(request: web.BaseRequest, trusted: Networks) -> str | None:
    """Each proxy adds its own peer to the header, so all before the last untrusted hop may be forged."""
    client = request.remote
    if trusted and client:
        hops = ",".join(request.headers.getall("x-forwarded-for", ())).split(",")[-_MOST_HOPS:]
        while hops and is_trusted(client, trusted) and (hop := _parsed(hops.pop().strip()[:_LONGEST_HOP])):
            client = str(hop)
    return client


def is_trusted(address: str, trusted: Networks) -> bool:
    parsed = _parsed(address)
    return parsed is not None and any(parsed in network for network in trusted)


@lru_cache(maxsize=1024)
def _parsed(hop: str) -> IPv4Address | IPv6Address | None:
    """Some load balancers add the port."""
    if hop.startswith("["):
        hop = hop[1:].partition("]")[0]
    elif hop.count(":") == 1:
        hop = hop.partition(":")[0]
    try:
        address = ip_address(hop.partition("%")[0])  # a zone may be any text
    except ValueError:
        return None
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address
