"""Keeps guarding the system messages that a request no longer holds, because the upstream does.

No prompt is written down. Each stored id gets a sealed note of its prompts' digests and of where the upstream
lists them, and a worker that has not seen a prompt fetches it from there.
"""

from hashlib import sha256

from sluicegate.apis import jsonio
from sluicegate.apis.base import RouteKind
from sluicegate.apis.jsonio import Json
from sluicegate.apis.request import ParsedRequest
from sluicegate.core import Role
from sluicegate.engine.context import ExchangeContext
from sluicegate.proxy.call import Call
from sluicegate.proxy.recall import listed_items, storage_of, stored_request

_MOST_HANDLES = 4


class StoredPrompts:
    """Of one request. Call `recall` before it is admitted, then `note` with each payload of its reply."""

    def __init__(self, call: Call, request: ParsedRequest) -> None:
        route, storage, body = call.route, storage_of(call), request.body
        self._call, self._tenant = call, call.policy.name
        self._used = [*storage.handles_used(body), *filter(None, [route.stored_id])][-_MOST_HANDLES:]
        self._conversation = storage.conversation_of(body) or route.stored_id
        self._adds_history = route.kind is RouteKind.SUBMIT_ITEMS or (
            route.kind is RouteKind.GENERATE and storage.keeps(body)
        )
        self._digest: str | None = None  # of this request's own
        if self._adds_history and (own := tuple(storage.lasting_prompts(request))):
            self._digest = sha256(jsonio.dump(own)).hexdigest()[:32]
            call.resources.prompts.add((self._tenant, self._digest), own)
        self._paths: dict[str, str] = {}  # by digest, oldest first
        self._noted: set[str] = set()

    @property
    def has_notes(self) -> bool:
        return self._adds_history and bool(self._digest or self._paths)

    async def recall(self, context: ExchangeContext) -> None:
        for handle in self._used:
            self._paths |= await self._call.engine.vault.recall_prompts(self._tenant, handle)
        found = [await self._texts(digest, path) for digest, path in self._paths.items()]
        if not all(found):
            context.note_unscanned("a prompt that the upstream keeps")
        context.stored_prompts = tuple(dict.fromkeys(text for texts in found for text in texts))

    async def note(self, payload: Json) -> None:
        storage = storage_of(self._call)
        if not (path := storage.given_path(payload, self._conversation)):
            return
        if self._digest:
            self._paths.setdefault(self._digest, path)
        for handle in filter(None, [*storage.handles_made(payload, is_kept=True), self._conversation]):
            if handle not in self._noted:
                self._noted.add(handle)
                await self._call.engine.vault.remember_prompts(self._tenant, handle, self._paths)

    async def _texts(self, digest: str, path: str) -> tuple[str, ...]:
        call, seen = self._call, self._call.resources.prompts
        # A list's owner can change it, so what it holds never stands for the digest alone.
        texts = seen.get((self._tenant, digest)) or seen.get((self._tenant, digest, path)) or ()
        if not texts:
            given = await stored_request(call, {}, await listed_items(call, path))
            if texts := tuple(given.conversation.texts(Role.SYSTEM)):
                seen.add((self._tenant, digest, path), texts)
        return texts
