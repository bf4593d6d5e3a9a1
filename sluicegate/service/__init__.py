"""The running process: listeners, workers, reload and drain."""

import contextlib
import resource
import secrets
import sys
from collections.abc import Callable
from pathlib import Path

from sluicegate.console.access import TOKEN_VARIABLE
from sluicegate.core import InputError
from sluicegate.core.secrets import find_secret
from sluicegate.events import logs, metrics
from sluicegate.policies.loading import PolicyLoader
from sluicegate.policies.reloading import LivePolicies
from sluicegate.service.listeners import Listeners
from sluicegate.service.supervisor import Supervisor
from sluicegate.service.worker import Worker

MACOS_OPEN_MAX = 10_240


def serve(
    loader: PolicyLoader,
    *,
    host: str,
    port: int,
    admin_port: int,
    workers: int,
    state_dir: Path,
    greeting: Callable[[str], str] | None = None,
) -> int:
    """Run until SIGTERM or SIGINT. `greeting` gets the base URL, and adds to what is said once ready."""
    if workers > 1 and sys.platform != "linux":
        # Elsewhere, one of the sockets that share a port gets every connection.
        raise InputError("--workers above 1 needs Linux")
    policies = LivePolicies(loader)
    listeners = Listeners(host, port, admin_port, workers, policies.current.server)
    listeners.check(policies.current)
    try:
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {state_dir} for state: {error.strerror}; set --state-dir") from None
    _allow_many_sockets()
    logs.configure()
    metrics.prepare(state_dir, workers)
    given_token = find_secret(TOKEN_VARIABLE)
    token = given_token or secrets.token_urlsafe(24)

    def announce() -> None:
        console = f"(token in {TOKEN_VARIABLE})" if given_token else f"(admin token: {token})"
        use = f"Set base_url to {listeners.url}/v1"
        if not any(policy.upstream for policy in policies.current.all):
            use = f"With no upstream, it is a guardrail service only, at {listeners.url}"
        lines = [
            f"Sluicegate is ready. {use}",
            f"Console: {listeners.admin_url}/{'' if given_token else f'#token={token}'} {console}",
            *([greeting(f"{listeners.url}/v1")] if greeting else []),
        ]
        print(*lines, sep="\n", file=sys.stderr, flush=True)

    worker = Worker(policies, listeners, state_dir, None if given_token else token)
    if workers == 1:
        worker.run(0, announce)
        return 0
    worker.preload()
    return Supervisor(worker, policies, listeners).run(announce)


def _allow_many_sockets() -> None:
    """An open stream takes two descriptors, and the usual soft limit is 1,024 or less."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS reports no hard limit, but refuses a soft one over its own maximum.
    for soft in (MACOS_OPEN_MAX, hard) if hard == resource.RLIM_INFINITY else (hard,):
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
