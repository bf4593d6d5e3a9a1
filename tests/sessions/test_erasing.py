import sqlite3
import time
from contextlib import closing

from support.exchanges import ALICE, BOB, answered, exchange, fired, policy_with, said
from support.service import until

from sluicegate.core import Conversation
from sluicegate.sessions import Outcome

KNOWN = policy_with(
    {"name": "identity", "when": "refusals > 0"},
    {"name": "conversation", "when": "refusals > 0", "scope": "conversation"},
)


async def remembered(sessions, who=ALICE):
    return set(fired(await exchange(sessions, KNOWN, "one", answered(), "two", who=who)))


def kinds_kept(folder):
    with closing(sqlite3.connect(folder / "sessions/state.db")) as connection:
        return {kind for (kind,) in connection.execute("SELECT kind FROM entries")}


async def test_conversations_are_erased_with_their_identity(replicas):
    for who in (ALICE, BOB):
        await exchange(replicas[0], KNOWN, "one", refused=True, who=who)
    await replicas[1].erase("default", "alice")
    assert await remembered(replicas[0]) == set()
    assert await remembered(replicas[0], BOB) == {"identity", "conversation"}


async def test_an_exchange_that_was_open_leaves_nothing_and_a_later_one_counts(replicas):
    here, (message, scores), arrived = replicas[0], said("one"), time.time()
    answering = await here.begin(KNOWN, ALICE, Conversation([message]), [scores])
    await replicas[1].erase("default", "alice")
    scanned_late = await here.begin(KNOWN, ALICE, Conversation([message]), [scores], arrived)
    for turn in (answering, scanned_late):
        here.conclude(turn, Outcome(refused=True))
    await here.store.flush()
    assert await remembered(here) == set()
    await exchange(here, KNOWN, "three", refused=True)
    assert await remembered(replicas[1]) == {"identity"}


async def test_every_replicas_own_copy_is_erased(connect, redis_server, tmp_path):
    await exchange(connect(redis_server.url, tmp_path), KNOWN, "one", refused=True)
    assert kinds_kept(tmp_path) == {"identity", "conversation", "lengths"}
    await connect(redis_server.url).erase("default", "alice")
    await until(lambda: kinds_kept(tmp_path) == {"erasure", "lengths"})
    assert not redis_server.client.keys("*:identity:*") + redis_server.client.keys("*:conversation:*")
    assert all(redis_server.client.ttl(key) > 0 for key in redis_server.client.scan_iter())
