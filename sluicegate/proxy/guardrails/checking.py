"""The proxy's own steps, for a request or an answer that comes inside a guardrail call."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from aiohttp import web
from multidict import CIMultiDict

from sluicegate.apis import jsonio
from sluicegate.apis.base import WireFormat
from sluicegate.apis.jsonio import Json
from sluicegate.apis.request import ParsedRequest
from sluicegate.core import Conversation, Message, Role
from sluicegate.engine import Exchange
from sluicegate.proxy import admission
from sluicegate.proxy.bodies import Body
from sluicegate.proxy.call import Call
from sluicegate.proxy.delivery import Delivery
from sluicegate.proxy.errors import HttpError
from sluicegate.proxy.guardrails.kept import KEEP_SECONDS, KeptRequest, KeptRequests
from sluicegate.proxy.guardrails.siblings import Siblings
from sluicegate.proxy.headers import JSON_TYPE, REQUEST_ID
from sluicegate.proxy.restoration import Restoration
from sluicegate.proxy.scanning import read_object
from sluicegate.proxy.upstream import Whole

_KINDS: dict[type, str] = {str: "a string", dict: "an object", bool: "true or false"}


@dataclass(slots=True)
class GuardrailCall:
    call: Call
    kept: KeptRequests
    siblings: Siblings
    count_request: Callable[[], Awaitable[None]]  # towards the tenant's rate; raises HttpError
    on_loopback: bool
    _sent: bytes = field(init=False, default=b"")
    _body: Body = field(init=False)  # of the request inside it

    async def read(self) -> Json:
        self._sent, fields = await read_object(self.call)
        await self.call.resources.requests.join()
        return fields

    async def ask_owner(self, name: str) -> web.Response | None:
        """The reply of the worker that keeps the request of this name, unless that is this one."""
        return await self.siblings.ask_owner(self.call, name, self._sent)

    async def parse(
        self, api: WireFormat, request: Json, read: Callable[[ParsedRequest], None] | None = None
    ) -> ParsedRequest:
        self.call.route = replace(self.call.route, api=api)
        self._body = Body(self._sent, self._sent, request=request) if request else Body(b"{}", b"{}")
        return await admission.parse(self.call, self._body, read or api.read)

    async def check_request(
        self, request: ParsedRequest, name: str = "", kind: type[Exchange] = Exchange
    ) -> bool:
        """As `admit`, for a request alone. Its stand-ins are stored under any `name`."""
        with admission.delivery_for(self.call, request, kind) as delivery:
            changed = await self.admit(delivery, request)
            if name and (masking := delivery.exchange.context.masking):
                await masking.remember(name, KEEP_SECONDS)  # for an answer that reaches another replica
            delivery.exchange.finish()
            return changed

    async def admit(self, delivery: Delivery, request: ParsedRequest) -> bool:
        """Returns whether `request.body` has been changed. Raises HttpError if it is refused."""
        await self.count_request()
        admitted = await admission.admit(delivery)
        admission.refuse_if_told(self.call, admitted)
        return await admission.amend(self.call, self._body, request, admitted, plants=True) is not self._body

    async def readmit(self, delivery: Delivery, kept: KeptRequest | None = None, name: str = "") -> None:
        """Admit a `ReplyExchange`, whose request's scans are cached.

        `name` is that of its stored stand-ins, where the conversation alone does not give them.
        """
        exchange = delivery.exchange
        exchange.record.api = f"{self.call.route.contract}_answer"
        if kept:
            exchange.record.arrived = kept.arrived  # so that an erasure since then covers it
        if name and exchange.context.masking:
            exchange.context.masking.handles = [name]
        await exchange.admit()

    async def check_answer(self, delivery: Delivery, request: Json, answer: Json) -> Json | None:
        """The answer as it may go out, if that differs."""
        raw = await self._dump(answer)
        whole = await delivery.check_whole(Whole(200, CIMultiDict(), raw))
        if (masking := delivery.exchange.context.masking) and masking.restores:
            whole = await Restoration(self.call, masking, request).of_whole(whole)
        checked = whole.body
        return None if checked == raw else await self.call.compute(len(raw), partial(jsonio.load, checked))

    def reason_for(self, refusal: HttpError) -> str:
        own = self.call.policy.input.refusal_message if refusal.code == "content_filter" else None
        return own or refusal.message

    def reason_for_cut(self) -> str:
        return self.call.policy.output.refusal_message or (
            "Sluicegate stopped this answer under the application's policy. If this is a mistake, "
            f"give the service's operator this request id: {self.call.headers[REQUEST_ID]}."
        )

    async def reply(self, payload: Json) -> web.Response:
        return web.Response(body=await self._dump(payload), headers=self.call.headers, content_type=JSON_TYPE)

    def _dump(self, value: Json) -> Awaitable[bytes]:
        return self.call.compute(len(self._sent), partial(jsonio.dump, value))


def unknown_request() -> Conversation:
    """Stands for a request that is not kept here. It may have held data, so `after_untrusted` applies."""
    return Conversation(
        [Message(Role.TOOL, "?")], unscanned=["the request of this answer, which was not kept"]
    )


def is_cut(delivery: Delivery) -> bool:
    return bool((inspector := delivery.exchange.reply.inspector) and inspector.is_cut)


def member(holder: Json, key: str, kind: type, of: type = object) -> Any:
    """A field of a call, or an empty one for null. `of` is the type of a list's items. Raises HttpError."""
    value: Any = kind() if holder.get(key) is None else holder[key]
    items = value if isinstance(value, list) else ()
    if not (isinstance(value, kind) and all(isinstance(item, of) for item in items)):
        expected = f"a list, and each item {_KINDS[of]}" if kind is list else _KINDS[kind]
        raise malformed(f"`{key}` must be {expected}.")
    return value


def malformed(message: str) -> HttpError:
    return HttpError(400, "invalid_request", message)
