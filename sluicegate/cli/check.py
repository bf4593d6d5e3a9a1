import argparse
import re
import sys
from pathlib import Path
from typing import Any

import yaml

from sluicegate.core import STAGES
from sluicegate.engine import Detectors, Engine
from sluicegate.policies.loading import PolicyLoader
from sluicegate.policies.modes import Stages
from sluicegate.policies.schema import Policy
from sluicegate.service.listeners import tls_context
from sluicegate.sessions import Sessions

# A password before a URL's host, and a credential in its query.
_URL_SECRET = re.compile(
    r"(://[^/\s:@]*:)[^/\s]*(?=@)|([?&][\w-]*(?:password|key|token|secret|sig)=)[^&\s']+", re.IGNORECASE
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the policy file")
    parser.add_argument("--tenant", metavar="NAME", help="print this tenant's policy alone")


def run(args: argparse.Namespace) -> int:
    policies = PolicyLoader(args.file, serving=True).load()
    if not (policies.keyless or policies.keys):
        print("sluicegate: this policy lists no keys, so every caller will get 401", file=sys.stderr)
    if args.tenant:
        effective = _effective(policies.tenant(args.tenant))
    else:
        effective = {
            "defaults": _effective(policies.defaults),
            "tenants": {name: _effective(policy) for name, policy in policies.tenants.items()},
            **{
                name: getattr(policies, name).model_dump(mode="json")
                for name in ("state", "events", "server")
            },
        }
        if policies.keyless:
            del effective["tenants"]
    # What `serve` would refuse, such as a guard's model or a tenant's head, fails here too.
    tls_context(policies.server)
    sessions = Sessions.open(policies.state.redis, None, 1)  # which connects only when it is used
    Engine(Detectors.load(policies.server), sessions).prepare(policies.all)
    print(
        _URL_SECRET.sub(r"\1\2hidden", yaml.safe_dump(effective, sort_keys=False, allow_unicode=True)),
        end="",
    )
    return 0


def _effective(policy: Policy) -> dict[str, Any]:
    settings = policy.model_dump(mode="json", exclude_none=True)
    for stage in STAGES:
        settings[stage] = {"mode": Stages.of(policy).mode_of(stage), **settings[stage]}
    return settings
