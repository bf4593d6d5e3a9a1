"""OpenAI's chat completions."""

from sluicegate.apis.base import WireFormat
from sluicegate.apis.chat.reply import ChatReader
from sluicegate.apis.chat.request import plant, read
from sluicegate.apis.chat.writer import ChatWriter, compose, replay
from sluicegate.apis.choices import any_choice_has

API = WireFormat(
    "chat",
    "/chat/completions",
    read,
    plant,
    ChatReader,
    ChatWriter,
    compose,
    replay,
    lambda reply: any_choice_has(reply, "message"),
    makes_ids=lambda request: bool(request.get("store") or request.get("audio")),
)
