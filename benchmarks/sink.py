"""An upstream that discards each request as it arrives, so that a huge one delays no other."""

import sys

import uvloop
from aiohttp import web

ANSWER = {
    "choices": [{"index": 0, "message": {"role": "assistant", "content": "Done."}, "finish_reason": "stop"}]
}


async def answer(request: web.Request) -> web.Response:
    while await request.content.readany():
        pass
    return web.json_response(ANSWER)


if __name__ == "__main__":
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), loop=uvloop.new_event_loop(), access_log=None)
