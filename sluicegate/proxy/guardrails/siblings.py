"""Hands a guardrail call to the worker that keeps its request, since the port gives it to any of them."""

from collections.abc import Sequence
from zlib import crc32

import aiohttp
from aiohttp import web

from sluicegate.engine import new_request_id
from sluicegate.proxy.call import Call
from sluicegate.proxy.headers import NOT_UPSTREAM, forwarded
from sluicegate.proxy.upstream import FAULTS


class Siblings:
    def __init__(self, origins: Sequence[str] = (), own: int = 0) -> None:
        """`origins` has a private address for each worker, and `own` is this one's place in it."""
        self._origins, self._own = origins, own
        self._session: aiohttp.ClientSession | None = None

    def new_name(self) -> str:
        """One that this worker owns, and that cannot be guessed."""
        return next(name for name in iter(new_request_id, None) if self._owner_of(name) == self._own)

    async def ask_owner(self, call: Call, name: str, body: bytes) -> web.Response | None:
        """None if this worker is to answer: it is the owner, or the owner is gone."""
        if (owner := self._owner_of(name)) == self._own:
            return None
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout()
        )
        url, headers = self._origins[owner] + call.route.path, forwarded(call.request.headers, NOT_UPSTREAM)
        try:
            async with self._session.post(url, data=body, headers=headers) as reply:
                raw = await reply.read()
        except FAULTS:
            return None
        return web.Response(status=reply.status, body=raw, headers=reply.headers)

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _owner_of(self, name: str) -> int:
        return crc32(name.encode("utf-8", "replace")) % (len(self._origins) or 1)
