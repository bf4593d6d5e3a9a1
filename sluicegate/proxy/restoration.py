"""The proxy's part in restoring: it hands the reply to the restorer, and keeps the values for later turns."""

from functools import partial

from sluicegate.apis.base import RouteKind
from sluicegate.apis.jsonio import Json
from sluicegate.engine.masking import ExchangeMasking
from sluicegate.proxy.call import Call
from sluicegate.proxy.upstream import Whole
from sluicegate.streaming.protocol import Finish, Send
from sluicegate.streaming.restoring import Restorer

_WORK_PER_BYTE = 8  # restoring, against parsing


class Restoration:
    """Of one successful reply."""

    def __init__(
        self, call: Call, masking: ExchangeMasking, request: Json, starting_after: int | None = None
    ) -> None:
        route = call.route
        self._call, self._masking = call, masking
        self._restorer = Restorer(route.api, request, masking.stand_ins, starting_after)
        self._adds_history = route.kind in (RouteKind.GENERATE, RouteKind.SUBMIT_ITEMS)
        self._remembered: set[str] = set()
        if storage := route.api.storage:
            self._restorer.handles += filter(None, [route.stored_id, storage.conversation_of(request)])

    async def of_whole(self, whole: Whole) -> Whole:
        is_stream = whole.headers.get("content-type", "").startswith("text/event-stream")
        restore = partial(self._restorer.feed, final=True) if is_stream else self._restorer.body
        body = await self._call.compute(len(whole.body) * _WORK_PER_BYTE, partial(restore, whole.body))
        await self._remember()
        return whole._replace(body=body)

    async def of_stream(self, writes: list[Send | Finish]) -> list[Send | Finish]:
        for write in writes:
            restore = partial(self._restorer.feed, write.data, isinstance(write, Finish) or write.is_last)
            write.data = await self._call.compute(len(write.data) * _WORK_PER_BYTE, restore)
        await self._remember()
        return [write for write in writes if write.data or isinstance(write, Finish)]

    async def _remember(self) -> None:
        """Before the client learns of an id, since its next request may reach another worker at once."""
        while self._restorer.handles:
            if (handle := self._restorer.handles.pop()) not in self._remembered and self._adds_history:
                self._remembered.add(handle)
                await self._masking.remember(handle)
