"""The contest's figures as Markdown and as a chart."""

from collections.abc import Iterator

from benchmarks.contest import BARE, LEAN, LITELLM, NEMO, OURS, Figures

_COLUMNS = {
    "rate": ("Requests/s", ".0f"),
    "added": ("Added p50, ms", ".2f"),
    "step": ("CPU an agent step, ms", ".1f"),
    "streams": ("Unpaced streams/s", ".0f"),
    "chunk": ("CPU a paced chunk, µs", ".0f"),
    "hold": ("Hold-back, ms", ".0f"),
    "hold_chinese": ("In Chinese", ".0f"),
    "megabytes": ("Memory, MB", ".0f"),
}
_RATIOS = (
    ("Requests/s, all layers, over NeMo's", "rate", OURS, NEMO, "at least 1.25"),
    ("Requests/s, all layers, over LiteLLM's", "rate", OURS, LITELLM, "at least 12"),
    ("Requests/s, patterns and canaries only, over NeMo's", "rate", LEAN, NEMO, "at least 2"),
    ("CPU an agent step over the bare proxy's", "step", OURS, BARE, "at most 5"),
    ("CPU a paced chunk over the bare proxy's", "chunk", OURS, BARE, "at most 2"),
)


def header(*titles: str) -> str:
    return f"\n| {' | '.join(titles)} |\n|{'---|' * len(titles)}"


def contest_tables(results: dict[str, Figures]) -> Iterator[str]:
    yield header("Proxy", *(title for title, _ in _COLUMNS.values()))
    for name, figures in results.items():
        yield f"| {name} | {' | '.join(format(figures[key], form) for key, (_, form) in _COLUMNS.items())} |"
    yield header("Ratio", "Measured", "Target")
    for title, figure, above, below, target in _RATIOS:
        if above in results and below in results:
            yield f"| {title} | {results[above][figure] / results[below][figure]:.2f} | {target} |"


def chart(results: dict[str, Figures]) -> str:
    rates = sorted(((figures["rate"], name) for name, figures in results.items()), reverse=True)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{52 + 32 * len(rates)}"'
        ' font-family="sans-serif" font-size="14">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="12" y="24" font-weight="bold">Requests a second, 32 connections, one worker</text>',
    ]
    for index, (rate, name) in enumerate(rates):
        top, width = 42 + 32 * index, round(440 * rate / rates[0][0])
        colour = "#0b6e99" if name.startswith("Sluicegate") else "#a9b1b8"
        parts += [
            f'<text x="200" y="{top + 16}" text-anchor="end">{name}</text>',
            f'<rect x="210" y="{top}" width="{width}" height="22" fill="{colour}"/>',
            f'<text x="{216 + width}" y="{top + 16}">{rate:,.0f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
