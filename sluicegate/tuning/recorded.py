"""What the event store knows of a tenant's traffic."""

from contextlib import closing
from pathlib import Path

from sluicegate.core import InputError, Role
from sluicegate.events.settings import EventSettings
from sluicegate.events.store import EventStore
from sluicegate.events.store.database import FILE_NAME
from sluicegate.policies.loading import load_policies
from sluicegate.policies.schema import DEFAULT_TENANT, Policy
from sluicegate.policies.tenants import PolicySet
from sluicegate.tuning.examples import Example


def tenant_policy(path: Path | None, tenant: str | None) -> tuple[PolicySet, str, Policy]:
    """Records are stored by the tenant's name, so without a policy file any name gets the defaults."""
    policies = load_policies(path)
    return policies, tenant or DEFAULT_TENANT, policies.tenant(tenant if path else None)


def open_store(settings: EventSettings, state_dir: Path) -> closing[EventStore]:
    if settings.database() is None and not (state_dir / FILE_NAME).exists():
        raise InputError(f"{state_dir} holds no events; give the --state-dir and --policy of `serve`")
    return closing(EventStore.open(settings, state_dir))


def labelled_prompts(store: EventStore, tenant: str) -> list[Example]:
    """The flagged texts of the requests that were labelled in the console."""
    return [
        Example(
            {"text": found.text, "role": "user" if found.role in (Role.USER, Role.ASSISTANT) else "tool"},
            found.right,
            "console",
            f"request {found.request_id}",
        )
        for found in store.labelled(tenant)
        if found.stage == "input"
    ]
