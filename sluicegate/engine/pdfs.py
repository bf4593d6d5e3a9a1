"""Fills in the text of a request's PDFs, within a budget for the request and in turn with other callers."""

import asyncio
from collections import OrderedDict
from functools import partial
from hashlib import sha256
from weakref import WeakValueDictionary

from sluicegate.apis.pdf import MAX_CHARACTERS, UNREAD_PDF, PdfMessage, PdfText, read_pdf
from sluicegate.core import Conversation
from sluicegate.engine.pool import Caller, FairPool

MAX_PDFS = 16
REQUEST_CPU_SECONDS = 8  # once this is spent, no further PDF is begun

_WAIT_SECONDS = 60
_CACHED_CHARACTERS, _CACHED_FILES = 8 * MAX_CHARACTERS, 1024


class PdfReader:
    def __init__(self) -> None:
        self._pool = FairPool("PDF reader", threads=2, queue_limit=1024)
        # A child cannot pause, so each caller gets one at a time, which leaves a thread for the others.
        self._locks: WeakValueDictionary[Caller, asyncio.Lock] = WeakValueDictionary()
        self._cache: OrderedDict[tuple[str, bytes], PdfText] = OrderedDict()  # clients resend their files

    async def fill(self, conversation: Conversation, caller: Caller) -> None:
        """Newest first. Raises DetectorError, or what `read_pdf` raises."""
        pdfs = [message for message in conversation.messages if type(message) is PdfMessage]
        spent, complete = 0.0, 0
        for message in pdfs[::-1][:MAX_PDFS]:
            if spent >= REQUEST_CPU_SECONDS:
                break
            result = await self._read(message.data, caller)
            message.fill(result.text)
            # A cached one counts too, so that the cache changes no verdict.
            spent += result.cpu_seconds
            complete += result.complete
        if complete == len(pdfs) and UNREAD_PDF in conversation.unscanned:
            conversation.unscanned.remove(UNREAD_PDF)

    def close(self) -> None:
        self._pool.close()

    async def _read(self, data: bytes, caller: Caller) -> PdfText:
        key = caller.tenant, await asyncio.to_thread(lambda: sha256(data).digest())
        if result := self._cache.get(key):
            self._cache.move_to_end(key)
            return result
        await (lock := self._locks.setdefault(caller, asyncio.Lock())).acquire()
        job = asyncio.create_task(self._read_new(key, data, caller))
        job.add_done_callback(lambda _: lock.release())  # no sooner, even if the caller leaves
        return await asyncio.shield(job)

    async def _read_new(self, key: tuple[str, bytes], data: bytes, caller: Caller) -> PdfText:
        cache = self._cache  # which another request may have filled while this one waited
        cache[key] = result = cache.get(key) or await self._pool.run(
            caller, _WAIT_SECONDS, partial(read_pdf, data)
        )
        while len(cache) > _CACHED_FILES or sum(len(own.text) for own in cache.values()) > _CACHED_CHARACTERS:
            cache.popitem(last=False)
        return result
