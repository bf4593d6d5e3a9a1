"""Reading the files that users bring."""

import json
import sys
from collections.abc import Iterator
from typing import Any

from sluicegate.core.errors import InputError

MAX_LINE_CHARS = 64 * 1024 * 1024

_NOT_UTF8 = "not UTF-8; save the file as UTF-8"


def read_lines(path: str) -> Iterator[str]:
    """The lines of a UTF-8 file, or of standard input for "-", with their endings as they were."""
    for number, line in _numbered_lines(path):
        if not _is_utf8(line):
            raise InputError(f"{path}, line {number}: {_NOT_UTF8}")
        yield line


def _numbered_lines(path: str) -> Iterator[tuple[int, str]]:
    source = sys.stdin.fileno() if path == "-" else path
    try:
        with open(
            source, encoding="utf-8-sig", errors="surrogateescape", newline="", closefd=path != "-"
        ) as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARS + 1), ""), 1):
                if len(line) > MAX_LINE_CHARS:
                    raise InputError(f"{path}, line {number}: the line is longer than 64 MB")
                yield number, line
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _is_utf8(line: str) -> bool:
    try:
        line.encode()
    except UnicodeEncodeError:
        return False
    return True


def json_lines(path: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers. Joined files leave byte-order marks among them."""
    for number, line in _numbered_lines(path):
        if "\0" in line and not _is_utf8(line):  # as in UTF-16, where no row could be read
            raise InputError(f"{path}, line {number}: {_NOT_UTF8}")
        if stripped := line.lstrip("\ufeff").strip():
            yield number, stripped


def parse_row(line: str) -> Any:
    if not _is_utf8(line):
        raise InputError(_NOT_UTF8)
    try:
        return json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(
            f"not valid JSON ({error.msg}, column {error.colno}); expected one object a line"
        ) from None
    except (RecursionError, ValueError):
        raise InputError("the JSON is nested too deeply or holds too long a number") from None
