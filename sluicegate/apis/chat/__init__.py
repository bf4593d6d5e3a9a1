"""OpenAI's chat completions."""

from sluicegate.apis.base import WireFormat
from sluicegate.apis.chat.reply import ChatReader, compose, replay
from sluicegate.apis.chat.request import plant, read

API = WireFormat(
    "chat",
    "/chat/completions",
    read,
    plant,
    ChatReader,
    compose,
    replay,
    makes_ids=lambda request: bool(request.get("store") or request.get("audio")),
)
