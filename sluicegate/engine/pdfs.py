"""Fills in the text of a request's PDFs, within a budget for the request and in turn with other callers."""

import asyncio
from functools import partial
from hashlib import sha256
from weakref import WeakValueDictionary

from sluicegate.apis.pdf import MAX_CHARACTERS, UNREAD_PDF, PdfMessage, PdfText, read_pdf
from sluicegate.core import Conversation
from sluicegate.core.caches import SizedCache
from sluicegate.engine.pool import Caller, FairPool

MAX_PDFS = 16
REQUEST_CPU_SECONDS = 8  # once this is spent, no further PDF is begun

_WAIT_SECONDS = 60
_CACHED_CHARACTERS, _ENTRY_CHARACTERS = 8 * MAX_CHARACTERS, 1000


class PdfReader:
    def __init__(self) -> None:
        self._pool = FairPool("PDF reader", threads=2, queue_limit=1024)
        # A child cannot pause, so each caller gets one at a time, which leaves a thread for the others.
        self._locks: WeakValueDictionary[Caller, asyncio.Lock] = WeakValueDictionary()
        self._cache = SizedCache[tuple[str, bytes], PdfText](  # clients resend their files
            _CACHED_CHARACTERS, lambda result: len(result.text) + _ENTRY_CHARACTERS
        )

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
            return result
        await (lock := self._locks.setdefault(caller, asyncio.Lock())).acquire()
        job = asyncio.create_task(self._read_new(key, data, caller))
        job.add_done_callback(lambda _: lock.release())  # no sooner, even if the caller leaves
        return await asyncio.shield(job)

    async def _read_new(self, key: tuple[str, bytes], data: bytes, caller: Caller) -> PdfText:
        # Another request may have read it while this one waited.
        result = self._cache.get(key) or await self._pool.run(caller, _WAIT_SECONDS, partial(read_pdf, data))
        self._cache.add(key, result)
        return result
