"""Against a real Sentinel, with a master and its replica."""

import pytest
from support.exchanges import exchange, policy_with
from support.redis_server import RedisServer, unused_port
from support.service import until

from sluicegate.core import InputError
from sluicegate.policies.schema.state import StateSettings
from sluicegate.sessions import Sessions

POLICY = policy_with({"name": "strikes", "when": "refusals >= 1", "action": "block"})


async def test_state_follows_the_master_through_a_failover(connect, tmp_path_factory):
    folder = tmp_path_factory.mktemp
    quick = "--repl-diskless-sync-delay", "0"
    with (
        RedisServer(folder("master"), *quick, password="p@ss") as master,
        RedisServer(
            folder("replica"),
            "--replicaof",
            "127.0.0.1",
            str(master.port),
            "--masterauth",
            "p@ss",
            password="p@ss",
        ) as replica,
    ):
        await until(lambda: replica.client.info("replication")["master_link_status"] == "up")
        config = folder("sentinel") / "sentinel.conf"
        config.write_text(f"""
            sentinel monitor main 127.0.0.1 {master.port} 1
            sentinel auth-pass main p@ss
            sentinel down-after-milliseconds main 2000
            sentinel failover-timeout main 5000
        """)
        with RedisServer(config.parent, "--sentinel", config=config, password="watch") as sentinel:
            # The first Sentinel in the list is down.
            hosts = f"127.0.0.1:{unused_port()},127.0.0.1:{sentinel.port}"
            url = StateSettings(
                redis_url=f"redis+sentinel://:p%40ss@{hosts}/main/2?sentinel_password=watch"
            ).redis_url
            here = connect(url)
            assert not (await exchange(here, POLICY, "one", refused=True)).degraded
            await until(lambda: replica.client.info("keyspace").get("db2", {}).get("keys") == 3)
            await until(lambda: sentinel.client.sentinel_slaves("main"))

            master.stop()
            here.claim("resp_1", "ann")
            await until(lambda: replica.client.info("keyspace")["db2"]["keys"] == 4 and not here.degraded)
            there = connect(url)
            assert await there.blocked_for("default", "alice")
            assert await there.owner_of("resp_1") == "ann"


@pytest.mark.parametrize("rest", ["host", "/main", "host:port/main", "a,,b/main", ":secret@host/main/first"])
def test_a_bad_url_gets_an_example_and_is_not_quoted(rest):
    with pytest.raises(InputError, match=r"such as .*redis\+sentinel://") as raised:
        Sessions.open(f"redis+sentinel://{rest}", None, 1)
    assert "secret" not in str(raised.value)
