"""Keeps new connections from queueing at a busy worker.

uvloop accepts one in each turn of the loop, so a burst of them, and any probe that came behind it,
would wait for as many turns.
"""

import asyncio
import socket
import ssl
from contextlib import suppress

from aiohttp import web

from sluicegate.service.listeners import BACKLOG

SWEEP_SECONDS = 0.1
MOST_IN_A_SWEEP = 256


class SweepingSite(web.SockSite):
    """Now and then it accepts all that are waiting, which costs more for each than uvloop's own way."""

    def __init__(self, runner: web.BaseRunner, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        super().__init__(runner, listener, ssl_context=tls, backlog=BACKLOG)
        assert runner.server is not None
        self._protocols, self._listener, self._tls = runner.server, listener, tls
        self._opening: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        self._listener.setblocking(False)
        await super().start()
        self._sweeping = asyncio.create_task(self._keep_sweeping())

    async def stop(self) -> None:
        self._sweeping.cancel()
        self._sweep()  # closing the port would reset them
        await super().stop()
        if self._opening:
            await asyncio.wait(self._opening, timeout=SWEEP_SECONDS)

    async def _keep_sweeping(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            self._sweep()

    def _sweep(self) -> None:
        with suppress(OSError):  # none is waiting, or there is no descriptor for it
            for _ in range(MOST_IN_A_SWEEP):
                self._opening.add(task := asyncio.create_task(self._open(self._listener.accept()[0])))
                task.add_done_callback(self._opening.discard)

    async def _open(self, connection: socket.socket) -> None:
        with suppress(OSError):  # the client has left, or its TLS handshake failed
            await asyncio.get_running_loop().connect_accepted_socket(
                self._protocols, connection, ssl=self._tls
            )
