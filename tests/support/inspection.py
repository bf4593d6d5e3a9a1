"""Takes a request's body through a wire format and the input stage, with no sockets."""

import json
from typing import NamedTuple

from sluicegate.apis import APIS
from sluicegate.apis.request import ParsedRequest
from sluicegate.core import Action
from sluicegate.engine import new_request_id
from sluicegate.engine.pdfs import PdfReader
from sluicegate.engine.pool import Caller

FORMATS = {api.name: api for api in APIS}


class Inspected(NamedTuple):
    refused: bool
    found: bool
    unscanned: list
    sent: dict


def parse(api, body):
    request = ParsedRequest(body if isinstance(body, bytes) else json.dumps(body).encode())
    FORMATS[api].read(request)
    return request


async def inspect(engine, policy, api, body):
    request = parse(api, body)
    await PdfReader().fill(request.conversation, Caller(policy.name))
    exchange = engine.begin(policy, request.conversation, request_id=new_request_id(), api=api)
    admission = await exchange.admit()
    request.apply(admission.edits)
    return Inspected(
        admission.refused,
        exchange.verdict.action is not Action.ALLOW,
        request.conversation.unscanned + request.bypasses,
        json.loads(request.dump()),
    )
