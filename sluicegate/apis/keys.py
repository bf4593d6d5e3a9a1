"""How to tell text from the ids, labels and blobs around it, in requests and replies alike."""

import re
from functools import lru_cache

import re2

is_identifier = re.compile(r"[\w.:/@+=-]{1,64}", re.ASCII).fullmatch


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


LABELS = words(
    "type role id call_id tool_call_id tool_use_id item_id approval_request_id container_id status phase "
    "detail format media_type ttl execution created_by"
)
SIGNATURES = words("signature thought_signature fingerprint encrypted_index")


def is_sealed(block: dict[str, object]) -> bool:
    """Whether it is of a type that providers sign, and accept back only as they sent it."""
    kind = block.get("type")
    return isinstance(kind, str) and any(
        word in kind for word in ("thinking", "reasoning", "web_search_result")
    )


def is_blob(value: str) -> bool:
    """Whether a value could be base64 or a URL. Prose under a blob's key is still scanned."""
    return value.isascii() and not (" " in value or "\n" in value or "\t" in value or "\r" in value)


_WORD = "(?:[A-Za-z0-9][a-z0-9]{0,14}|[A-Z0-9]{2,15})"
_GAP = "[^A-Za-z0-9]"
_WORDS = re2.compile(
    "|".join(
        [
            f"(?:^|{_GAP})(?:{_WORD}{_GAP}{{1,3}}){{2,}}{_WORD}(?:{_GAP}|$)",  # three_or_more_words
            "[a-z]{20,}|[A-Z]{20,}",  # wordswithnothingbetweenthem
            "(?:[AI]?[A-Z][a-z]{2,}){3,}",  # CamelCasedWords
            r"(?:[C-Za-f][A-HQ-Xg-nw-z0-3][ABEFIJMNQRUVYZcdghklopstwx014589][\w+/-]){8,}",  # base64 of ASCII
            "(?:[2-7][0-9a-f]){16,}",  # hex of ASCII
        ]
    ).encode()
)
_SHORTEST = 16  # characters of an attack in ASCII
_SHORTEST_UNICODE = 5
_UUID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_SHORTEST_IN_SIGNATURE = 24  # since shorter runs of letters turn up there by chance
_LONGEST_ID, _LONGEST_SIGNATURE = 256, 8192
# Common names of the protocols that look like sentences. One that is missing here is merely scanned.
_PROTOCOL_NAMES = words(
    "function_call_output custom_tool_call custom_tool_call_output web_search_result web_search_tool_result "
    "web_search_result_location web_fetch_result web_fetch_tool_result clear_thinking_20251015 "
    "clear_tool_uses_20250919 clear_tool_inputs reasoning.encrypted_content "
    "x-codex-installation-id x-codex-window-id x-codex-turn-metadata"
)


def has_words(value: str) -> bool:
    """Whether an id, an enum or a setting could hold a sentence, and so has to be scanned."""
    if not value.isascii():
        return len(value) >= _SHORTEST_UNICODE
    if len(value) <= _LONGEST_ID:
        return len(value) >= _SHORTEST and _search_id(value, _SHORTEST)
    return (_search_signature if len(value) <= _LONGEST_SIGNATURE else _search)(value, _SHORTEST_IN_SIGNATURE)


def _search(value: str, shortest: int) -> bool:
    if value in _PROTOCOL_NAMES:
        return False
    if len(value.split(maxsplit=2)) > 2:
        return True
    data = _UUID.sub(b"", value.encode()) if "-" in value else value.encode()
    return any(match.end() - match.start() >= shortest for match in _WORDS.finditer(data))


# Agents resend every id and signature on every turn.
_search_id = lru_cache(maxsize=16_384)(_search)
_search_signature = lru_cache(maxsize=2048)(_search)
