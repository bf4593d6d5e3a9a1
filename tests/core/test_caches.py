from sluicegate.core.caches import FairCache, SizedCache


def kept(cache, owner, count):
    return [number for number in range(count) if cache.get((owner, number))]


def fill(cache, owner, count):
    for number in range(count):
        cache.add((owner, number), "verdict", owner)


def test_a_flood_drops_its_own_entries():
    cache = FairCache(10)
    fill(cache, "quiet", 4)
    fill(cache, "flood", 1000)
    assert (kept(cache, "quiet", 4), kept(cache, "flood", 1000)) == ([0, 1, 2, 3], [*range(994, 1000)])


def test_a_newcomer_takes_room_from_what_was_used_least_recently():
    cache = FairCache(10)
    fill(cache, "first", 10)
    cache.get(("first", 0))
    fill(cache, "second", 3)
    fill(cache, "second", 3)
    assert (kept(cache, "first", 10), kept(cache, "second", 3)) == ([0, *range(4, 10)], [0, 1, 2])


def test_sizes_bound_a_sized_cache():
    cache = SizedCache(10, len)
    for key in "abc":
        cache.add(key, "xxx")
    cache.get("a")
    cache.add("d", "xxx")
    cache.add("huge", "x" * 11)
    assert [key for key in ("a", "b", "c", "d", "huge") if cache.get(key)] == ["a", "c", "d"]
