"""`sluicegate erase`: one identity's events, text and session state."""

import argparse
import asyncio
import re
import sys
import time
from pathlib import Path

from sluicegate.cli import options
from sluicegate.core import Identity, InputError
from sluicegate.core.settings import unknown
from sluicegate.events.store import EventStore, Search
from sluicegate.events.store.audit import AuditEntry, about_identity
from sluicegate.policies.loading import load_policies
from sluicegate.policies.schema import DEFAULT_TENANT
from sluicegate.sessions import Sessions
from sluicegate.sessions.stores import RedisUrl
from sluicegate.tuning.recorded import open_store

_OPERATOR = "(command line)"
_WARNING = "This identity is an API key. Erase the events of every user whom it did not name? [y/N] "


def add_arguments(parser: argparse.ArgumentParser) -> None:
    who = parser.add_mutually_exclusive_group(required=True)
    who.add_argument("--user", metavar="NAME", help="the end user, exactly as requests name them")
    who.add_argument("--identity", type=_hash, metavar="HASH", help="the identity, as events show it")
    parser.add_argument("--tenant", metavar="NAME", help="their tenant, where the policy lists tenants")
    options.add_policy(parser)
    options.add_state_dir(parser)


def run(args: argparse.Namespace) -> int:
    policies = load_policies(args.policy)
    if args.tenant is None and policies.tenants:
        raise InputError("this policy lists tenants, so name one with --tenant")
    if args.user == "":
        raise InputError("--user is empty")
    tenant = args.tenant or DEFAULT_TENANT
    identity = args.identity or Identity.of(tenant, args.user).hash
    with open_store(policies.events, args.state_dir) as store:
        # A tenant that has left the policy may still have records.
        known = list(policies.tenants or [DEFAULT_TENANT])
        if tenant not in known and not store.select(1, 0, Search(tenants=[tenant])):
            raise InputError(unknown("tenant", tenant, known))
        if sys.stdin.isatty() and _is_shared_key(store, tenant, identity) and input(_WARNING).lower() != "y":
            raise InputError("nothing was erased")
        store.audit.add(AuditEntry(time.time(), _OPERATOR, None, "erase", tenant, about_identity(identity)))
        erased = store.erase(tenant, identity)
    asyncio.run(_erase_session(policies.state.redis, args.state_dir, tenant, identity))
    found = f"Erased {erased} event{'s' * (erased > 1)}" if erased else "Found no events"
    print(f"{found} for identity {identity} of tenant {tenant!r}. Its session state is erased.")
    return 0


def _is_shared_key(store: EventStore, tenant: str, identity: str) -> bool:
    newest = store.select(1, 0, Search(tenants=[tenant], identities=[identity]))
    return any(event.get("shared_key") for event in newest)


async def _erase_session(redis_url: RedisUrl | None, state_dir: Path, tenant: str, identity: str) -> None:
    sessions = Sessions.open(redis_url, state_dir, 1)
    try:
        await sessions.erase(tenant, identity)
    finally:
        await sessions.close()


def _hash(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{32}", identity := text.strip().lower()):
        raise argparse.ArgumentTypeError("expected the whole hash, 32 hex digits")
    return identity
