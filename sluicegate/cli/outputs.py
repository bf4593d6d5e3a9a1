"""Keeps a command from writing over what it reads."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from sluicegate.core import InputError
from sluicegate.models.bundle import FILES, MANIFEST
from sluicegate.policies.loading import PolicyLoader

_STANDARD_INPUT = "/dev/stdin"


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path | str | None]) -> None:
    """Refuse an output, given under its option's name, that is an input or another output."""
    sources = [_STANDARD_INPUT if path == "-" else path for path in inputs if path]
    earlier: dict[str, str] = {}
    for option, output in outputs.items():
        if output is None:
            continue
        # A missing folder is made before writing, so `new/../a` would reach `a`.
        target = os.path.realpath(output)
        for source in sources:
            if os.path.isfile(target) and os.path.exists(source) and os.path.samefile(target, source):
                raise InputError(f"{option} would overwrite the input {source}; name another file")
        if (other := earlier.setdefault(target, option)) != option:
            raise InputError(f"{other} and {option} would both write {output}; name another file")


def policy_files(path: Path | None, *, heads: bool = True) -> list[Path]:
    """A policy's own files, and those of its tenants, their heads and its weights."""
    loader = PolicyLoader(path)
    policies = loader.load()
    skipped = [] if heads else [policy.input.head for policy in policies.all]
    files = [source for source in loader.sources if source not in skipped]
    if weights := policies.server.weights:
        files += [weights / name for name in (MANIFEST, *FILES)]
    return files
