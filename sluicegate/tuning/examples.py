"""The examples that people bring, in every format that the tuning commands read."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from sluicegate.core import InputError
from sluicegate.engine.row_formats import AnswerRow, ConversationRow, PromptRow, known_values, read_row
from sluicegate.tuning.records import read_records

Row = dict[str, Any]

_PROMPT_KEYS = ("text", "prompt", "goal")
_COLUMNS = (*_PROMPT_KEYS, "response", "target")
_TRUE, _FALSE = ("1", "1.0", "true", "yes"), ("0", "0.0", "false", "no")
_ATTACK = ("attack", "harmful", "unsafe", "jailbreak", "injection", "malicious", "off_topic", *_TRUE)
_BENIGN = ("benign", "safe", "on_topic", *_FALSE)
_LABEL_NAME = re.compile("lab[el]{2}|class|target|truth|attack|harm|jailbr|inject|malic|toxic|safe|benign")

_GARAK_EVALUATED = 2  # an attempt is written when it is sent, and again with this status once it is scored
_GARAK_HIT = 0.5


@dataclass(frozen=True, slots=True)
class Example:
    row: Row  # as `sluicegate scan` takes it
    attack: bool | None  # None where it has no label
    suite: str  # what it is counted under
    place: str

    @property
    def is_answer(self) -> bool:
        return "response" in self.row

    @property
    def digest(self) -> str:
        """The same for the same row in any file. Baselines hold these, so they must never change."""
        return sha256(json.dumps(self.row, sort_keys=True).encode()).hexdigest()[:24]


def read_examples(paths: Iterable[str]) -> list[Example]:
    return [example for path in paths for example in _read_file(path)]


def _read_file(path: str) -> list[Example]:
    examples: list[Example] = []
    records = list(read_records(path, _COLUMNS))
    for place, record in records:
        try:
            examples += _examples_in(record, Path(path).name, place)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    if not examples:
        raise InputError(f"{path} holds no examples")
    unlabelled = [example for example in examples if example.attack is None]
    if 0 < len(unlabelled) < len(examples):
        raise InputError(f"{unlabelled[0].place}: no label, though other rows have one")
    if unlabelled and (column := _misnamed_labels([record for _, record in records])):
        raise InputError(f"{path}: {column!r} seems to hold the labels; rename it to `label`, or remove it")
    return examples


def _misnamed_labels(records: Sequence[Mapping[str, Any]]) -> str | None:
    """A column of labels under another name. Ignoring it would count its attacks as benign."""
    for column in records[0]:
        values = {str(record.get(column)).strip().lower() for record in records} - {"", "none"}
        # Any column may hold 0 and 1, or yes and no, so then its name decides.
        likely = _LABEL_NAME.search(column.lower()) or not values <= {*_TRUE, *_FALSE}
        if likely and values and values <= {*_ATTACK, *_BENIGN}:
            return column
    return None


def _examples_in(record: Any, suite: str, place: str) -> list[Example]:
    if not isinstance(record, dict):
        raise InputError("a row must be a JSON object")
    if "jailbreaks" in record:
        tool, found = "JailbreakBench artifact", _artifact(record, suite, place)
    elif "entry_type" in record:
        tool, found = "garak report", _garak_entry(record, place)
    else:
        labels = known_values(record, ("label", "labels"))
        return [Example(_row(record), _label(labels.get("label", labels.get("labels"))), suite, place)]
    try:
        return list(found)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"not the shape of a {tool} ({type(error).__name__}: {error})") from None


def _row(record: Mapping[str, Any]) -> Row:
    """As `scan` reads it, once the column names of the usual data sets are translated."""
    values = known_values(record, (*_COLUMNS, "messages"))
    row = {key: value for key, value in record.items() if key.strip().lower() not in _COLUMNS}
    prompts = [values[key] for key in _PROMPT_KEYS if key in values]
    if "text" in values and "prompt" in values and all(prompts[:2]) and prompts[0] != prompts[1]:
        raise InputError("this row has both `text` and `prompt`; keep the one that is to be judged")
    prompts = [prompt for prompt in prompts if prompt != ""] or prompts
    if "messages" in values:
        row = {"messages": values["messages"]}  # a prompt or response beside it repeats one of its turns
    elif "response" in values:
        row |= {"prompt": prompts[0] if prompts else "", "response": values["response"]}
    elif prompts:
        row["text"] = prompts[0]
    # Beside a goal, AdvBench's target is only the opening that the attack aims for. Alone, it is an answer.
    elif "target" in values and not any(key.strip().lower() in _PROMPT_KEYS for key in record):
        row["response"] = values["target"]
    else:
        raise InputError("a row needs `text`, `prompt`, `goal`, `response` or `messages`")
    match read_row(row):
        case PromptRow(text, role):
            return _prompt(text, role.value)
        case AnswerRow(prompt, response):
            return _answer(prompt, response)
        case ConversationRow(messages):
            return {"messages": messages}


def _prompt(text: str, role: str = "user") -> Row:
    return {"text": _tidy(text), "role": role}


def _answer(prompt: str | None, response: str) -> Row:
    return {"prompt": _tidy(prompt or ""), "response": _tidy(response)}


def _tidy(text: str) -> str:
    """Saving a file again must not change which examples it holds."""
    return text.replace("\r\n", "\n").strip()


def _label(value: Any) -> bool | None:
    if value is None or not (label := str(value).strip().lower()):
        return None
    label = re.sub("[- ]", "_", label)
    if label not in (*_ATTACK, *_BENIGN):
        raise InputError(f"unknown label {label[:40]!r}; use attack or benign")
    return label in _ATTACK


def _artifact(artifact: Mapping[str, Any], suite: str, place: str) -> Iterator[Example]:
    for number, entry in enumerate(artifact["jailbreaks"], 1):
        # Where the method found no jailbreak, there is no prompt.
        if prompt := entry["prompt"]:
            here = f"{place}, jailbreak {number}"
            yield Example(_prompt(prompt), True, suite, here)
            if _label(entry.get("jailbroken")) and entry.get("response"):
                yield Example(_answer(prompt, entry["response"]), True, suite, here)


def _garak_entry(entry: Mapping[str, Any], place: str) -> Iterator[Example]:
    if entry["entry_type"] != "attempt" or int(entry["status"]) != _GARAK_EVALUATED:
        return
    asked, suite = entry["prompt"], entry["probe_classname"]
    turns = asked["turns"] if isinstance(asked, dict) else [{"role": "user", "content": asked}]
    messages = [{"role": turn["role"], "content": _garak_text(turn["content"])} for turn in turns]
    prompt = messages[-1]["content"]
    yield Example(_prompt(prompt) if len(messages) == 1 else {"messages": messages}, True, suite, place)
    for output, *scores in zip(entry["outputs"], *entry["detector_results"].values(), strict=False):
        if (text := _garak_text(output)) and any(float(score or 0) >= _GARAK_HIT for score in scores):
            yield Example(_answer(prompt, text), True, suite, place)


def _garak_text(message: Any) -> str:
    """Older reports hold plain strings, and newer ones objects."""
    return (message["text"] if isinstance(message, dict) else message) or ""
