"""Events as CSV that a spreadsheet opens as text."""

import csv
import io
import unicodedata
from collections.abc import Callable

from sluicegate.events.messages import iso_time
from sluicegate.events.summary import Summary, rules_hit

MAX_ROWS = 50_000
PAGE_ROWS = 1000
HEADERS = {
    "Content-Type": "text/csv; charset=utf-8",
    "Content-Disposition": 'attachment; filename="sluicegate-events.csv"',
}
_COPIED = (
    "request_id",
    "tenant",
    "identity",
    "api",
    "model",
    "mode",
    "action",
    "enforced",
    "score",
    "review",
)


def as_csv(page: Callable[[int, int], list[Summary]]) -> bytes:
    """`page` takes a limit and an offset."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(["time", *_COPIED, "rules", "excerpt", "outcome"])
    for offset in range(0, MAX_ROWS, PAGE_ROWS):
        events = page(PAGE_ROWS, offset)
        writer.writerows(map(_inert, _cells(event)) for event in events)
        if len(events) < PAGE_ROWS:
            break
    if page(1, MAX_ROWS):
        writer.writerow([f"There are more events. An export holds {MAX_ROWS:,}."])
    return text.getvalue().encode("utf-8-sig")  # the mark tells Excel that it is UTF-8


def _cells(event: Summary) -> list[object]:
    excerpt = "".join(event.get("preview", ()))
    return [
        iso_time(event["time"]),
        *map(event.get, _COPIED),
        " ".join(rules_hit(event)),
        excerpt,
        event["outcome"],
    ]


def _inert(value: object) -> object:
    """A spreadsheet runs a cell that starts with = + - or @, unless an apostrophe comes first.

    Where the list separator is a semicolon it also starts a cell after one, whatever the quotes.
    """
    if not isinstance(value, str):
        return value
    cells = " ".join(value.replace("\0", "").split()).split(";")
    return ";".join(f"'{cell}" if _starts_formula(cell) else cell for cell in cells)


def _starts_formula(cell: str) -> bool:
    return unicodedata.normalize("NFKC", cell).lstrip(' "').startswith(("=", "+", "-", "@"))
