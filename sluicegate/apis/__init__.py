"""The wire formats: each one's routes, key headers, framing and fields, with no I/O and no detection.

To add an API, write a package that defines a `WireFormat`, and list it here.
"""

from collections.abc import Container

from sluicegate.apis import chat, completions, messages, responses
from sluicegate.apis.base import WireFormat

APIS = (chat.API, completions.API, responses.API, messages.API)

# They belong to no one format, and generate nothing.
SHARED_ROUTES = ("GET /models", "GET /models/{path}", "POST /embeddings", "POST /moderations")
# `Authorization` counts last, since SDKs fill it with a stand-in when the key is in another header.
KEY_HEADERS = sorted(sorted({name for api in APIS for name in api.key_headers}), key="authorization".__eq__)
ACCOUNT_HEADERS = frozenset(name for api in APIS for name in api.account_headers)


def api_of_client(headers: Container[str]) -> WireFormat:
    for api in APIS:
        if api.client_header and api.client_header in headers:
            return api
    return chat.API
