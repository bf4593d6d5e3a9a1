"""Keeps guarding the system messages that a request no longer holds, because the upstream does.

No prompt is written down. Each stored id gets a sealed note of its prompts' digests and of where the upstream
has them, and a worker that has not seen a prompt fetches it from there.
"""

import asyncio
import sys
from contextlib import suppress
from functools import lru_cache, partial
from hashlib import sha256

from sluicegate.apis import jsonio
from sluicegate.apis.base import RouteKind
from sluicegate.apis.jsonio import MB, Json
from sluicegate.apis.request import ParsedRequest
from sluicegate.core import Role
from sluicegate.engine.context import ExchangeContext
from sluicegate.filters.leaks.secret import secret_values
from sluicegate.proxy.call import Call, PromptCache
from sluicegate.proxy.recall import listed_items, storage_of, stored_request
from sluicegate.text.haystack import LARGEST_CACHED, Haystack
from sluicegate.text.sentences import sentence_spans

_MOST_HANDLES = 4
_FETCHING_SECONDS = 3
_CACHE_BYTES, _LEAST_SHARE, _ENTRY_BYTES = 16 * MB, MB // 4, 400
_SHORTEST_QUOTE = 16  # characters of a sentence
_WORK_PER_CHAR = 16  # against parsing


class StoredPrompts:
    """Of one request. Call `recall` before it is admitted, then `note` with each payload of its reply."""

    def __init__(self, call: Call, request: ParsedRequest) -> None:
        route, storage, body = call.route, storage_of(call), request.body
        self._call, self._tenant, self._cache = call, call.policy.name, _cache_of(call)
        self._used = [*storage.handles_used(body), *filter(None, [route.stored_id])][-_MOST_HANDLES:]
        self._conversation = storage.conversation_of(body) or route.stored_id
        self._adds_history = route.kind is RouteKind.SUBMIT_ITEMS or (
            route.kind is RouteKind.GENERATE and storage.keeps(body)
        )
        self._own = tuple(storage.lasting_prompts(request)) if self._adds_history else ()
        self._digest = _digest(self._own) if self._own else None
        if self._digest:
            self._cache.add((self._digest,), self._own)
        self._notes: dict[str, str] = {}  # as `Vault.recall_prompts` gives them
        self._noted: set[str] = set()

    @property
    def has_notes(self) -> bool:
        return self._adds_history and bool(self._own or self._notes)

    async def recall(self, context: ExchangeContext) -> None:
        for handle in self._used:
            self._notes |= await self._call.engine.vault.recall_prompts(self._tenant, handle)
        if not (self._notes or self._own):
            return
        found = await self._prompts()
        if not all(found):
            context.note_unscanned("a prompt that the upstream keeps")
        context.stored_prompts = tuple(dict.fromkeys(text for texts in found for text in texts))
        context.stored_quotes = await self._quotes(context)
        if masking := context.masking:
            masking.side_texts = [*masking.side_texts, *context.stored_prompts, *context.stored_quotes]

    async def note(self, payload: Json) -> None:
        storage = storage_of(self._call)
        if not (paths := storage.given_paths(payload, self._conversation)):
            return
        if self._digest:
            self._notes.setdefault(self._digest, " ".join(paths))
        for handle in filter(None, [*storage.handles_made(payload, is_kept=True), self._conversation]):
            if handle not in self._noted:
                self._noted.add(handle)
                await self._call.engine.vault.remember_prompts(self._tenant, handle, self._notes)

    async def _prompts(self) -> list[tuple[str, ...]]:
        """Of each earlier turn that had some. They are empty where they could not be fetched."""
        cache, listed = self._cache, self._call.listed_prompts
        turns = [turn for turn in self._notes.items() if turn[1]]
        # A list's owner can change it, so what it holds never stands for the digest alone.
        seen = {turn: cache.get(turn[:1]) or cache.get(turn) or () for turn in turns}
        if wanted := {path for turn in turns if not seen[turn] for path in turn[1].split()} - listed.keys():
            listed.update({path: [] for path in wanted})
            with suppress(TimeoutError):
                async with asyncio.timeout(_FETCHING_SECONDS):
                    await asyncio.gather(*map(self._fetch, wanted))
        for turn in turns:
            if not seen[turn] and all(parts := [listed[path] for path in turn[1].split()]):
                seen[turn] = tuple(text for part in parts for text in part)
                cache.add(turn, seen[turn])
        return list(seen.values())

    async def _fetch(self, path: str) -> None:
        given = await stored_request(self._call, {}, await listed_items(self._call, path))
        self._call.listed_prompts[path] = given.conversation.texts(Role.SYSTEM)

    async def _quotes(self, context: ExchangeContext) -> tuple[str, ...]:
        """What a user or a tool has also written is no leak, and later turns will not show that they did."""
        prompts, supplied = (
            (*context.stored_prompts, *self._own),
            context.conversation.texts(Role.USER, Role.TOOL),
        )
        size = sum(map(len, prompts))
        work = size * _WORK_PER_CHAR + sum(map(len, supplied))
        parts = await self._call.compute(
            work, partial(_cached_parts if size <= LARGEST_CACHED else _parts, prompts)
        )
        earlier = " ".join(part for digest, part in parts.items() if digest in self._notes)

        def quoted() -> dict[str, str]:
            said = Haystack(supplied)
            return {digest: "" for digest, part in parts.items() if part in said}

        self._notes |= await self._call.compute(work, quoted) if self._adds_history else {}
        return (earlier,) if earlier else ()


def _cache_of(call: Call) -> PromptCache:
    """Each tenant has its share, so that none can push out another's."""
    caches = call.resources.prompts
    if (tenant := call.policy.name) not in caches:
        share = max(_CACHE_BYTES // len(call.policies.tenants or [tenant]), _LEAST_SHARE)
        caches[tenant] = PromptCache(share, lambda texts: _ENTRY_BYTES + sum(map(sys.getsizeof, texts)))
    return caches[tenant]


def _digest(value: str | tuple[str, ...]) -> str:
    return sha256(jsonio.dump(value)).hexdigest()[:32]


def _parts(prompts: tuple[str, ...]) -> dict[str, str]:
    """Their sentences and their secrets, by digest."""
    sentences = (text[start:end] for text in prompts for start, end in sentence_spans(text))
    parts = (*(own for own in sentences if len(own) >= _SHORTEST_QUOTE), *secret_values(prompts))
    return {_digest(part): part for part in parts}


_cached_parts = lru_cache(maxsize=32)(_parts)
