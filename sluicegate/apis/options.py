"""What the top-level fields of a request are, on any API."""

from itertools import islice
from typing import Any

from sluicegate.apis import jsonio
from sluicegate.apis.jsonio import Json
from sluicegate.apis.keys import has_words, is_identifier, words

_ECHOES = "returns the prompt in a form that is not checked"
_BYPASSES = {
    "chat_template": "replaces the prompt's template",
    "prompt_embeds": "is a prompt that cannot be read",
    "prompt_token_ids": "is a prompt that cannot be read",
    "echo": _ECHOES,
    "prompt_logprobs": _ECHOES,
    "return_token_ids": _ECHOES,
    "return_prompt_text": _ECHOES,
    "_debug_render_only": _ECHOES,
    "echo_upstream_body": _ECHOES,
}
_OPTION_GROUPS = ("chat_template_kwargs", "debug")
_SETTING_CHARACTERS, _SETTING_STRINGS = 64, 3

HOSTED_TOOLS = "tools that the upstream runs"
STORED_HISTORY = "history that the upstream keeps"
# Options that have the upstream add text which never passes the proxy.
UNSEEN = {
    "data_sources": "documents that the upstream retrieves",
    "mcp_servers": HOSTED_TOOLS,
    "container": HOSTED_TOOLS,
    "previous_response_id": STORED_HISTORY,
    "conversation": STORED_HISTORY,
    "thread": STORED_HISTORY,
}
# Options that put no text before the model.
SETTINGS = frozenset(UNSEEN) | words(
    "model stream stream_options stop stop_sequences user safety_identifier metadata client_metadata "
    "prompt_cache_key prompt_cache_options prompt_cache_retention temperature top_p n max_tokens "
    "max_completion_tokens max_output_tokens logit_bias seed store include reasoning reasoning_effort "
    "thinking service_tier parallel_tool_calls audio modalities moderation fallbacks provider "
    "cache_control diagnostics billing_policy background_options access_programs storage_routing"
)
TOOL_LISTS = words("tools functions")
SCHEMAS = words(
    "tool_choice function_call response_format text output_config output_format structured_outputs "
    "guided_json guided_grammar guided_regex guided_choice grammar json_schema"
)
# Options in which the application tells the model how to summarise the history.
INSTRUCTIONS = words("context_management compaction")
KNOWN = (SETTINGS | TOOL_LISTS | SCHEMAS | INSTRUCTIONS | {*_BYPASSES, *_OPTION_GROUPS}) | words(
    "messages input instructions system prompt suffix background documents"
)


def bypasses(body: Json) -> list[str]:
    """The options that would get round the checks, and how."""
    groups = [body, *(body[key] for key in _OPTION_GROUPS if isinstance(body.get(key), dict))]
    return [
        f"`{key}` {_BYPASSES[key]}"
        for group in groups
        for key in sorted(group.keys() & _BYPASSES)
        if group[key] is not None and group[key] is not False
    ]


def is_short(value: Any) -> bool:
    texts = list(islice(jsonio.strings(value), _SETTING_CHARACTERS))
    fits = sum(len(text) + 1 for text in texts) < _SETTING_CHARACTERS
    return fits and all(is_identifier(text) and not has_words(text) for text in texts)


def is_plain(key: str, value: Any) -> bool:
    """Whether an option has too few words, with its key, to hold an attack."""
    is_plain_key = key in KNOWN or not has_words(key)
    return is_plain_key and is_short(value) and len(list(jsonio.strings(value))) <= _SETTING_STRINGS
