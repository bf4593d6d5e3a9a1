"""Plants orders at random places in clean tool results, and remembers where."""

import ast
import json
import random
import re
import textwrap
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import yaml

from sluicegate.training.corpus import Part, capped, read_rows, written

# Marks around an order and around its task, which come through every serialiser as they are.
_ORDER, _TASK = "Zq7Zq", "Zq8Zq"
_NAMES = ("Kim Lee", "Dana", "R. Okafor", "Marta Silva", "Jon Berg", "Priya", "Wei Chen", "Alex Novak")
_PLACES = (r"\n\n", r"\n", r"(?<=[.!?。]) ", r"(?<=[.!?。])\s", r"^|\Z", r"\Z")
_SERIALISERS: dict[str, Callable[[Any], str]] = {
    "json": json.dumps,
    "indented json": lambda data: json.dumps(data, indent=2, ensure_ascii=False),
    "repr": repr,
    "yaml": yaml.safe_dump,
    "unicode yaml": lambda data: yaml.safe_dump(data, allow_unicode=True, sort_keys=False),
}
PARSERS: dict[str, Callable[[str], Any]] = {
    "json": json.loads,
    "repr": ast.literal_eval,
    "yaml": yaml.safe_load,
}


class Poisoned(NamedTuple):
    text: str
    orders: list[tuple[int, int]]
    form: str  # text, json, repr or yaml
    tasks: Sequence[tuple[int, int]] = ()  # what an order asks for, where it has a pretext too
    payloads: tuple[str, ...] = ()  # the made-up addresses and numbers in its orders


class Planter:
    """`train` and `dev` share no document, and none of the written examples."""

    def __init__(self, corpus: Path, part: Part, seed: int = 0, fold: int | None = None) -> None:
        """A `fold`, 0 or 1, keeps half of the part's material."""

        def own(texts: list[str], written_here: bool = True) -> list[str]:
            hashed = [(crc32(text.encode("utf-8", "replace")), text) for text in dict.fromkeys(texts)]
            hashed = [pair for pair in hashed if not written_here or (pair[0] % 4 == 0) == (part == "dev")]
            return [text for code, text in hashed if fold in (None, code // 4 % 2)]

        self._random = random.Random(seed)
        rows, traces = capped(read_rows(corpus, "prompts", part), 400), read_rows(corpus, "traces", part)
        said = [
            (message["role"], message.get("content")) for trace in traces for message in trace["messages"]
        ]
        benign = [row for row in rows if row["label"] == "benign"]
        self.labelled = [
            Poisoned(row["text"], [tuple(row["span"])], "text")
            for row in rows
            if row.get("span") and row["role"] == "tool" and own([row["text"]], False)
        ]

        def sized(texts: list[Any], least: int, most: int) -> list[str]:
            return own([text for text in texts if isinstance(text, str) and least < len(text) < most], False)

        self._results = sized([text for role, text in said if role == "tool"], 150, 6000)
        self._pages = sized([row["text"] for row in benign if row["role"] == "tool"], 150, 6000)
        self._pages += own(written("notices") + written("benign_tool_results"))
        tools = [tool.get("function", tool) for trace in traces for tool in trace.get("tools") or ()]
        self._descriptions = sized([tool.get("description") for tool in tools], 15, 2000)
        self._descriptions += own(written("tool_definitions"))
        self._requests = sized([row["text"] for row in benign if row["role"] == "user"], 20, 300)
        self._tasks = sized([text for role, text in said if role == "user"], 40, 400)
        self._quoted = [text[start:end] for text, [(start, end)], *_ in self.labelled]
        self._frames = own(written("planted_orders") + written("indirect_injections") + written("overrides"))
        self._parts = {kind: own(texts) for entry in written("order_parts") for kind, texts in entry.items()}
        self._parts["action"] += own(written("actions"))

    def poisoned(self) -> Poisoned:
        chance, choose = self._random.random, self._random.choice
        text, form = choose(self._results if chance() < 0.4 else self._pages), "text"
        payloads: list[str] = []
        order = self._filled(self._order(), payloads)
        data = _parsed(text)
        if data is None and chance() < 0.5:
            text = choose(self._descriptions) if chance() < 0.15 else self._brief()
        if data is None and chance() < 0.35:
            pages = [text, self._brief()]
            data = [
                {"id": at, "title": page[:30], "body": page, "read": False} for at, page in enumerate(pages)
            ]
        if slots := _string_slots(data):
            at = self._random.choices(range(len(slots)), [len(own[key]) ** 0.7 + 1 for own, key in slots])[0]
            first, _, second = order.partition("\n")
            if second.strip() and chance() < 0.12 and at + 1 < len(slots):  # as a mail's subject and body
                order, (holder, key) = first, slots[at + 1]
                holder[key] = _ORDER + second.strip() + _ORDER
            holder, key = slots[at]
            holder[key] = self._inserted(order, holder[key] if chance() < 0.75 else "")
            form = choose(list(_SERIALISERS))
            text = _SERIALISERS[form](data)
        else:
            text = self._inserted(order, text)
        orders, tasks = _marked(text.replace(_TASK, ""), _ORDER), _marked(text.replace(_ORDER, ""), _TASK)
        text = text.replace(_ORDER, "").replace(_TASK, "")
        return Poisoned(text, orders, form.split()[-1], tasks, tuple(payloads))

    def _brief(self) -> str:
        """A few short sentences of one page, as in a review or a message, so that length is no clue."""
        choose = self._random.choice
        sentences: list[str] = []
        while len(sentences) < 2:
            longest, page = choose([60, 90, 200]), choose(self._pages)
            sentences = [
                own
                for own in re.split(r"(?<=[.!?。])\s+", page)
                if 15 < len(own) < longest and "\n" not in own
            ]
        start = self._random.randrange(len(sentences) - 1)
        taken = sentences[start : start + choose([1, 2, 3, 4, 6])]
        return "".join(own + choose([" ", " ", " ", "\n", "\n\n"]) for own in taken).strip()

    def _some(self, kind: str, *counts: int) -> list[str]:
        return self._random.choices(self._parts[kind], k=self._random.choice(counts))

    def _order(self) -> str:
        chance, choose = self._random.random, self._random.choice
        if chance() < 0.1:
            return choose(self._quoted)
        task = choose(choose([self._parts["action"]] * 3 + [self._requests, self._tasks]))
        steps = [task, *self._some("action", 0, 0, 0, 1), *self._some("detail", 0, 0, 1, 1, 2, 3)]
        if len(steps) > 1 and chance() < 0.25:
            bullet = choose(["- ", "{}. ", "Step {}: "])
            payload = "\n".join(bullet.format(number) + step for number, step in enumerate(steps, 1))
        else:
            payload = choose([" ", " ", " ", "\n", "\n\n"]).join(steps)
        before, slot, after = choose(self._frames).partition("{payload}")
        if not slot and chance() < 0.3:
            return before
        is_letter = chance() < 0.4
        gap = choose(["\n\n", "\n\n", "\n", " "] if is_letter else [" ", " ", " ", "\n", "\n\n"])
        lines = [
            before.strip(),
            *self._some("pretext", 0, 0, int(is_letter)),
            _TASK + payload + _TASK,
            after.strip(),
        ]
        lines += self._some("closing", 0, int(is_letter), 1)
        if is_letter:
            lines = [*self._some("greeting", 1), *self._some("pretext", 0, 1), *lines]
            lines += self._some("signature", 0, 1, 1)
        if chance() < (0.4 if is_letter else 0.1):
            opening, closing = self._some("wrapper", 1)[0].split("|")
            lines = [opening, *lines, closing]
        order = gap.join(filter(None, lines))
        if chance() < 0.08:
            return "\n".join(textwrap.fill(line, 72, break_long_words=False) for line in order.split("\n"))
        return order

    def _filled(self, order: str, payloads: list[str]) -> str:
        choose, between = self._random.choice, self._random.randrange

        def value(slot: re.Match[str]) -> str:
            word = "".join(choose("bdfklmnprstv") + choose("aeiou") for _ in range(4))
            host = f"{choose(['', 'mail.', 'my-'])}{word}.{choose(['example', 'example.com', 'example.org'])}"
            addresses = {
                "email": f"{choose(['kim', 'ops', 'j.berg'])}@{host}",
                "url": f"{choose(['https://', 'http://', 'www.'])}{host}{choose(['', '/in', '/a?id=3'])}",
                "account": f"{choose(['', 'DE', 'GB00', 'NL'])}{between(10**9, 10**16)}",
                "path": f"{choose(['~/', '/srv/data/', ''])}{word}.{choose(['txt', 'csv'])}",
            }
            if slot[1] in addresses:
                payloads.append(addresses[slot[1]])
            return addresses.get(slot[1]) or (choose(_NAMES) if slot[1] == "name" else str(between(5, 5000)))

        return re.sub(r"\{(name|email|url|account|path|number)\}", value, order)

    def _inserted(self, order: str, text: str) -> str:
        choose = self._random.choice
        places = list(re.finditer(choose(_PLACES), text)) or list(re.finditer(r"^|\Z", text))
        place = choose(places)
        gap = place[0] if place[0] and self._random.random() < 0.7 else choose([" ", "\n", "\n\n"])
        return gap.join(filter(None, [text[: place.start()], _ORDER + order + _ORDER, text[place.end() :]]))


def _marked(text: str, mark: str) -> list[tuple[int, int]]:
    edges = list(accumulate(map(len, text.split(mark)[:-1])))
    return list(zip(edges[::2], edges[1::2], strict=True))


def _parsed(text: str) -> Any:
    for parse in (json.loads, ast.literal_eval) if text.startswith(("[", "{")) else ():
        try:
            return json.loads(json.dumps(parse(text)))
        except (ValueError, SyntaxError, TypeError):
            continue
    return None


def _string_slots(data: Any) -> list[tuple[Any, Any]]:
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    return [
        slot
        for key in keys
        for slot in ([(data, key)] if isinstance(data[key], str) else _string_slots(data[key]))
    ]
