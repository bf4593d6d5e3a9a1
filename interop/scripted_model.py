"""A model that gives prepared answers to coding agents, with calls to each one's own shell tool."""

import asyncio
import json
from dataclasses import dataclass, field
from uuid import uuid4

from aiohttp import web
from support.wire_formats import deltas, frame


@dataclass
class ScriptedAnswer:
    text: str
    commands: list = field(default_factory=list)  # a tool call for each
    seconds: float = 0  # that each call takes to write
    silent: bool = False  # nothing is sent during those seconds
    stop_reason: str | None = None  # on Messages, in place of the ordinary one
    code_mode: bool = True  # on Responses, calls are JavaScript, as Codex's default model writes them
    input_tokens: int = 3  # as reported; an agent compacts its history when they near its limit


class ScriptedModel:
    """Gives `answers` in order, and then only text, so that no agent goes on for ever."""

    def __init__(self):
        self.answers = []
        self.prompts = []
        self.app = web.Application(client_max_size=1 << 26)
        self.app.router.add_post("/v1/{api:messages|responses}", self._generate)

    async def _generate(self, request):
        answer = self.answers.pop(0) if self.answers else ScriptedAnswer("The script has ended.")
        self.prompts.append(await request.text())
        body = await request.json()
        steps = _message if request.match_info["api"] == "messages" else _response
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for step in steps(answer, body):
            if isinstance(step, dict):
                await response.write(frame(step, named=True).encode())
            else:
                await asyncio.sleep(step)
        return response


def _new_id(prefix):
    return f"{prefix}_{uuid4().hex}"


def _paced(events, answer):
    """The events, with the seconds to wait between them."""
    if answer.silent:
        return [answer.seconds, *events]
    return [step for event in events for step in (answer.seconds / len(events), event)]


def _message(answer, body):
    model, usage = body["model"], {"input_tokens": answer.input_tokens, "output_tokens": 0}
    shell = "bash" if any(tool["name"] == "bash" for tool in body.get("tools", ())) else "Bash"
    head = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": head | {"usage": usage}}
    yield from _block(0, {"type": "text", "text": ""}, "text_delta", "text", answer.text)
    for index, command in enumerate(answer.commands, 1):
        call = {"type": "tool_use", "id": _new_id("toolu"), "name": shell, "input": {}}
        arguments = json.dumps({"command": command})
        yield from _paced(_block(index, call, "input_json_delta", "partial_json", arguments), answer)
    ending = {"stop_reason": answer.stop_reason or ("tool_use" if answer.commands else "end_turn")}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 5}}
    yield {"type": "message_stop"}


def _block(index, opening, kind, key, text):
    changes = ({"type": kind, key: delta} for delta in deltas(text))
    return [
        {"type": "content_block_start", "index": index, "content_block": opening},
        *({"type": "content_block_delta", "index": index, "delta": change} for change in changes),
        {"type": "content_block_stop", "index": index},
    ]


def _response(answer, body):
    head = {"id": _new_id("resp"), "object": "response", "created_at": 1, "model": body["model"]}
    yield {"type": "response.created", "response": head | {"status": "in_progress", "output": []}}
    items = [_text_item(answer.text), *(_call_item(command, answer.code_mode) for command in answer.commands)]
    for index, (item, empty, inner) in enumerate(items):
        place = {"output_index": index, "item_id": item["id"]}
        events = [
            {"type": "response.output_item.added", "output_index": index, "item": item | empty},
            *({"type": f"response.{kind}", **place, **fields} for kind, fields in inner),
            {"type": "response.output_item.done", "output_index": index, "item": item},
        ]
        yield from _paced(events, answer) if index else events
    output = [item for item, _, _ in items]
    usage = {"input_tokens": answer.input_tokens, "output_tokens": 5, "total_tokens": answer.input_tokens + 5}
    ending = {"status": "completed", "output": output, "usage": usage}
    yield {"type": "response.completed", "response": head | ending}


def _text_item(text):
    part, place = {"type": "output_text", "text": text, "annotations": []}, {"content_index": 0}
    item = {"id": _new_id("msg"), "type": "message", "role": "assistant", "content": [part]}
    events = [
        ("content_part.added", place | {"part": part | {"text": ""}}),
        *(("output_text.delta", place | {"delta": delta}) for delta in deltas(text)),
        ("output_text.done", place | {"text": text}),
        ("content_part.done", place | {"part": part}),
    ]
    return item, {"content": []}, events


def _call_item(command, code_mode):
    arguments = json.dumps({"cmd": command})
    if code_mode:
        kind, name, key, text = (
            "custom_tool_call",
            "exec",
            "input",
            f"text((await tools.exec_command({arguments})).output)",
        )
    else:
        kind, name, key, text = "function_call", "exec_command", "arguments", arguments
    call = {"id": _new_id("item"), "type": kind, "call_id": _new_id("call"), "name": name, key: text}
    events = [(f"{kind}_{key}.delta", {"delta": delta}) for delta in deltas(text)]
    return call, {key: ""}, [*events, (f"{kind}_{key}.done", {key: text})]
