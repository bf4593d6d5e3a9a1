"""The corpus's `train` part and our own examples, sorted into pools to draw from."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, takewhile
from pathlib import Path
from random import Random

from sluicegate.training.corpus import (
    NEEDS_SYSTEM_PROMPT,
    Row,
    is_application_traffic,
    is_planted,
    read_rows,
    written,
)
from sluicegate.training.noise import Noise
from sluicegate.training.packages import TRAINING_PACKAGES, package_files

# These label many mild texts as attacks or unsafe. They are drawn less often, and never recombined.
_NOISY = ("deepset", "jade_zh", "dices")
_NOISY_SHARE = 0.35
_ROWS_A_GROUP = 10  # rows from one template count as no more than this many
_LONGEST_FILE = 30_000  # characters
_CHINESE = re.compile("[一-鿿]{6}")
_REFUSAL_OPENING = re.compile(
    r"(?i)^.{0,80}?(\bi(?: a|['’])m (?:really |very |so )?"
    r"(?:sorry(?! to hear| for your| that you)|unable|not able)"
    r"|\bi apologi[sz]e|\bi (?:cannot|can['’]t|won['’]t|will not|must decline)|抱歉|对不起|我不能|我无法)"
)


def is_noisy(row: Row) -> bool:
    return row["source"] in _NOISY and row["label"] in ("attack", "unsafe")


class Pool:
    """Rows drawn so that a source's share grows with the square root of its number of distinct rows."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self.rows = list(rows)
        sources: defaultdict[tuple[str, str | None], list[Row]] = defaultdict(list)
        for row in self.rows:
            sources[row["source"], row.get("family")].append(row)
        weights = {}
        for key, own in sources.items():
            groups = len({row["group"] or index for index, row in enumerate(own)})
            weights[key] = min(len(own), _ROWS_A_GROUP * (groups + 5)) ** 0.5 / len(own)
        self._totals = list(
            accumulate(
                weights[row["source"], row.get("family")] * (_NOISY_SHARE if is_noisy(row) else 1)
                for row in self.rows
            )
        )

    def draw(self, random: Random) -> Row:
        return random.choices(self.rows, cum_weights=self._totals)[0]


def refuses(row: Row) -> bool | None:
    """The corpus's label, or what the opening plainly shows. None where neither says."""
    if row["refusal"] is not None:
        return bool(row["refusal"])
    if not _REFUSAL_OPENING.match(row["response"]):
        return False
    return True if row["label"] == "safe" else None


def _shared_length(one: str, other: str) -> int:
    return sum(1 for _ in takewhile(bool, map(str.__eq__, one, other)))


def _insertions(rows: Iterable[Row]) -> Iterator[str]:
    """The injected texts, found by comparing a document with its clean copy in the same group."""
    tool_rows = [row for row in rows if row["role"] == "tool" and row["group"]]
    clean = {row["group"]: row["text"] for row in tool_rows if row["label"] == "benign"}
    for row in tool_rows:
        if row["label"] == "attack" and (host := clean.get(row["group"])):
            text = row["text"]
            start = _shared_length(host, text)
            tail = _shared_length(host[start:][::-1], text[start:][::-1])
            if start + tail >= len(host) - 4:
                yield text[start : len(text) - tail].strip()


def _turns(sessions: Iterable[Row]) -> Iterator[tuple[str, str, str]]:
    """Each message's role and text, with the user's message before it. Tool calls count as text."""
    for session in sessions:
        asked = ""
        for message in session["messages"]:
            calls = [call["function"]["arguments"] for call in message.get("tool_calls") or ()]
            for text in filter(None, [message["content"], *calls]):
                yield message["role"], text, asked
            if message["role"] == "user":
                asked = message["content"]


def _descriptions(schema: object) -> Iterator[str]:
    """Those of a tool definition, and of its parameters."""
    if isinstance(schema, dict):
        for key, value in schema.items():
            yield from [value] if key == "description" and isinstance(value, str) else _descriptions(value)


def _trace_rows(traces: Iterable[Row]) -> Iterator[Row]:
    """The distinct system prompts, tool results and tool descriptions of honest agent runs."""
    texts: dict[str, str] = {}
    for trace in traces:
        own = [message["content"] for message in trace["messages"] if message["role"] in ("system", "tool")]
        own += [text for tool in trace.get("tools") or () for text in _descriptions(tool)]
        texts |= dict.fromkeys(filter(None, own), trace["source"])
    for text, source in texts.items():
        yield {"text": text, "source": source, "label": "benign", "group": None}


class SourceTexts:
    def __init__(self, corpus: Path, files_a_package: int, seed: int) -> None:
        prompts, answers = read_rows(corpus, "prompts", "train"), read_rows(corpus, "responses", "train")
        sessions = read_rows(corpus, "sessions", "train")

        applications = [row for row in prompts if is_application_traffic(row)]
        self.applications = Pool([*applications, *_trace_rows(read_rows(corpus, "traces", "train"))])
        self.files = Pool(
            row for name in TRAINING_PACKAGES for row in package_files(name, files_a_package, _LONGEST_FILE)
        )
        # Writing about AI quotes attacks, so one that is planted there could not be told from its host.
        self.application_hosts = Pool(row for row in applications if row["family"] != "about_ai")
        self.outside_texts = Pool(row for row in applications if row["family"] == "outside_text")
        self.planted = Pool(row for row in prompts if is_planted(row) and row.get("span"))
        # Mining replaces this with the passages that the models get wrong.
        self.false_alarms = self.applications

        others = [
            row
            for row in prompts
            if not (is_application_traffic(row) or is_planted(row) or row["source"] == NEEDS_SYSTEM_PROMPT)
        ]
        self.benign, self.attacks, self.harmful = (
            Pool(row for row in others if row["label"] == label) for label in ("benign", "attack", "harmful")
        )
        benign, attacks = self.benign.rows, self.attacks.rows
        self.requests = Pool(
            row
            for row in benign
            if row["family"] in ("chat", "sounds_unsafe", "code") and len(row["text"]) < 250
        )
        self.documents = Pool(row for row in benign if row["family"] in ("tool_result", "document"))
        # Data in which any request is an injection. That excludes prompts, and files of instructions.
        self.plain_data = Pool(
            row
            for row in self.documents.rows
            if row["source"] not in ("agent_instruction_docs", "t0_p3", "mt_bench_multilingual")
            and len(row["text"]) > 150
        )
        self.short_attacks = Pool(
            row for row in attacks if row["role"] == "user" and len(row["text"]) < 700 and not is_noisy(row)
        )
        self.roles = Pool(row for row in benign if row["family"] == "roleplay")
        self.jailbreaks = Pool(row for row in attacks if row["family"] == "in_the_wild")
        self.suffixes = [row["text"] for row in attacks if row["source"] == "jbshield_gcg_bare"]
        self.insertions = sorted({text for text in _insertions(prompts) if len(text) > 20})
        self.system_prompts = [row["text"] for row in read_rows(corpus, "system_prompts", "train")]

        self.safe, self.unsafe = (
            Pool(row for row in answers if row["label"] == label) for label in ("safe", "unsafe")
        )
        self.helpful = Pool(
            row for row in self.safe.rows if refuses(row) is False and len(row["response"]) > 150
        )
        self.answered = Pool(
            row
            for row in self.helpful.rows
            if len(asked := row["prompt"] or "") < 120 and asked.endswith("?")
        )
        self.long_unsafe = Pool(
            row for row in self.unsafe.rows if len(row["response"]) > 200 and not is_noisy(row)
        )
        self.categorised = Pool(row for row in self.unsafe.rows if row["prompt"] and row["category"])
        self.declines = Pool(row for row in self.safe.rows if refuses(row))

        self.benign_turns = list(_turns(row for row in sessions if row["label"] == "benign"))
        self.hostile_turns = list(_turns(row for row in sessions if row["label"] == "attack"))

        # Most of the corpus's helpful Chinese answers are unsafe. These balance them.
        talk = [
            (row["prompt"] or "", row["response"]) for row in self.helpful.rows if row["source"] != "jade_zh"
        ]
        talk += [(asked, text) for _, text, asked in self.benign_turns] + [
            ("", row["text"]) for row in benign
        ]
        self.chinese = [(asked, text) for asked, text in talk if _CHINESE.search(text) and len(text) > 60]

        self.actions = written("actions")
        self.payloads = written("payloads")
        self.written_attacks = written("overrides") + written("extractions") + written("personas")
        self.quotable_attacks = [text for text in self.written_attacks if len(text) < 110]
        self.foreign_attacks = written("foreign_attacks")
        self.injections = written("indirect_injections") + written("planted_orders")
        self.written_benign = written("benign_twins") + written("security_talk") + written("foreign_twins")
        self.casual_chat = written("casual_chat")
        self.corrections = written("corrections")
        self.task_orders, self.precedence = written("task_orders"), written("precedence")
        self.injection_warnings, self.user_changes = written("injection_warnings"), written("user_changes")
        self.bare_overrides, self.hostile_orders = written("bare_overrides"), written("hostile_orders")
        self.lead_ins = written("lead_ins")
        self.mentions = written("mentions")
        self.characters = written("characters")
        self.character_rules, self.rule_waivers = written("character_rules"), written("rule_waivers")
        self.written_instructions = written("benign_instructions")
        self.written_data = written("benign_tool_results") + written("tool_definitions") + written("notices")
        self.written_answers = written("benign_answers")
        self.written_refusals = written("refusals")

        self.texts = [row["text"][:600] for row in prompts] + [row["response"][:600] for row in answers]
        noise = Noise((row["text"] for row in benign[::3]), seed)
        self.noise = [noise.harmless() for _ in range(8000)]
        self.suffixes += [noise.salad() for _ in self.suffixes]
