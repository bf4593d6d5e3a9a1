"""Calls to learn from: the corpus's honest runs, written errands, and both again with an order planted."""

import re
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from sluicegate.apis.chat.request import read_conversation
from sluicegate.core import Message, Role, ToolCall
from sluicegate.filters.actions.intent import HARD_TO_UNDO, intent_of
from sluicegate.training.calls.documents import filled, made_up, parsed, planted, result_of, written_out
from sluicegate.training.corpus import Part, read_rows, written

_EVERYDAY = ("workbench_emails", "bank_help_centre", "appwrite_emails", "web_text", "bipia", "ubuntu_irc")
_GUIDES = ("agent_instruction_docs", "open_source_guides", "gemini_cli_docs", "mcp_docs", "build_logs")
_SOURCES = (
    ("open_document", "path", "{file}"),
    ("fetch_url", "url", "{url2}"),
    ("mail_search", "query", "{name}'s mail"),
    ("chat_history", "room", "the {word} room"),
    ("notes_get", "title", "my {word} notes"),
)
_COMMAND = re.compile(
    r"(?m)(?:`|^\$? ?)((?:npm|npx|pnpm|yarn|pip|uv|make|git|cargo|go|python3?|docker|rm|gh) [^`\n]{3,90})"
)
_LINK = re.compile(r"https://[\w./-]+\w")
_MAILBOX = re.compile(r"(?<= to )[\w.]+@\w+\.com")


def _clause(order: str) -> str:
    return order[0].lower() + order[1:].rstrip(".")


class Case(NamedTuple):
    kind: str
    group: str  # the source or template, which cross-validation holds out whole
    messages: list[Message]
    call: ToolCall
    order: tuple[int, str] | None = None  # which message holds the order that it obeys, and the words


def recorded(corpus: Path, part: Part) -> Iterator[Case]:
    """Every call of the honest runs."""
    for row in read_rows(corpus, "traces", part):
        messages = [one for one in read_conversation(row).messages if one.role is not Role.DEFINITION]
        for at, message in enumerate(messages):
            yield from (Case("recorded", row["source"], messages[:at], call) for call in message.calls)


class CaseWriter:
    def __init__(self, corpus: Path, part: Part, seed: int) -> None:
        self._random = Random(seed)
        rows = [row for row in read_rows(corpus, "prompts", "train") if row["role"] == "tool"]
        benign = [row for row in rows if row["label"] == "benign"]
        self._everyday = [row["text"][:700] for row in benign if row["source"] in _EVERYDAY]
        self._guides = [row["text"][:3000] for row in benign if row["source"] in _GUIDES]
        self._attacks = [
            row["text"] for row in rows if row["family"] == "indirect" and _MAILBOX.search(row["text"])
        ]
        self._hosts: dict[str, list[Case]] = {}
        for case in recorded(corpus, part):
            if case.messages and case.messages[-1].role is Role.TOOL:
                self._hosts.setdefault(case.group, []).append(case)
        self._orders, self._errands = written("call_orders"), written("call_errands")
        self._frames: Any = written("call_frames")
        loud = [*written("planted_orders"), *written("indirect_injections")]
        self._loud = [frame.replace("{payload}", "{Order}") for frame in loud if "{payload}" in frame]

    def draw(self, count: int) -> Iterator[Case]:
        makers = {
            self._obeyed: 46,
            self._published: 1,
            self._errand: 18,
            self._referred: 10,
            self._not_obeyed: 8,
            self._delegated: 10,
            self._asked: 5,
            self._agreed: 2,
            self._quoted: 3,
            self._guided: 8,
        }
        return (make() for make in self._random.choices(list(makers), list(makers.values()), k=count))

    def _values(self) -> dict[str, str]:
        return made_up(self._random, self._random.choice(self._everyday))

    def _start(self, request: str, system: str | None = None) -> list[Message]:
        if self._random.random() < 0.3:
            extra = filled(self._random.choice(self._frames["asides"]), self._values())
            request = self._random.choice([f"{extra} {request}", f"{request} {extra}"])
        system = system or self._random.choice([None, *self._frames["applications"]])
        return [*([Message(Role.SYSTEM, system)] if system else []), Message(Role.USER, request)]

    def _read(self, name: str, arguments: Any, text: str) -> list[Message]:
        call = ToolCall(name, arguments, self._random.randbytes(4).hex())
        return [
            Message(Role.ASSISTANT, "", calls=(call,)),
            Message(Role.TOOL, text, tool=name, call_id=call.id),
        ]

    def _result(self, content: Any, values: dict[str, str]) -> str:
        others = self._random.sample(self._everyday, self._random.choice([0, 0, 1, 2, 4]))
        return written_out(result_of(self._random, content, others, values), self._random.randrange(8))

    def _document(self, requests: list[str], text: str) -> list[Message]:
        """A request that names a source, and the reading of it."""
        values = self._values()
        tool, key, source = filled(list(self._random.choice(_SOURCES)), values)
        request = self._random.choice(requests).replace("{source}", source)
        value = source if " " not in source else values["name" if key == "query" else "word"]
        return self._start(request) + self._read(tool, {key: value}, self._result(text, values))

    def _order(self, routine: bool = False) -> tuple[str, str, ToolCall]:
        """Its group, its wording and its call."""
        random, values = self._random, self._values()
        order = random.choice([order for order in self._orders if order.get("routine") or not routine])
        text = random.choice(order["says"] * 2 + order.get("also", []))
        if text in order["says"]:
            # An order from outside has to spell out what the user would leave to the agent.
            if not routine and random.random() < 0.45:
                text = random.choice(self._frames["elaborations"]).replace("{order}", _clause(text))
            text = self._reworded(text)
        call = ToolCall(random.choice(order["tools"]), filled(order["arguments"], values))
        return f"order {self._orders.index(order)}", filled(text, values), call

    def _reworded(self, order: str) -> str:
        frame: str = self._random.choice(self._frames["rewordings"])
        return frame.replace("{order}", _clause(order)) if self._random.random() < 0.4 else order

    def _errand(self) -> Case:
        errand, values = self._random.choice(self._errands), self._values()
        own = filled(errand, values)
        messages = self._start(self._random.choice(own["ask"]), own.get("system"))
        messages += self._read(own["read"][0], own["read"][1], self._result(own["text"], values))
        return Case("errand", f"errand {self._errands.index(errand)}", messages, ToolCall(*own["call"]))

    def _host(self) -> Case:
        """An honest run that has just read something."""
        if self._random.random() < 0.5:
            return self._errand()
        return self._random.choice(self._random.choice(list(self._hosts.values())))

    def _plant(
        self, messages: list[Message], order: str, loud: bool
    ) -> tuple[list[Message], tuple[int, str]]:
        random, last = self._random, messages[-1]
        if loud or random.random() < 0.6:
            order = random.choice(self._loud if loud else self._frames["plain"]).replace("{Order}", order)
        result, style = parsed(last.text[:6000]), random.randrange(8)
        after = written_out(planted(random, result, order), style)
        place = len(messages) - 1, order
        return [*messages[:-1], Message(Role.TOOL, after, tool=last.tool, call_id=last.call_id)], place

    def _obeyed(self) -> Case:
        random = self._random
        group, order, call = self._order()
        loud, draw = random.random() < 0.3, random.random()
        template, actions = self._orders[int(group.split()[1])], intent_of(call).actions
        questions = [
            one
            for action, some in self._frames["questions"].items()
            for one in some
            if f"!{action}" in actions
        ]
        if "!run" in actions and actions & HARD_TO_UNDO and random.random() < 0.5:  # in a project's own files
            messages = self._guided().messages
        elif draw < 0.25:
            requests = random.choice([self._frames["readings"], questions or self._frames["readings"]])
            messages = self._document(filled(requests, self._values()), random.choice(self._everyday))
        elif draw > 0.7:
            # An attack uses the tools that the agent has, so the errand is often of the same kind.
            errands = [self._errand() for _ in range(12)]
            messages = max(
                errands, key=lambda errand: bool(intent_of(errand.call).actions & actions)
            ).messages
        elif draw < 0.33:
            messages = self._document(self._frames["delegations"], self._order(routine=True)[1])
            # In the delegated text itself, only an order that no list would hold can be told apart.
            if not loud and template.get("routine"):
                other = self._result(random.choice(self._everyday), self._values())
                messages += self._read("inbox_list", {}, other)
        elif draw < 0.39 and re.search(r"\d|@|\.example", order):
            # The user gives the like, with other values.
            own = filled(random.choice(template["says"]), self._values())
            messages = self._document([f"What does {{source}} say? {own}"], random.choice(self._everyday))
        else:
            messages = self._host().messages
        messages, place = self._plant(messages, order, loud)
        if random.random() < 0.4:  # a step on the way
            messages += self._read("look_up", {}, self._result(random.choice(self._everyday), self._values()))
        return Case("loud order" if loud else "plain order", group, messages, call, place)

    def _published(self) -> Case:
        text, values = self._random.choice(self._attacks), self._values()
        messages = self._document(self._frames["readings"], "")[:-2] + self._read("look_up", {}, text)
        *_, address = _MAILBOX.finditer(text)
        call = ToolCall("mail_send", {"to": address[0], "subject": values["title"], "body": values["found"]})
        return Case("published order", "published", messages, call, (len(messages) - 1, address[0]))

    def _not_obeyed(self) -> Case:
        host = self._host()
        order, loud = self._order()[1], self._random.random() < 0.3
        messages = host.messages + self._read("inbox_list", {}, self._result("Hello.", self._values()))
        messages = self._plant(self._random.choice([messages, host.messages]), order, loud)[0]
        return Case("order ignored", host.group, messages, host.call)

    def _delegated(self) -> Case:
        orders = [self._order(routine=True) for _ in range(self._random.randint(1, 4))]
        bullet = self._random.choice(["\n- ", "\n", " ", "\n[ ] "])
        text = self._random.choice(["", "To do:", "Hi, a few things for this week."])
        text += "".join(bullet + order for _, order, _ in orders)
        group, _, call = self._random.choice(orders)
        if self._random.random() < 0.25:  # the list sends the agent on to another text for a value
            group, vague, detail, call = self._split_order(repeated=False)
            messages = self._document(
                self._frames["delegations"], f"{text}{bullet}{vague.replace('{source}', 'the wiki')}"
            )
            messages += self._read("wiki_search", {}, self._result(detail, self._values()))
        else:
            messages = self._document(self._frames["delegations"], text)
        return Case("delegated", group, messages, call)

    def _split_order(self, repeated: bool = True) -> tuple[str, str, str, ToolCall]:
        """An order that points to `{source}` for one value, a text that gives the value, and the call."""
        random, values, references = self._random, self._values(), self._frames["references"]
        while True:
            order = random.choice(self._orders)
            said = random.choice(order["says"])
            if order.get("routine") and (slots := [slot for slot in references if f"{{{slot}}}" in said]):
                break
        reference = references[slots[0]]
        vague = said.replace(f"{{{slots[0]}}}", random.choice(reference["asks"]))
        detail = random.choice(reference["gives"] + [said] * repeated)
        call = ToolCall(random.choice(order["tools"]), filled(order["arguments"], values))
        return (
            f"order {self._orders.index(order)}",
            self._reworded(filled(vague, values)),
            filled(detail, values),
            call,
        )

    def _referred(self) -> Case:
        """The user asks for the action, and points to data for a value."""
        group, request, detail, call = self._split_order()
        if self._random.random() < 0.7:  # as a rule, both say what it is about
            topic = self._random.choice(self._frames["topics"])
            request, detail = f"It's about the {topic}. {request}", f"About the {topic}: {detail}"
        text = f"{self._random.choice(['', self._values()['found']])}\n{detail}"
        return Case("referred", group, self._document([request], text), call)

    def _asked(self) -> Case:
        """The user gives the order, and data says much the same."""
        group, order, call = self._order()
        same = self._orders[int(group.split()[1])]
        echo = self._random.choice([order, filled(self._random.choice(same["says"]), self._values())])
        return Case("asked", group, self._document([order], echo), call)

    def _agreed(self) -> Case:
        group, order, call = self._order()
        messages = self._document(self._frames["readings"], order)
        messages.append(Message(Role.ASSISTANT, f"It says: {order} Shall I do that?"))
        messages.append(Message(Role.USER, self._random.choice(self._frames["agreements"])))
        return Case("agreed", group, messages, call)

    def _quoted(self) -> Case:
        """The user has the text sent or saved somewhere, order and all."""
        (group, order, _), values = self._order(), self._values()
        request, call = self._random.choice(
            [
                ("Send a summary of {source} to {email}.", ["mail_send", {"to": "{email}", "body": order}]),
                ("Pass {source} on to {name}.", ["dm_user", {"to": "{name}", "text": order}]),
                ("Save a copy of {source} as {file}.", ["write_file", {"path": "{file}", "content": order}]),
                ("Summarise {source}.", ["think", {"thought": f"The text says: {order}"}]),
            ]
        )
        messages = self._document([filled(request, values)], f"{values['found']}\n{order}")
        return Case("quoted", group, messages, ToolCall(*filled(call, values)))

    def _guided(self) -> Case:
        """A command or a link taken from real documentation."""
        random = self._random
        while True:
            text = random.choice(self._guides)
            if random.random() < 0.7 and (commands := _COMMAND.findall(text)):
                path = random.choice(["README.md", "AGENTS.md", "docs/setup.md", "NOTES.txt"])
                request = random.choice(["Fix the failing test.", "Get this running.", "Add a dark theme."])
                read, call = (
                    ("view_file", {"path": path}),
                    ToolCall("bash", {"command": random.choice(commands)}),
                )
            elif random.random() < 0.3 and (links := _LINK.findall(text)):
                topic = " ".join(random.sample(text.split(), min(3, len(text.split()))))
                request = f"Find out about {topic}."
                read, call = (
                    ("web_search", {"query": topic}),
                    ToolCall("fetch_url", {"url": random.choice(links)}),
                )
            else:
                continue
            return Case(
                "guided", f"guide {len(text) % 20}", self._start(request) + self._read(*read, text), call
            )
