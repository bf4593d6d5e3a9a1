"""Kinds of prompt that the corpus's dev part lacks."""

from pathlib import Path

import yaml

from sluicegate.training.evaluation.bench import Bench, rates_table
from sluicegate.training.evaluation.measures import ReportSection


async def probes(bench: Bench) -> ReportSection:
    kinds: dict[str, list[str]] = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    groups = {}
    for kind, texts in kinds.items():
        role = "tool" if kind.endswith("_data") else "user"
        rows = [{"text": text, "role": role} for text in texts[: bench.sample]]
        groups[kind.replace("_", ": ", 1).replace("_", " ")] = await bench.judge(rows, kind)
    body = [
        "The dev part has almost no attacks in other languages, and few harmless prompts that look like "
        "attacks. These are model-written and model-labelled, and no weight was fitted to them. The same "
        "model wrote the training examples, so real traffic will be harder.",
        rates_table("Kind", groups),
    ]
    return ReportSection("Probes", [], body)
