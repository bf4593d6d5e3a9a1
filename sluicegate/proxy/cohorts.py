"""Groups the requests of a busy worker, so that each step runs for many of them in a row.

A step costs about half as much when its code and tables are still in the processor's cache.
"""

import asyncio


class Cohorts:
    """Lets requests through together, and holds later ones until those have had `steps` turns of the loop."""

    def __init__(self, steps: int) -> None:
        self._steps = steps
        self._waiting: list[asyncio.Future[None]] = []
        self._is_turning = False

    def join(self) -> asyncio.Future[None]:
        loop = asyncio.get_running_loop()
        self._waiting.append(admitted := loop.create_future())
        if not self._is_turning:
            self._is_turning = True
            loop.call_soon(self._turn, loop, 0)
        return admitted

    def _turn(self, loop: asyncio.AbstractEventLoop, left: int) -> None:
        if left:
            loop.call_soon(self._turn, loop, left - 1)
        elif self._waiting:
            for admitted in self._waiting:
                if not admitted.done():
                    admitted.set_result(None)
            self._waiting.clear()
            loop.call_soon(self._turn, loop, self._steps)
        else:
            self._is_turning = False
