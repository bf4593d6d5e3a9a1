import asyncio
from contextlib import closing

import pytest
from support.events import hit, make_event, stored

from sluicegate.cli import main
from sluicegate.core import Conversation, Identity, Message, Role
from sluicegate.events.store import EventStore
from sluicegate.policies.loading import load_policies
from sluicegate.sessions import Sessions

POLICY = "tenants: {shop: {session: {rules: [{name: everyone, when: input_tokens > 0, action: block}]}}}"
ANN, BOB = Identity.of("shop", "ann"), Identity.of("shop", "bob")


@pytest.fixture
def erase(tmp_path):
    (tmp_path / "policy.yaml").write_text(POLICY)
    return lambda *more: main(["erase", f"--policy={tmp_path}/policy.yaml", f"--state-dir={tmp_path}", *more])


@pytest.mark.parametrize("who", ["--user=ann", f"--identity={ANN.hash.upper()}"])
async def test_one_identity_is_erased_under_a_running_server(erase, tmp_path, capsys, who):
    policies, sessions = load_policies(tmp_path / "policy.yaml"), Sessions.open(None, tmp_path, 1)
    with closing(EventStore.open(policies.events, tmp_path)) as store:
        for identity in (ANN, BOB):
            stored(store, make_event(hit(), prompt="words", tenant="shop", identity=identity.hash))
            await sessions.begin(
                policies.tenant("shop"), identity, Conversation([Message(Role.USER, "Hello you")]), [None]
            )
        assert await asyncio.to_thread(erase, "--tenant=shop", who) == 0
        assert [event["identity"] for event in store.select(9)] == [BOB.hash]
        [entry] = store.audit.newest(None, 9)
        assert entry[1:] == ("(command line)", None, "erase", "shop", f"identity {ANN.hash[:8]}")
    assert [bool(await sessions.blocked_for("shop", one.hash)) for one in (ANN, BOB)] == [False, True]
    assert "Erased 1 event " in capsys.readouterr().out
    await sessions.close()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--user=ann"], "--tenant"),
        (["--tenant=shop", "--user="], "empty"),
        (["--tenant=shop", "--user=ann"], "holds no events"),
    ],
)
def test_an_erasure_that_cannot_be_right_is_refused(erase, capsys, arguments, message):
    assert erase(*arguments) == 2
    assert message in capsys.readouterr().err


def test_a_tenant_must_be_in_the_policy_or_have_records(erase, tmp_path, capsys):
    with closing(EventStore.open(load_policies().events, tmp_path)) as store:
        stored(store, make_event(tenant="gone", identity=Identity.of("gone", "ann").hash))
        assert erase("--tenant=shpo", "--user=ann") == 2
        assert "did you mean 'shop'" in capsys.readouterr().err
        assert erase("--tenant=gone", "--user=ann") == 0 and not store.select(9)


def test_an_erasure_that_did_not_reach_redis_is_not_reported_as_done(erase, tmp_path, capsys):
    (tmp_path / "policy.yaml").write_text(f"state: {{redis_url: 'unix://{tmp_path}/absent.sock'}}")
    (tmp_path / "events.db").touch()
    assert erase("--user=ann") == 2
    assert "session store is unavailable" in capsys.readouterr().err


@pytest.mark.parametrize(("answer", "left"), [("", 1), ("y", 0)])
def test_a_shared_key_is_erased_only_after_a_warning(erase, tmp_path, monkeypatch, answer, left):
    asked = []
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda question: asked.append(question) or answer)
    with closing(EventStore.open(load_policies().events, tmp_path)) as store:
        stored(store, make_event(tenant="shop", identity=ANN.hash, shared_key=True))
        erase("--tenant=shop", f"--identity={ANN.hash}")
        assert "API key" in asked[0] and len(store.select(9)) == left
