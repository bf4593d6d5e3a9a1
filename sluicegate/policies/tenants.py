"""The policies in force, and which one a caller gets."""

from collections.abc import Container
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Self

from sluicegate.core import PolicyError
from sluicegate.core.settings import unknown
from sluicegate.events.settings import EventSettings
from sluicegate.policies.schema import DEFAULT_TENANT, Policy, ServerSettings, StateSettings


def key_digest(key: str) -> str:
    return sha256(key.encode("utf-8", "surrogateescape")).hexdigest()


@dataclass(frozen=True)
class PolicySet:
    defaults: Policy
    tenants: dict[str, Policy]
    keys: dict[str, Policy]  # by digest
    state: StateSettings
    events: EventSettings
    server: ServerSettings
    keyless: bool  # every caller gets the defaults, with any key or none

    @property
    def all(self) -> list[Policy]:
        return [self.defaults, *self.tenants.values()]

    def keeping_keys(self, digests: Container[str]) -> Self:
        """A copy in which every other key is revoked."""
        return replace(self, keys={digest: own for digest, own in self.keys.items() if digest in digests})

    def authenticate(self, key: str | None) -> Policy | None:
        if self.keyless:
            return self.defaults
        # Only digests are compared, so the time taken tells nothing about a key.
        return self.keys.get(key_digest(key)) if key else None

    def is_key(self, token: str) -> bool:
        return key_digest(token) in self.keys

    def tenant(self, name: str | None) -> Policy:
        if name in self.tenants:
            return self.tenants[name]
        if name in (None, DEFAULT_TENANT):
            return self.defaults
        raise PolicyError(unknown("tenant", str(name), self.tenants))
