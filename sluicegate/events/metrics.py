"""Prometheus metrics that add up across workers.

Each process counts in one dict, and where there are several, publishes it as a line of a shared file.
That costs a fraction of prometheus_client's multiprocess mode, whose mapped files crash on a full disk.
"""

import os
import secrets
import tempfile
import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path
from typing import IO, TYPE_CHECKING

import orjson

from sluicegate.events.batches import BatchQueue
from sluicegate.events.locks import locked_file
from sluicegate.events.record import Event

if TYPE_CHECKING:
    from prometheus_client import Metric

PUBLISH_SECONDS = 0.2
# Preferred to the state folder: what a full disk loses must still be counted.
MEMORY_FOLDER = Path("/dev/shm")
BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

# name: (help, labels)
COUNTERS = {
    "decisions": ("Exchanges, by what block mode would do.", ("tenant", "mode", "action", "enforced")),
    "responses": ("Exchanges, by HTTP status.", ("api", "status")),
    "findings": ("Findings that flagged, redacted or blocked.", ("tenant", "stage", "filter", "action")),
    "deep_stage": ("Exchanges in which some text reached the deep stage.", ("tenant",)),
    "unscanned": ("Exchanges in which something was not read.", ("tenant",)),
    "extra_calls": ("Upstream calls beyond one for each request.", ("tenant",)),
    "session_degraded": ("Exchanges judged while Redis was away or the disk was full.", ()),
    "alerts": ("Alerts delivered, or held back as repeats.", ("trigger", "outcome")),
    "dropped": ("Records lost because a queue was full or their destination failed.", ("kind",)),
}
HISTOGRAMS = {
    "layer_seconds": ("Time that each layer took in an exchange.", ("layer",)),
    "hold_back_seconds": ("Mean time that a streamed answer's text was held.", ()),
}
_ALWAYS_SHOWN = [
    ("session_degraded",),
    *(("dropped", kind) for kind in ("event", "transcript", "log_line", "alert", "span")),
]

# A counter's key is its name and label values. A histogram's ends in a bucket's number, or in "sum".
Key = tuple[str | int, ...]


class _Tally:
    def __init__(self) -> None:
        self.file: IO[bytes] | None = None
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self.lock = threading.Lock()
        self.counts: defaultdict[Key, float] = defaultdict(float)
        # Not the pid, which a later worker may get: a dead worker's counts must stay in the sum.
        self._name = secrets.token_hex(8).encode()
        self._file_in_use = threading.Lock()  # a lock on the file keeps out other processes only
        self.publisher: BatchQueue[None] = BatchQueue(
            "metrics", lambda _: self._publish(), capacity=1 << 20, pause=PUBLISH_SECONDS
        )

    def changed(self) -> None:
        if self.file is not None:
            self.publisher.put(None)

    def snapshot(self) -> list[tuple[Key, float]]:
        with self.lock:
            return list(self.counts.items())

    @contextmanager
    def _others(self) -> Iterator[tuple[int, list[bytes]]]:
        """The locked file, and the other processes' lines in it."""
        assert self.file is not None
        file = self.file.fileno()
        with self._file_in_use, locked_file(self.file):
            lines = os.pread(file, os.fstat(file).st_size, 0).splitlines()
            yield file, [line for line in lines if not line.startswith(self._name)]

    def _publish(self) -> None:
        own = self._name + orjson.dumps(self.snapshot())
        # With no room, the next change publishes everything.
        with suppress(OSError), self._others() as (file, lines):
            os.ftruncate(file, os.pwrite(file, b"\n".join([*lines, own]), 0))

    def totals(self) -> dict[Key, float]:
        totals: defaultdict[Key, float] = defaultdict(float, dict.fromkeys(_ALWAYS_SHOWN, 0.0))
        totals.update(self.snapshot())
        if self.file is not None:
            with self._others() as (_, lines):
                for line in lines:
                    with suppress(orjson.JSONDecodeError):  # its writer was killed halfway
                        for key, value in orjson.loads(line[len(self._name) :]):
                            totals[tuple(key)] += value
        return totals


_tally = _Tally()


def prepare(state_dir: Path, workers: int) -> None:
    """Call once before workers fork, so that any of them can report for all."""
    if workers > 1:
        # It has no name, so nothing is left behind however the processes end.
        folder = MEMORY_FOLDER if os.access(MEMORY_FOLDER, os.W_OK) else state_dir
        _tally.file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115


def flush(timeout: float = 1) -> None:
    _tally.publisher.flush(timeout)


def count(name: str, *labels: str, amount: float = 1) -> None:
    with _tally.lock:
        _tally.counts[name, *labels] += amount
    _tally.changed()


def dropped(kind: str, amount: int = 1) -> None:
    count("dropped", kind, amount=amount)


def observe(event: Event) -> None:
    counts, tenant = _tally.counts, event.tenant
    with _tally.lock:
        enforced = "true" if event.enforced else "false"
        counts["decisions", tenant, event.mode, event.verdict.action, enforced] += 1
        counts["responses", event.api, event.status] += 1
        for layer, ms in event.timings.items():
            counts["layer_seconds", layer, bisect_left(BUCKETS, ms / 1000)] += 1
            counts["layer_seconds", layer, "sum"] += ms / 1000
        if event.hold_ms is not None:
            counts["hold_back_seconds", bisect_left(BUCKETS, event.hold_ms / 1000)] += 1
            counts["hold_back_seconds", "sum"] += event.hold_ms / 1000
        for finding in event.verdict.findings:
            if finding.action.rank:
                counts["findings", tenant, finding.stage, finding.filter, finding.action] += 1
        counts["deep_stage", tenant] += event.deep
        counts["unscanned", tenant] += bool(event.unscanned)
        if event.extra_calls:
            counts["extra_calls", tenant] += event.extra_calls
        if event.session_degraded:
            counts["session_degraded",] += 1
    _tally.changed()


def losses() -> dict[str, int]:
    return {str(key[1]): int(value) for key, value in _tally.totals().items() if key[0] == "dropped"}


def exposition() -> bytes:
    """All workers' metrics, in Prometheus's text format."""
    from prometheus_client import generate_latest

    return generate_latest(_Collector())


class _Collector:
    def collect(self) -> Iterator["Metric"]:
        from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily

        series: defaultdict[str | int, dict[Key, float]] = defaultdict(dict)
        for key, value in _tally.totals().items():
            series[key[0]][key[1:]] = value
        for name, (description, labels) in COUNTERS.items():
            counter = CounterMetricFamily(f"sluicegate_{name}", description, labels=labels)
            for values, total in series[name].items():
                counter.add_metric([str(value) for value in values], total)
            yield counter
        bounds = [*(str(float(bound)) for bound in BUCKETS), "+Inf"]
        for name, (description, labels) in HISTOGRAMS.items():
            histogram = HistogramMetricFamily(f"sluicegate_{name}", description, labels=labels)
            cells = series[name]
            for values in dict.fromkeys(key[:-1] for key in cells):
                below = accumulate(cells.get((*values, bucket), 0) for bucket in range(len(bounds)))
                buckets = list(zip(bounds, below, strict=True))
                histogram.add_metric([str(value) for value in values], buckets, cells[*values, "sum"])
            yield histogram
