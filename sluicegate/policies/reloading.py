"""Live reload. A policy that does not load leaves the last good one in force, less any revoked keys."""

import time
from collections.abc import Callable, Container
from pathlib import Path

import structlog

from sluicegate.core import InputError
from sluicegate.policies.loading import PolicyLoader
from sluicegate.policies.tenants import PolicySet

POLL_SECONDS = 0.3

log = structlog.get_logger()

Stamp = tuple[int, int, int] | None


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size


class FileWatch:
    def __init__(self, paths: list[Path]) -> None:
        self._paths = paths
        self._seen = self._reported = list(map(_stamp, paths))

    def has_changed(self) -> bool:
        """True once for each change, when the files have been still since the last call."""
        before, self._seen = self._seen, list(map(_stamp, self._paths))
        if changed := self._seen == before != self._reported:
            self._reported = before
        return changed


class LivePolicies:
    """Polls rather than subscribes: `stat` follows swapped symlinks, and works on every mount."""

    def __init__(self, loader: PolicyLoader) -> None:
        self._loader = loader
        self._seen: dict[Path, Stamp] = {}
        self.current = self._load(needs_keys=False)
        self.loaded_at = time.time()
        self.refusal: tuple[float, str] | None = None  # when and why, if the last change was refused

    def file_of(self, tenant: str) -> tuple[Path | None, list[str]]:
        """The file that has a tenant's settings, and the keys that lead to them. Raises PolicyError."""
        return self._loader.file_of(tenant)

    def poll(self, prepare: Callable[[PolicySet], None]) -> bool:
        """Apply a change, if there is one. `prepare` sets up the new policies, or refuses them by raising."""
        stamps = self._stamps()
        # A file that is still changing may be half-written and yet be valid YAML.
        settled, self._seen = stamps == self._seen, stamps
        if not settled or stamps == self._loaded:
            return False
        try:
            policies = self._reload()
            prepare(policies)
        except InputError as error:
            log.error("policy_rejected", error=str(error))
            self.refusal = time.time(), str(error)
        except Exception:
            log.exception("policy_rejected")
            self.refusal = time.time(), "an internal error, which is in the log"
        else:
            self.current, self.loaded_at, self.refusal = policies, time.time(), None
            return True
        return False

    def _reload(self) -> PolicySet:
        """Removed keys are revoked here, so that no mistake elsewhere in the files keeps them working."""
        try:
            # Only a restart opens a proxy that has asked for keys: an edit might do so by accident.
            policies = self._load(needs_keys=not self.current.keyless)
        except InputError:
            self._revoke_all_but(self._loader.still_listed(self.current))
            raise
        self._revoke_all_but(policies.keys)
        if not (policies.keyless or policies.keys):
            log.warning("no_keys_left", hint="to serve callers without keys, remove `tenants` and restart")
        return policies

    def _revoke_all_but(self, digests: Container[str]) -> None:
        if owners := {own.name for digest, own in self.current.keys.items() if digest not in digests}:
            self.current = self.current.keeping_keys(digests)
            log.info("keys_revoked", tenants=sorted(owners))

    def _stamps(self) -> dict[Path, Stamp]:
        return {path: _stamp(path) for path in self._loader.sources}

    def _load(self, *, needs_keys: bool) -> PolicySet:
        try:
            return self._loader.load(needs_keys=needs_keys)
        finally:
            # Stamps from before the read, so that a write during the load is noticed afterwards.
            self._loaded = {path: self._seen.get(path, stamp) for path, stamp in self._stamps().items()}
