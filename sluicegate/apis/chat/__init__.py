"""OpenAI's chat completions."""

from sluicegate.apis.base import WireFormat
from sluicegate.apis.chat.reply import ChatReader
from sluicegate.apis.chat.request import plant, read
from sluicegate.apis.chat.writer import ChatWriter, compose, replay

API = WireFormat(
    "chat",
    "/chat/completions",
    read,
    plant,
    ChatReader,
    ChatWriter,
    compose,
    replay,
    makes_ids=lambda request: bool(request.get("store") or request.get("audio")),
)
