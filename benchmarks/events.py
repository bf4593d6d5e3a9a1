"""What an event costs, and how quick the console's queries are over a million of them.

python -m benchmarks.events [--events N] [--database-url URL] [--state-dir DIR] > /dev/null
"""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from sluicegate.core import Action, Finding, Identity, Message, Role, Verdict
from sluicegate.core.findings import Effect
from sluicegate.events import logs
from sluicegate.events.record import Event, Transcript
from sluicegate.events.recorder import Recorder
from sluicegate.events.settings import EventSettings
from sluicegate.events.store import EventStore, Search, texts
from sluicegate.events.store.database import Database
from sluicegate.events.store.rows import COLUMNS
from sluicegate.events.summary import summarise

WEEK = 7 * 86400
PACED_EVENTS, BURST, BURST_SECONDS = 9000, 30, 0.02
FLAGGED_SHARE = 0.03
SAMPLE = 10_000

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
        effects={"input": (Effect.REFUSED, False)} if flagged else {},
        conversation=chance.getrandbits(32),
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


def fill(store: EventStore, database: Database, count: int) -> None:
    """Records a sample, and copies it by SQL. Each hit gets a text of its own, and a shared history."""
    start, copies = time.time() - WEEK, max(count // SAMPLE, 1)
    for number in range(min(count, SAMPLE)):
        event = made_up_event(start + WEEK / copies * number / SAMPLE, chance.random() < FLAGGED_SHARE)
        store.add(event, summarise(event))
    store.flush(600)
    changed = {"request_id": "request_id || ?", "time": "time + ?", "hit_group": "hit_group || ?"}
    sample = (
        f"SELECT {', '.join(changed.get(name, name) for name in COLUMNS)} FROM events WHERE id <= {SAMPLE}"
    )
    for copy in range(1, copies):
        shift = WEEK / copies * copy
        database.change(
            f"INSERT INTO events ({', '.join(COLUMNS)}) {sample} ORDER BY time", f"-{copy}", shift, f"-{copy}"
        )
    hits = database.rows(
        "SELECT request_id, tenant, identity, time FROM events WHERE review IS NOT NULL AND id > ?", SAMPLE
    )
    for first in range(0, len(hits), 1000):
        with database.transaction() as connection:
            texts.save(connection, [made_up_transcript(*hit) for hit in hits[first : first + 1000]])


def made_up_transcript(request_id: str, tenant: str, identity: str, when: float) -> texts.KeptTranscript:
    words = " ".join(f"word{int(50_000 ** chance.random())}" for _ in range(100))
    messages = [f"flagged {words}", *(f"the history of message {number} " * 100 for number in range(4))]
    passages = [
        {"stage": "input", "index": index, "role": "user", "offset": 0, "length": len(text), "text": text}
        for index, text in enumerate(messages)
    ]
    return texts.KeptTranscript(request_id, tenant, identity, when + 2 * WEEK, passages)


def time_queries(store: EventStore) -> None:
    """A search that finds nothing is the slowest, since it reads a whole index."""
    [event] = store.select(1)
    searches = {
        "The newest": Search(),
        "One request": Search(request_id=event["request_id"]),
        "A small tenant": Search(tenants=["tenant-7"]),
        "Two small tenants": Search(tenants=["tenant-7", "tenant-8"]),
        "An unknown user of a tenant": Search(tenants=["busy"], identities=["never seen"]),
        "A conversation": Search(tenants=["busy"], identities=[event["identity"]], conversation=1),
        "An unknown model": Search(tenants=["busy"], model="never seen"),
        "A rare outcome": Search(outcome="upstream_error"),
        "A model and a rare outcome": Search(model="gpt-4o-mini", outcome="off"),
        "Clean, a week ago": Search(outcome="clean", before=time.time() - WEEK * 0.9),
        "A rule and a stage": Search(rule="signature.rule-7", stage="output"),
        "A common word": Search(words="flagged"),
        "A word in every history": Search(words="history"),
        "Rare words": Search(words="word1 word40000"),
        "Every filter": Search(
            tenants=["busy"],
            outcome="would_block",
            stage="input",
            rule="signature",
            model="x",
            words="flagged",
        ),
    }
    queries: dict[str, Callable[[], object]] = {
        name: partial(store.select, 51, 0, own) for name, own in searches.items()
    }
    for name, search in {
        "The queue": Search(),
        "The queue, by a common word": Search(words="flagged"),
    }.items():
        queries[name] = partial(store.groups, 51, 0, replace(search, review="open"))
        queries[f"{name}: counts"] = partial(store.reports.reviews, search)
    queries["An unknown user of any tenant"] = lambda: store.select(51, 0, store.of_user(Search(), "nobody"))
    queries["A rare user of any tenant"] = lambda: store.select(51, 0, store.of_user(Search(), "19000"))
    queries["A week's overview"] = partial(store.reports.traffic, "7d", None)
    queries["Who is blocked"] = partial(store.reports.sanctioned, None, 1000)
    for name, query in queries.items():
        wall, cpu = min(timed(query) for _ in range(3))
        report(name, wall * 1000, f"ms ({cpu * 1000:.1f} of this process's CPU)")


def timed(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def report(name: str, value: float, unit: str) -> None:
    print(f"{name:38}{value:8.1f} {unit}", file=sys.stderr)  # stdout has the log


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--database-url", help="an empty PostgreSQL database to fill (default: SQLite)")
    parser.add_argument("--state-dir", type=Path, help="keep the SQLite file here, to fill it only once")
    args = parser.parse_args()
    logs.configure()
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.state_dir or Path(temporary)
        recorder = Recorder(EventSettings(database_url=args.database_url), folder)
        if not recorder.store.select(1):
            with closing(Database(args.database_url, folder)) as database:
                fill(recorder.store, database, args.events)
            if args.database_url:
                import psycopg

                with psycopg.connect(args.database_url, autocommit=True) as connection:
                    connection.execute("VACUUM ANALYZE")  # as autovacuum would have by now
        time_queries(recorder.store)
        for hits in (False, True):
            cost_of_an_event(recorder, hits)
        asyncio.run(recorder.close())
        report("The state folder", sum(file.stat().st_size for file in folder.iterdir()) / 1e6, "MB")


if __name__ == "__main__":
    main()
