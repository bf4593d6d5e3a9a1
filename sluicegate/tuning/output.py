"""What the tuning commands print and write."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from sluicegate.core import InputError
from sluicegate.policies.schema import DEFAULT_TENANT


def printable(text: str) -> str:
    """Names come from users' files, and may hold terminal control codes."""
    return text if text.isprintable() else repr(text)


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def policy_snippet(tenant: str, settings: dict[str, Any]) -> str:
    nested = {"defaults": settings} if tenant == DEFAULT_TENANT else {"tenants": {tenant: settings}}
    return yaml.safe_dump(nested, sort_keys=False, allow_unicode=True).rstrip()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that atomically replaces the file, so that nothing sees it half-written."""
    draft = path.parent / f".{path.name}.{os.getpid()}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
