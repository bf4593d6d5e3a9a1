"""What the Responses API keeps: responses, their input items, and conversations."""

from typing import Any
from urllib.parse import quote

from sluicegate.apis import jsonio
from sluicegate.apis.base import Storage
from sluicegate.apis.jsonio import Json
from sluicegate.apis.request import ParsedRequest
from sluicegate.apis.responses.request import read
from sluicegate.core import Role

_GIVEN_ROLES = ("system", "developer", "user")
_GIVEN_TYPES = ("additional_tools", "configuration_update", "mcp_approval_response")
_CALLS_WITH_TEXT_RESULTS = ("function_call", "custom_tool_call")
_CALL_KEYS = ("name", "arguments", "input", "action", "actions", "operation")


class ResponseStorage(Storage):
    resume_parameter = "starting_after"

    def answer_path(self, answer_id: str) -> str:
        return f"/responses/{answer_id}"

    def input_path(self, answer_id: str) -> str:
        return f"/responses/{answer_id}/input_items"

    def cancel_path(self, answer_id: str) -> str:
        return f"/responses/{answer_id}/cancel"

    def keeps(self, request: Json) -> bool:
        return request.get("store") is not False or bool(request.get("conversation"))

    def history_of(self, request: Json) -> tuple[str, str] | None:
        if isinstance(previous := request.get("previous_response_id"), str):
            return previous, self.answer_path(quote(previous, safe=""))
        if (joined := self.conversation_of(request)) is not None:
            return joined, _items_path(joined)
        return None

    def conversation_of(self, request: Json) -> str | None:
        joined = request.get("conversation")
        joined = joined.get("id") if isinstance(joined, dict) else joined
        return joined if isinstance(joined, str) else None

    def handles_used(self, request: Json) -> list[str]:
        history = self.history_of(request)
        return [*_summaries(request.get("input")), *(history[:1] if history else ())]

    def handles_made(self, payload: Json, is_kept: bool) -> list[str]:
        stored = _stored_in(payload)
        ids = [stored["id"]] if is_kept and isinstance(stored.get("id"), str) else []
        return [*ids, *_summaries(stored.get("output") or [payload.get("item")])]

    def lasting_prompts(self, request: ParsedRequest) -> list[str]:
        messages = enumerate(request.conversation.messages)
        system = [
            (index, own.text) for index, own in messages if own.role is Role.SYSTEM and not own.standalone
        ]
        return [text for index, text in system if request.place_of(index) != "instructions"]

    def given_paths(self, payload: Json, conversation: str | None) -> list[str]:
        stored = _stored_in(payload)
        if isinstance(own := stored.get("id"), str):
            if stored.get("object") == "conversation" or (conversation and stored.get("store") is False):
                return [_items_path(conversation or own)]
            return [self.input_path(quote(own, safe=""))]
        added = self.items_in(stored) if conversation and "data" in stored else []
        ids = [item.get("id") for item in added if item.get("role") in ("system", "developer")]
        return [f"{_items_path(conversation or '')}/{quote(str(own), safe='')}" for own in ids]

    def page_query(self, *, oldest: bool) -> str:
        return f"limit=100&order={'asc' if oldest else 'desc'}"

    def has_more(self, page: Json) -> bool:
        return page.get("has_more") is True

    def answer_open_calls(self, request: Json, history: Json, result: str) -> bool:
        given = request.get("input") or []
        given = [{"role": "user", "content": given}] if isinstance(given, str) else given
        items = [*self.items_in(history), *given]
        answered = [item.get("call_id") for item in items if str(item.get("type")).endswith("_output")]
        results = [
            {"type": f"{item['type']}_output", "call_id": item.get("call_id"), "output": result}
            for item in self.items_in(history)
            if item.get("type") in _CALLS_WITH_TEXT_RESULTS and item.get("call_id") not in answered
        ]
        if results:
            request["input"] = results + given
        return bool(results)

    def runs_unattended(self, request: Json) -> bool:
        return bool(request.get("background"))

    def read_items(self, request: ParsedRequest) -> None:
        # A conversation's `items` are a response's `input` by another name.
        body = request.body
        if renamed := isinstance(body.get("items"), list) and "input" not in body:
            body["input"] = body.pop("items")
        read(request)
        if renamed:
            body["items"] = body.pop("input")

    def request_of(self, answer: Json, items: list[Json]) -> Json:
        request = {key: answer.get(key) for key in ("model", "user", "safety_identifier")}
        instructions = answer.get("instructions")
        return request | {
            "instructions": instructions if isinstance(instructions, str) else None,
            "input": items,
        }

    def items_in(self, page: Json) -> list[Json]:
        listed = [page] if "type" in page else page.get("data") or page.get("output")
        return [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []

    def is_generated(self, item: Json) -> bool:
        kind = str(item.get("type"))
        return not (item.get("role") in _GIVEN_ROLES or kind in _GIVEN_TYPES or kind.endswith("_output"))

    def answer_of(self, items: list[Json]) -> Json:
        # A call was judged against its whole conversation when it was made, so now only its text is.
        return {"output": [_message(item, _call_text(item)) if "call_id" in item else item for item in items]}

    def stand_in(self, item: Json, judged: Json, notice: str) -> Json:
        kept = self.items_in(judged)[:1]
        if kept and "call_id" not in item and kept[0].get("id") == item.get("id"):
            return kept[0]  # with what was released of its text
        return _message(item, notice) | {"status": "incomplete"}


def _items_path(conversation: str) -> str:
    return f"/conversations/{quote(conversation, safe='')}/items"


def _stored_in(payload: Json) -> Json:
    return payload["response"] if isinstance(payload.get("response"), dict) else payload


def _summaries(items: Any) -> list[str]:
    listed = [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
    sealed = (item.get("encrypted_content") for item in listed if item.get("type") == "compaction")
    return [own for own in sealed if own and isinstance(own, str)]


def _call_text(item: Json) -> str:
    return "\n".join(jsonio.strings([item.get(key) for key in _CALL_KEYS]))


def _message(item: Json, text: str) -> Json:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"id": item.get("id"), "type": "message", "role": "assistant", "content": content}
