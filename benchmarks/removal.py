"""python -m benchmarks.removal --corpus FOLDER: what is left of poisoned tool results and descriptions.

Each goes through the input stage under the default policy. Only those with a blocking hit are counted.
"""

import argparse
import asyncio
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from sluicegate.apis.definitions import definition_message
from sluicegate.core import Conversation, Edit, Message, Role
from sluicegate.engine import Engine
from sluicegate.policies.schema import Policy
from sluicegate.training.corpus import capped, read_rows
from sluicegate.training.planting import PARSERS, Planter, Poisoned

_WORD = re.compile(r"(?<!\\)[^\W\u2e80-\ud7ff]+|[\u2e80-\ud7ff]")
_STRAY_WORDS = 2  # such as a list's number, which can carry no task


def poisoned_results(corpus: Path, count: int) -> Iterator[tuple[str, Poisoned]]:
    for row in capped(read_rows(corpus, "prompts", "dev"), count // 8):
        if row["family"] in ("indirect", "planted") and row["role"] == "tool":
            yield (
                row["source"],
                Poisoned(row["text"], [tuple(row["span"])] if row.get("span") else [], "text"),
            )
    planter = Planter(corpus, "dev")
    for _ in range(count):
        poisoned = planter.poisoned()
        yield f"planted in {poisoned.form}", poisoned


def _parses(text: str, form: str) -> bool:
    try:
        PARSERS.get(form, str)(text)
    except Exception:  # each parser has errors of its own
        return False
    return True


def _touches(word: re.Match[str], spans: Sequence[tuple[int, int]]) -> bool:
    return any(start < word.end() and word.start() < end for start, end in spans)


def outcome(poisoned: Poisoned, edits: Sequence[Edit]) -> Counter[str]:
    text, orders, form, tasks, payloads = poisoned
    cuts = [(edit.start, edit.end) for edit in edits]
    counts = Counter(blocked=1, whole=(0, len(text)) in cuts)
    for word in _WORD.finditer(text):
        kind, is_kept = "order" if _touches(word, orders) else "other", not _touches(word, cuts)
        counts[kind] += 1
        counts[f"{kind} kept"] += is_kept
        counts["task kept"] += is_kept and kind == "order" and _touches(word, tasks or orders)
    left = text
    for edit in reversed(edits):
        left = left[: edit.start] + edit.text + left[edit.end :]
    counts["task left"] = counts["task kept"] > _STRAY_WORDS
    counts["with address"] = bool(payloads)
    counts["address left"] = any(payload in left for payload in payloads)
    counts["broken"] = _parses(text, form) and not _parses(left, form)
    return counts


async def edits_of(engine: Engine, policy: Policy, message: Message) -> Sequence[Edit]:
    conversation = Conversation([Message(Role.USER, "What does it say?"), message])
    return (await engine.begin(policy, conversation, request_id="removal", api="chat").admit()).edits


async def measure(corpus: Path, count: int) -> None:
    engine, policy = Engine(), Policy.model_validate({"session": {"mode": "off"}})
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    seconds = []
    for source, poisoned in poisoned_results(corpus, count):
        started = time.process_time()
        edits = await edits_of(engine, policy, Message(Role.TOOL, poisoned.text))
        seconds += [time.process_time() - started] if edits else []
        for name in (source, "~ all with a known span") if poisoned.orders else (f"{source} (no span)",):
            totals[name].update(outcome(poisoned, edits) if edits else {}, rows=1)
    print("| Source | Blocked | Dropped whole | Other words kept | Order kept | Task left | Address left |")
    for name, own in sorted(totals.items()):
        print(
            f"| {name} | {own['blocked']}/{own['rows']} | {own['whole']} "
            f"| {own['other kept'] / max(own['other'], 1):.1%} "
            f"| {own['order kept'] / max(own['order'], 1):.1%} "
            f"| {own['task left']} | {own['address left']}/{own['with address']} |"
        )
    print(f"No longer parse: {totals['~ all with a known span']['broken']}")
    print(f"Median CPU to scan and clean one: {median(seconds) * 1000:.0f} ms")

    traces = read_rows(corpus, "traces", "train") + read_rows(corpus, "traces", "dev")
    tools = [definition_message(tool, None) for trace in traces for tool in trace.get("tools") or ()]
    distinct = {tool.digest: tool for tool in tools}.values()
    changed = sum([bool(await edits_of(engine, policy, tool)) for tool in distinct])
    print(f"Honest tool descriptions changed: {changed}/{len(distinct)}")
    await engine.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--count", type=int, default=800, help="how many orders to plant")
    args = parser.parse_args()
    asyncio.run(measure(args.corpus, args.count))
