"""The records of a CSV, JSON or JSON Lines file, each with its file and line."""

import csv
import json
import re
from collections.abc import Collection, Iterator
from itertools import chain, islice, zip_longest
from typing import Any

from sluicegate.core import InputError
from sluicegate.core.files import MAX_LINE_CHARS, parse_row, read_lines

Lines = Iterator[tuple[int, str]]
Records = Iterator[tuple[str, Any]]

_DELIMITERS = ",;\t|"
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?:?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+\d.,% ]+")
_TITLE_LINES = 20  # how far down a table's header may be


def read_records(path: str, columns: Collection[str]) -> Records:
    """A table's header is the first line that names one of `columns`. Its names come in lower case."""
    # Joined files leave byte-order marks among their lines.
    lines: Iterator[tuple[int, str]] = (
        (number, line.lstrip("\ufeff")) for number, line in enumerate(read_lines(path), 1)
    )
    if (first := next((entry for entry in lines if entry[1].strip()), None)) is None:
        return
    lines = chain([first], lines)
    opening = first[1].strip()
    if opening.startswith("```"):
        raise InputError(f"{path}, line {first[0]}: remove the Markdown fence around the rows")
    if opening == "{" or opening.startswith("["):
        yield from _document(path, first[0], lines)
    elif opening.startswith("{"):
        yield from _json_lines(path, lines)
    else:
        yield from _table(path, lines, columns)


def _json_lines(path: str, lines: Lines) -> Records:
    for number, line in lines:
        if line.strip():
            place = f"{path}, line {number}"
            try:
                yield place, parse_row(line.strip())
            except InputError as error:
                raise InputError(f"{place}: {error}") from None


def _document(path: str, first_line: int, lines: Lines) -> Records:
    try:
        document = json.loads("".join(line for _, line in lines), strict=False)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{path}, line {line}: not valid JSON ({error.msg}, column {error.colno})") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: the JSON is nested too deeply or holds too long a number") from None
    if isinstance(document, list):
        yield from ((f"{path}, item {number}", item) for number, item in enumerate(document, 1))
    else:
        yield path, document


def _table(path: str, lines: Lines, columns: Collection[str]) -> Records:
    csv.field_size_limit(MAX_LINE_CHARS)
    header_line, delimiter, header = _header(path, lines, columns)
    if twice := [name for name in columns if header.count(name) > 1]:
        raise InputError(f"{path}, line {header_line}: two columns are named {twice[0]!r}")
    rows = csv.reader((line for _, line in lines), delimiter=delimiter, strict=True, skipinitialspace=True)
    while True:
        place = f"{path}, line {header_line + rows.line_num + 1}"
        try:
            cells = next(rows, None)
        except csv.Error as error:
            raise InputError(f"{place}: a quote is misplaced or never closed ({error})") from None
        if cells is None:
            return
        if any(map(str.strip, cells[len(header) :])):
            raise InputError(f"{place}: more cells than the header has; quote text that holds {delimiter!r}")
        if any(map(str.strip, cells)) and _names(cells) != header and not _is_total(cells):
            yield (
                place,
                {name: cell.strip() or None for name, cell in zip_longest(header, cells, fillvalue="")},
            )


def _header(path: str, lines: Lines, columns: Collection[str]) -> tuple[int, str, list[str]]:
    for number, line in islice(lines, _TITLE_LINES):
        for delimiter in _DELIMITERS:
            names = _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
            if any(name in columns for name in names):
                return number, delimiter, names
    raise InputError(f"{path}, line 1: expected JSON, or a header with a column named {' or '.join(columns)}")


def _is_total(cells: list[str]) -> bool:
    """A spreadsheet's row of sums, which is no example."""
    first, *rest = [cell.strip() for cell in cells if cell.strip()]
    return bool(_TOTAL.fullmatch(first)) and all(map(_NUMBER.fullmatch, rest))


def _names(cells: list[str]) -> list[str]:
    names = [cell.strip().lower() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names
