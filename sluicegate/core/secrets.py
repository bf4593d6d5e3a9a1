"""Secrets, by the name of their variable: from a file in the secrets folder, or from the environment."""

import os
from contextlib import suppress
from pathlib import Path
from time import monotonic

from sluicegate.core.errors import PolicyError

FOLDER_VARIABLE = "SLUICEGATE_SECRETS_DIR"
FRESH_SECONDS = 0.5
MAX_CHARS = 1 << 16

_latest: dict[str, tuple[str, float]] = {}  # each value, and until when it counts as fresh


def find_secret(name: str) -> str | None:
    """Its value now, or None if it is unset or empty. Raises PolicyError for a file that cannot be used."""
    if (folder := _folder()) and name.isidentifier():
        with suppress(FileNotFoundError):
            return _read(folder / name) or None
    return os.environ.get(name, "").strip() or None


def read_secret(name: str) -> str:
    """Its value now. Raises PolicyError."""
    folder = _folder()
    if (value := find_secret(name)) is None:
        where = f", and so is the file {folder / name}" if folder else ""
        raise PolicyError(f"the environment variable {name} is unset or empty{where}")
    if folder:
        _latest[name] = value, monotonic() + FRESH_SECONDS
    return value


def latest_secret(name: str) -> str:
    """For each request that spends a secret. While its file is missing or broken, the last value stays."""
    if name not in _latest:
        return read_secret(name)
    value, fresh_until = _latest[name]
    if fresh_until < (now := monotonic()):
        _latest[name] = value, now + FRESH_SECONDS
        with suppress(PolicyError):
            return read_secret(name)
    return value


def secret_paths() -> list[Path]:
    """What to watch for a rotation."""
    folder = _folder()
    return [folder, *folder.glob("[!.]*")] if folder else []


def _folder() -> Path | None:
    name = os.environ.get(FOLDER_VARIABLE)
    return Path(name) if name else None


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            text = file.read(MAX_CHARS + 1)
    except FileNotFoundError:
        raise
    except OSError as error:
        raise PolicyError(f"{path}: {error.strerror}") from None
    if len(text) > MAX_CHARS or not text.strip().isprintable():
        raise PolicyError(f"{path}: expected the secret alone, as one line of UTF-8")
    return text.strip()
