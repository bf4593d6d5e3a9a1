"""A tenant's running 99th percentile of input length."""

import math
from collections import Counter

import orjson

from sluicegate.sessions.stores import DAY, Entry, Key, SessionStore

MIN_REQUESTS = 300  # with fewer there is no percentile to speak of
WINDOW = 20_000  # past this many, older requests count half
SHARE_EVERY = 25  # until there is a percentile, which then moves slowly
BUCKETS_PER_DOUBLING = 8


class Lengths:
    """Lengths gather here and join the store's histogram in batches, off the request's path."""

    def __init__(self, store: SessionStore, key: Key) -> None:
        self._store = store
        self._key = key
        self._unshared: list[int] = []
        self.p99 = math.inf
        self._share()

    def add(self, tokens: int) -> None:
        self._unshared.append(math.ceil(math.log2(tokens + 1) * BUCKETS_PER_DOUBLING))
        if len(self._unshared) >= (SHARE_EVERY if self.p99 == math.inf else MIN_REQUESTS):
            self._share()

    def _share(self) -> None:
        batch, self._unshared = self._unshared, []

        def change(stored: bytes | None) -> Entry:
            histogram = Counter(dict(orjson.loads(stored or b"[]")))
            histogram.update(batch)
            self.p99 = _p99(histogram)
            divisor = 2 if histogram.total() > WINDOW else 1
            kept = [(bucket, count // divisor) for bucket, count in histogram.items() if count >= divisor]
            return Entry(orjson.dumps(kept), 30 * DAY)

        self._store.update(self._key, change)


def _p99(histogram: Counter[int]) -> float:
    requests, above = histogram.total(), 0
    if requests >= MIN_REQUESTS:
        for bucket in sorted(histogram, reverse=True):
            above += histogram[bucket]
            if above > requests / 100:
                return float(2 ** (bucket / BUCKETS_PER_DOUBLING))
    return math.inf
