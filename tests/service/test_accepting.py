import asyncio
import socket
from contextlib import ExitStack

import uvloop
from aiohttp import web

from sluicegate.service import accepting


def test_a_burst_of_connections_takes_few_turns_of_the_loop(monkeypatch):
    monkeypatch.setattr(accepting, "SWEEP_SECONDS", 0)

    async def turns_to_serve(count):
        served, turns = [], 0

        async def handle(request):
            served.append(request.remote)
            return web.Response()

        runner, listener = web.ServerRunner(web.Server(handle)), socket.create_server(("127.0.0.1", 0))
        await runner.setup()
        await accepting.SweepingSite(runner, listener, None).start()
        with ExitStack() as clients:
            for _ in range(count):
                client = clients.enter_context(socket.create_connection(listener.getsockname()))
                client.sendall(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n")
            while served != ["127.0.0.1"] * count:
                await asyncio.sleep(0)
                turns += 1
        await runner.cleanup()
        return turns

    assert uvloop.run(turns_to_serve(100)) < 20
