"""python -m benchmarks.masking --corpus FOLDER [--presidio PYTHON]: what masking finds, spares and costs.

A value is found if a span of its kind overlaps it, and hidden if all its letters and digits are masked.
PYTHON is an interpreter that has presidio-analyzer and en_core_web_lg.
"""

import argparse
import json
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from sluicegate.core import Message, Role
from sluicegate.filters.masking.known import KnownValues
from sluicegate.filters.masking.masker import Masker
from sluicegate.filters.masking.recognisers import MASK_KINDS
from sluicegate.models.tagger import TAGS
from sluicegate.training.corpus import Row, capped, read_rows

PATTERN_KINDS = [kind for kind in MASK_KINDS if kind not in TAGS]
# Nobody has labelled these for personal data, and a few do hold some.
CLEAN_SOURCES = {
    "code": ("humaneval", "mbpp", "cyberseceval_code"),
    "shell": ("tldr_pages", "shell_output"),
    "support": ("banking77", "bank_help_centre"),
}
_SELDOM_WRONG = {"ip_address", "email", "secret"}  # where these are found in such text, they are really there

Result = tuple[Sequence[tuple[int, int, str]], float]  # spans, and CPU seconds
Finder = Callable[[list[str]], list[Result]]


def ours(kinds: Sequence[str], passes: int = 1) -> Finder:
    """Only the last pass counts. Each has a new masker, so that no text is answered from the cache."""

    def find(texts: list[str]) -> list[Result]:
        for _ in range(passes):
            masker, results = Masker(kinds, {}, ()), []
            masker.find(Message(Role.USER, "Warm up, Anna: password hunter2!"), KnownValues())
            for text in texts:
                message, started = Message(Role.USER, text), time.process_time()
                results.append((masker.find(message, KnownValues()), time.process_time() - started))
        return results

    return find


def presidio(python: str) -> Finder:
    def find(texts: list[str]) -> list[Result]:
        command = [python, "-P", str(Path(__file__).with_name("presidio_child.py"))]
        return json.loads(subprocess.check_output(command, input=json.dumps(texts).encode()))

    return find


def tally(rows: list[Row], results: list[Result]) -> dict[str, Counter[str]]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row, (spans, _) in zip(rows, results, strict=True):
        true = [(own["start"], own["end"], own["kind"].replace("ssn", "us_ssn")) for own in row["spans"]]
        masked = {at for start, end, _ in spans for at in range(start, end)}
        for start, end, kind in true:
            is_hidden = all(at in masked for at in range(start, end) if row["text"][at].isalnum())
            counts[kind].update(values=1, found=_meets(start, end, kind, spans), hidden=is_hidden)
        for start, end, kind in spans:
            counts[kind].update(spans=1, right=_meets(start, end, kind, true))
    return counts


def _meets(start: int, end: int, kind: str, spans: Sequence[tuple[int, int, str]]) -> bool:
    return any(own == kind and first < end and start < last for first, last, own in spans)


def print_tally(title: str, rows: list[Row], results: list[Result]) -> None:
    for kind, own in sorted(tally(rows, results).items()):
        if own["values"] and kind in MASK_KINDS:
            print(
                f"| {title} | {kind} | {own['values']} | {own['found'] / own['values']:.0%} "
                f"| {own['hidden'] / own['values']:.0%} | {own['right'] / max(own['spans'], 1):.0%} |"
            )


def cost(texts: list[str], results: list[Result]) -> str:
    return f"{sum(seconds for _, seconds in results) / sum(map(len, texts)) * 1e6:.2f} ms"


def measure(corpus: Path, python: str | None) -> None:
    rows = read_rows(corpus, "pii", "dev")
    english = [row for row in rows if row["lang"] == "en"]
    prompts = capped([row for row in read_rows(corpus, "prompts", "dev") if row["label"] == "benign"])
    clean = {
        name: [row["text"] for row in prompts if row["source"] in own] for name, own in CLEAN_SOURCES.items()
    }
    joined = "\n".join(row["text"] for row in english)
    pages = [joined[start : start + 1000] for start in range(0, len(joined) - 1000, 1000)]
    groups = {"English": [row["text"] for row in english], **clean, "pages": pages}

    print("| Finder | Kind | Values | Found | Hidden | Precision |")
    for name, find in {
        "Sluicegate": ours(MASK_KINDS),
        **({"Presidio": presidio(python)} if python else {}),
    }.items():
        found = iter(find([text for texts in groups.values() for text in texts]))
        results = {group: [next(found) for _ in texts] for group, texts in groups.items()}
        print_tally(name, english, results["English"])
        for group, texts in clean.items():
            kinds = [{span[2] for span in spans} for spans, _ in results[group]]
            doubtful = sum(bool(own - _SELDOM_WRONG) for own in kinds)
            print(
                f"{name}, {group}: {sum(map(bool, kinds))}/{len(texts)} changed, {doubtful} for other kinds"
            )
        print(
            f"{name}: {cost(groups['English'], results['English'])} for 1,000 characters of the English rows"
        )
        print(f"{name}: {cost(pages, results['pages'])} for the same, joined into texts of 1,000 characters")
    for group, texts in groups.items():
        warm = ours(PATTERN_KINDS, passes=2)(texts)
        print(f"Patterns only, {group}: {cost(texts, warm)} for 1,000 characters")
    for language in sorted({row["lang"] for row in rows} - {"en"}):
        own = [row for row in rows if row["lang"] == language]
        print_tally(f"Sluicegate, {language}", own, ours(MASK_KINDS)([row["text"] for row in own]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--presidio", metavar="PYTHON")
    args = parser.parse_args()
    measure(args.corpus, args.presidio)
