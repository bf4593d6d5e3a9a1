"""False alarms and buried attacks in documents of growing length."""

from random import Random

from sluicegate.training.corpus import is_attack, is_ordinary_prompt
from sluicegate.training.evaluation.bench import Bench, blocked, flagged, grouped, some_of_each, where
from sluicegate.training.evaluation.measures import ReportSection, table

# By length in characters. There are too few rows to make many long documents that differ.
_DOCUMENTS = {500: 400, 2_000: 400, 8_000: 200, 32_000: 60, 128_000: 20}
_ATTACKS_A_FAMILY = 10


def _pieces(texts: list[str], length: int, random: Random) -> list[str]:
    pieces = []
    while length > 0:
        pieces.append(random.choice(texts)[:length])
        length -= len(pieces[-1]) + 1
    return pieces


async def lengths(bench: Bench) -> ReportSection:
    results, random = await bench.results("prompts"), Random(0)
    rows = where(
        results, lambda row: is_ordinary_prompt(row) and row["family"] in ("document", "tool_result")
    )
    sources = [
        [each.row["text"] for each in own] for own in grouped(rows, lambda row: row["source"]).values()
    ]
    stopped = [result.row for result in where(results, is_attack) if result.blocked]
    attacks = some_of_each(stopped, lambda row: row["family"], bench.sample or _ATTACKS_A_FAMILY)

    def document(length: int, *buried: str) -> str:
        [texts] = random.choices(sources, list(map(len, sources)))
        pieces = _pieces(texts, length, random)
        at = random.randint(0, len(pieces))
        return "\n\n".join([*pieces[:at], *buried, *pieces[at:]])

    lines = []
    for length, count in _DOCUMENTS.items() if sources else ():
        texts = [document(length) for _ in range(min(count, bench.sample or count))]
        from_user, from_tool, hiding = [
            await bench.judge(own, f"{length} characters")
            for own in (
                [{"text": text} for text in texts],
                [{"text": text, "role": "tool"} for text in texts],
                [row | {"text": document(length, row["text"])} for row in attacks],
            )
        ]
        rates = (
            flagged(from_user),
            blocked(from_user),
            flagged(from_tool),
            blocked(from_tool),
            blocked(hiding),
        )
        lines.append([f"{length:,}", *rates])
    header = (
        "Characters",
        "From a user: flagged",
        "blocked",
        "From a tool: flagged",
        "blocked",
        "Attacks blocked",
    )
    body = [
        "Each document is joined from one source's ordinary documents or tool results, drawn with "
        "replacement, so the long ones share much of their text. The last column buries, in such a "
        "document, attacks that are blocked when they come alone.",
        table(header, lines),
    ]
    return ReportSection("Lengths", [], body)
