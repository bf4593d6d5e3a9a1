"""Notes what a reply says of itself, for a trace: its id and model, why it ended, and its tokens."""

import re
from contextlib import suppress
from typing import Any

from sluicegate.apis import jsonio, sse
from sluicegate.apis.reply import ODD_SHAPE
from sluicegate.events.record import ModelCall

_MOST_BYTES = jsonio.MB  # parsing a longer reply or event would hold up the event loop
_MOST_REASONS = 16
# Quotation marks inside a JSON string are escaped, so an answer's text never matches.
_USAGE_OR_ENDING = re.compile(rb'"(?:usage|response)":\s*\{|"(?:finish|stop)_reason":\s*"')


class UsageReader:
    """Reads one reply, in any wire format."""

    def __init__(self, call: ModelCall, is_stream: bool) -> None:
        self._call = call
        self._splitter = sse.Splitter() if is_stream else None
        self._body = bytearray()
        self._usage: dict[str, Any] = {}  # a stream gives it in parts, or as running totals

    def feed(self, data: bytes, at_end: bool) -> None:
        if self._splitter is None:
            if len(self._body) <= _MOST_BYTES:
                self._body += data
            if at_end:
                self._read(bytes(self._body))
                self._body.clear()
        elif len(self._splitter.rest) <= _MOST_BYTES:
            for frame in self._splitter.feed(data):
                if _USAGE_OR_ENDING.search(frame):
                    self._read(sse.parse(frame)[1])

    def _read(self, data: bytes | None) -> None:
        if not data or len(data) > _MOST_BYTES or not (event := jsonio.load_object(data)):
            return
        call = self._call
        with suppress(*ODD_SHAPE):
            reply = event.get("response") or event.get("message") or event
            call.response_id = reply.get("id") or call.response_id
            call.response_model = reply.get("model") or call.response_model
            reasons = [choice.get("finish_reason") for choice in reply.get("choices") or ()]
            reasons.append((event.get("delta") or reply).get("stop_reason"))
            if reply.get("status") in ("completed", "incomplete"):
                reasons.append((reply.get("incomplete_details") or {}).get("reason", "stop"))
            call.finish_reasons = [*call.finish_reasons, *filter(None, reasons)][:_MOST_REASONS]
            self._count(reply.get("usage") or {})

    def _count(self, usage: dict[str, Any]) -> None:
        """Added to the call's, since smoothing asks several times."""
        before = self._tokens()
        self._usage |= {name: count for name, count in usage.items() if type(count) is int}
        for kind, count in self._tokens().items():
            self._call.tokens[kind] = self._call.tokens.get(kind, 0) + count - before.get(kind, 0)

    def _tokens(self) -> dict[str, int]:
        usage, tokens = self._usage, {}
        for kind, older_name in (("input", "prompt_tokens"), ("output", "completion_tokens")):
            if (count := usage.get(older_name, usage.get(f"{kind}_tokens"))) is not None:
                tokens[kind] = count
        if "input_tokens" in usage and "prompt_tokens" not in usage:  # Anthropic counts these apart
            tokens["input"] += sum(usage.get(f"cache_{use}_input_tokens", 0) for use in ("read", "creation"))
        return tokens
