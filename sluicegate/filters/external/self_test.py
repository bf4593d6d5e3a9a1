"""Tries service guards when a policy loads. A wrong setup refuses the policy; an outage is only logged."""

import asyncio
import logging
import threading
from collections.abc import Callable, Collection

from sluicegate.core import DetectorError, ModelError
from sluicegate.filters.external.base import Guard, Outage
from sluicegate.filters.external.settings import GuardSettings

DEADLINE_SECONDS = 1.5  # for all guards together, since a start or a reload waits

# Not structlog, which prints to standard output until `serve` configures it.
log = logging.getLogger(__name__)


def run_self_tests(guards: Collection[Guard], build: Callable[[GuardSettings], Guard]) -> None:
    # An HTTP client belongs to one event loop, so each test runs on a copy of its guard.
    copies = {guard: build(guard.settings) for guard in guards}
    late = Outage(f"it gave no answer in {DEADLINE_SECONDS:g} s")
    failures: dict[Guard, DetectorError | None] = dict.fromkeys(guards, late)

    async def test(guard: Guard) -> None:
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                await copies[guard].self_test()
            failures[guard] = None
        except TimeoutError:
            pass
        except DetectorError as error:
            failures[guard] = error
        finally:
            await copies[guard].close()

    async def test_all() -> None:
        await asyncio.gather(*map(test, guards))

    # A thread, as the caller may be inside an event loop. A daemon, as a DNS lookup cannot be cancelled.
    thread = threading.Thread(target=lambda: asyncio.run(test_all()), name="guard-self-test", daemon=True)
    thread.start()
    thread.join(DEADLINE_SECONDS)

    for guard, failure in list(failures.items()):
        if isinstance(failure, Outage):
            log.warning("guard %r could not be tested: %s", guard.name, failure)
        elif failure and guard.settings.on_error == "allow":
            log.warning("guard %r fails its self-test: %s", guard.name, failure)
        elif failure:
            raise ModelError(f"guard {guard.name!r} fails its self-test: {failure}")
        guard.needs_self_test = False
