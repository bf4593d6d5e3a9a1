"""OpenAI's legacy completions. They have no system prompt to plant a canary in."""

from sluicegate.apis.base import WireFormat
from sluicegate.apis.choices import any_choice_has
from sluicegate.apis.completions.reply import CompletionReader, CompletionWriter, compose
from sluicegate.apis.completions.request import read

API = WireFormat(
    "completions",
    "/completions",
    read,
    None,
    CompletionReader,
    CompletionWriter,
    compose,
    lambda reply: [reply],
    lambda reply: any_choice_has(reply, "text"),
    makes_ids=lambda request: False,
)
