"""The tables of a Responses reply that its reader and its writer share."""

from typing import NamedTuple

from sluicegate.apis.jsonio import Json
from sluicegate.apis.keys import words
from sluicegate.core import Field


class PartKind(NamedTuple):
    """A kind of content part whose text streams."""

    field: Field
    stem: str  # of its events: response.<stem>.delta and .done
    key: str  # that holds the text
    listed_in: str  # the item's list that holds such parts
    wrapper: str  # the stem of the events that add it and finish it


PARTS = {
    "output_text": PartKind(Field.CONTENT, "output_text", "text", "content", "content_part"),
    "refusal": PartKind(Field.REFUSAL, "refusal", "refusal", "content", "content_part"),
    "reasoning_text": PartKind(Field.REASONING, "reasoning_text", "text", "content", "content_part"),
    "summary_text": PartKind(
        Field.REASONING, "reasoning_summary_text", "text", "summary", "reasoning_summary_part"
    ),
}
TERMINAL = ("response.completed", "response.incomplete", "response.failed")
# The request, as a response returns it.
ECHO = words("instructions tools tool_choice text prompt metadata user safety_identifier prompt_cache_key")
# The other fields of a response that hold no prose.
SETTINGS = words(
    "id object created_at status model usage reasoning truncation service_tier previous_response_id "
    "conversation billing prompt_cache_retention prompt_cache_options incomplete_details parallel_tool_calls "
    "temperature top_p background store max_output_tokens content_filters"
)


def position_of(event: Json) -> int:
    position = event.get("content_index") or event.get("summary_index") or event.get("command_index")
    return position if isinstance(position, int) else 0
