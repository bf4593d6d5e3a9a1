"""What an event costs, and how quick the console's queries are over a million of them.

python -m benchmarks.events [--events N] [--database-url URL] > /dev/null
"""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from sluicegate.core import Action, Finding, Identity, Message, Role, Verdict
from sluicegate.events import logs
from sluicegate.events.record import Event, Transcript
from sluicegate.events.recorder import Recorder
from sluicegate.events.settings import EventSettings
from sluicegate.events.store import EventStore
from sluicegate.events.summary import summarise

WEEK = 7 * 86400
PACED_EVENTS, BURST, BURST_SECONDS = 9000, 30, 0.02
FLAGGED_SHARE = 0.03

chance = random.Random(0)


def made_up_event(when: float, flagged: bool = False) -> Event:
    """One tenant sends 70% of the traffic and 50 share the rest. There are 20,000 users."""
    tenant = "busy" if chance.random() < 0.7 else f"tenant-{chance.randrange(50)}"
    findings = [Finding("signature", f"rule-{chance.randrange(30)}", 0.9, action=Action.BLOCK, index=0)]
    return Event(
        request_id=f"{int(when * 1000):012x}{chance.getrandbits(80):020x}",
        time=when,
        tenant=tenant,
        identity=Identity.of(tenant, str(int(chance.random() ** 3 * 20_000))).hash,
        api="chat",
        model="gpt-4o-mini",
        mode="log",
        verdict=Verdict.of(findings if flagged else []),
        enforced=False,
        status=200,
        scores={
            layer: chance.random() ** 4 for layer in ("input", "output", "signature", "fast", "perplexity")
        },
        timings={layer: chance.random() for layer in ("input", "session", "output")},
        hold_ms=chance.random() * 20,
        transcript=Transcript([Message(Role.USER, "flagged words " * 30)], [], str, 8) if flagged else None,
    )


def cost_of_an_event(recorder: Recorder, hits: bool) -> None:
    events = [made_up_event(time.time(), hits) for _ in range(PACED_EVENTS // 10 if hits else PACED_EVENTS)]
    everywhere, here, waits = time.process_time(), time.thread_time(), []
    for number, event in enumerate(events):
        started = time.perf_counter()
        recorder.record(event)
        waits.append(time.perf_counter() - started)
        if number % BURST == 0:
            time.sleep(BURST_SECONDS)
    recorder.store.flush()
    logs.flush()
    name = "A hit, with its journal entries" if hits else "A clean event"
    report(f"{name}, all threads", (time.process_time() - everywhere) / len(events) * 1e6, "µs of CPU")
    report("  on the caller's thread", (time.thread_time() - here) / len(events) * 1e6, "µs of CPU")
    report("  the caller's median wait", sorted(waits)[len(waits) // 2] * 1e6, "µs")


def fill(store: EventStore, count: int) -> None:
    start = time.time() - WEEK
    for number in range(count):
        event = made_up_event(start + WEEK * number / count, chance.random() < FLAGGED_SHARE)
        store.add(event, summarise(event))
        if number % 5000 == 0:
            store.flush(600)
    store.flush(600)


def time_queries(store: EventStore) -> None:
    [event] = store.select(1, tenant="busy")
    queries: dict[str, Callable[[], object]] = {
        "The newest 100": lambda: store.select(100),
        "One request": lambda: store.select(1, request_id=event["request_id"]),
        "A rare identity's timeline": lambda: store.select(50, tenant="busy", identity="never seen"),
        "A small tenant's review queue": lambda: store.select(50, tenant="tenant-7", review="open"),
        "The queue's counts": lambda: store.reports.reviews(None),
        "A week's overview": lambda: store.reports.traffic("7d", None),
        "The threshold slider": lambda: store.reports.histogram("7d", "busy", "input"),
    }
    for name, query in queries.items():
        wall, cpu = time.perf_counter(), time.process_time()
        query()
        report(
            name, (time.perf_counter() - wall) * 1000, f"ms ({(time.process_time() - cpu) * 1000:.1f} of CPU)"
        )


def report(name: str, value: float, unit: str) -> None:
    print(f"{name:32}{value:8.1f} {unit}", file=sys.stderr)  # stdout has the log


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--database-url", help="an empty PostgreSQL database to fill (default: SQLite)")
    args = parser.parse_args()
    logs.configure()
    with tempfile.TemporaryDirectory() as folder:
        recorder = Recorder(EventSettings(database_url=args.database_url), Path(folder))
        fill(recorder.store, args.events)
        time_queries(recorder.store)
        for hits in (False, True):
            cost_of_an_event(recorder, hits)
        asyncio.run(recorder.close())
        report("The state folder", sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6, "MB")


if __name__ == "__main__":
    main()
