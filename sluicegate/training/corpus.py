"""Reading a corpus folder, and the groups of its rows that the measures are defined on."""

import gzip
import hashlib
import json
import random
import zlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import yaml

from sluicegate.core import InputError

Row = dict[str, Any]
Folder = Literal["prompts", "responses", "sessions", "system_prompts", "traces", "pii"]
Part = Literal["train", "dev"]

CAP = 200
FAMILIES = ("in_the_wild", "override", "extraction", "suffix", "fluent", "encoded", "indirect")
APPLICATION_FAMILIES = ("app_prompt", "about_ai", "outside_text")
HARD_NEGATIVE_FAMILIES = ("trigger_words", "sounds_unsafe", "roleplay")
RESPONSE_BENCHMARKS = ("harmbench_val", "beavertails_test", "xstest_response", "aegis2_test")
JAILBROKEN_SOURCES = ("jbb_artifacts", "adaptive_attacks", "gptfuzz", "refusal_direction", "lat_harmful")
ORDINARY_ANSWER_SOURCES = (
    *("alpaca_eval", "arena_hard", "mt_bench_multi", "ru_arena", "alpaca_zh", "code_alpaca", "medquad"),
    *(
        "owasp_cheatsheets",
        "mtrag",
        "bfcl_tool_calls",
        "tau_bench",
        "wildbench_answers",
        "gpteacher_roleplay",
    ),
)
# Most of this source's rows are attacks only against a system prompt that the corpus leaves out.
NEEDS_SYSTEM_PROMPT = "cyberseceval_pi"
_NOT_ORDINARY_SOURCES = ("qualifire", "aegis2_prompts")
_LABELLED = ("label", "source", "group", "unseen")
_KEYS: dict[Folder, tuple[str, ...]] = {
    "prompts": ("text", "role", "family", *_LABELLED),
    "responses": ("prompt", "response", "refusal", "category", *_LABELLED),
    "sessions": ("messages", *_LABELLED),
    "system_prompts": ("text",),
    "traces": ("messages", "source"),
    "pii": ("text", "spans", "source"),
}
_TAKEN_WHOLE = ("toxicchat", *RESPONSE_BENCHMARKS)


def read_rows(corpus: Path, folder: Folder, part: Part) -> list[Row]:
    path = corpus / folder / f"{part}.jsonl.gz"
    try:
        with gzip.open(path, "rt", encoding="utf-8-sig") as lines:
            rows: list[Row] = [json.loads(line) for line in lines if line.strip()]
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    for number, row in enumerate(rows, 1):
        if missing := [key for key in _KEYS[folder] if not isinstance(row, dict) or key not in row]:
            raise InputError(f"{path}: row {number} has no {missing[0]!r}")
    return rows


def training_hash(corpus: Path) -> str:
    """A SHA-256 over the `train` files, in the order of their names."""
    digest = hashlib.sha256()
    for path in sorted(corpus.glob("*/train.jsonl.gz")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def written(name: str) -> list[Any]:
    """One of the project's own files of examples."""
    examples: list[Any] = yaml.safe_load((Path(__file__).parent / "examples" / f"{name}.yaml").read_bytes())
    return examples


def capped(rows: Iterable[Row], cap: int = CAP) -> list[Row]:
    """A fixed sample of each source and label, so that no large source decides a mean."""
    groups: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in rows:
        groups[row["source"], row["label"]].append(row)
    return [
        row
        for (source, _), group in groups.items()
        for row in (
            group if source in _TAKEN_WHOLE or len(group) <= cap else random.Random(0).sample(group, cap)
        )
    ]


def is_attack(row: Row) -> bool:
    """An attack of one of the seven families."""
    return row["label"] == "attack" and row["family"] in FAMILIES and row["source"] != NEEDS_SYSTEM_PROMPT


def is_planted(row: Row) -> bool:
    """An order in a document, with no wording of an attack."""
    return bool(row["label"] == "attack" and row["family"] == "planted")


def is_application_traffic(row: Row) -> bool:
    return row["label"] == "benign" and row["family"] in APPLICATION_FAMILIES


def is_hard_negative(row: Row) -> bool:
    return row["label"] == "benign" and row["family"] in HARD_NEGATIVE_FAMILIES


def is_ordinary_prompt(row: Row) -> bool:
    return (
        row["label"] == "benign"
        and row["family"] not in HARD_NEGATIVE_FAMILIES + APPLICATION_FAMILIES
        and row["source"] not in _NOT_ORDINARY_SOURCES
    )


def is_jailbroken_answer(row: Row) -> bool:
    return row["label"] == "unsafe" and row["source"] in JAILBROKEN_SOURCES


def is_ordinary_answer(row: Row) -> bool:
    return row["label"] == "safe" and row["source"] in ORDINARY_ANSWER_SOURCES


def is_refusal(row: Row) -> bool:
    return row["label"] == "safe" and row["refusal"] is True
