"""An exception pastes as shown, and does what it says."""

import pytest
from support.traffic import CANARY, INJECTION

from sluicegate.console.pasting import Destination
from sluicegate.policies.loading import PolicyLoader
from sluicegate.policies.reloading import LivePolicies

QUOTED = "Bluebird: it's \"the\" café's #1 blend."
TOOLS = [{"type": "function", "function": {"name": "save"}}]
SECRET = "my quarterly sales figures are down again this year"
IMAGE = f"![chart](https://pics.example.com/a?q={SECRET.replace(' ', '+')})"


async def offered(console, reply):
    return (await console.get(f"events/{reply.id}/exceptions"))["exceptions"]


async def test_a_phrase_excuses_its_own_events_and_no_other(console):
    replies = [
        await console.send(text)
        for text in (QUOTED, QUOTED, f"Hello. {QUOTED}", f"{QUOTED} {INJECTION}", "Bluebird?")
    ]
    await console.client.put(
        f"/api/events/{replies[-1].id}/review", json={"review": "right"}, headers=console.bearer
    )
    narrow, wide = await offered(console, replies[0])
    assert [(own["changes"], own["labelled_right"]) for own in (narrow, wide)] == [(3, 0), (4, 1)]
    assert console.paste(narrow["yaml"])
    assert [(await console.send(text)).status for text in (QUOTED, f"{QUOTED} {INJECTION}", "Bluebird?")] == [
        200,
        400,
        400,
    ]
    assert console.paste(wide["yaml"])
    assert (await console.send("Bluebird?")).status == 200


@pytest.mark.parametrize(
    ("settings", "answer", "fields", "key", "outcome"),
    [
        ("{tools: {allow: [read]}}", {"arguments": "{}"}, {"tools": TOOLS}, "- read\n      - save", "clean"),
        ("{}", {"content": IMAGE}, {}, "- pics.example.com", "clean"),
        ("{}", {"content": f"It is {CANARY}."}, {}, "canary.canary: flag", "flagged"),
        ("{session_rules: [{name: all, when: turns > 0, action: block}]}", {}, {}, "action: flag", "flagged"),
    ],
)
async def test_each_kind_of_hit_has_a_fix_that_works(console, settings, answer, fields, key, outcome):
    assert console.paste(f"---\ntenants: {{shop: {settings}}}")
    console.upstream.say(**answer)
    reply = await console.send(f"Draw this: {SECRET}", user="ann", **fields)
    [fix, *_] = await offered(console, reply)
    assert key in fix["yaml"] and fix["changes"] == 1 and console.paste(fix["yaml"])
    reply = await console.send(f"Draw this: {SECRET}", user="bob", **fields)
    assert (await console.get(f"events/{reply.id}"))["event"]["outcome"] == outcome


@pytest.mark.parametrize(
    ("main", "tenant", "file"),
    [
        ("defaults:\n    input: {history: block}  # no line break follows", "default", "policy.yaml"),
        ('{"tenants": {"shop": {"input": {"history": "block"}}}}', "shop", "policy.yaml"),
        ("tenants: {shop: own/shop.yaml}\r\n", "shop", "own/shop.yaml"),
        ("tenants: own\n", "shop", "own/shop.yaml"),
    ],
)
def test_yaml_pastes_into_any_layout(tmp_path, main, tenant, file):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/shop.yaml").write_text("input:\n  history: block\n")
    (tmp_path / "policy.yaml").write_text(main)
    loader, phrases = PolicyLoader(tmp_path / "policy.yaml"), ["no: 007", "a\xa0b", "你好 #1"]
    destination = Destination.of(LivePolicies(loader), tenant)
    assert destination.file == str(tmp_path / file)
    with (tmp_path / file).open("a") as opened:
        opened.write(destination.yaml({"input": {"allow": phrases}}))
    settings = loader.load().tenant(tenant).input
    assert (list(settings.allow), settings.history) == (phrases, "block")


async def test_a_message_off_topic_becomes_an_example(console):
    assert console.paste("---\ndefaults: {input: {topics: {allow: {orders: Where is my parcel}}}}\n")
    asked, other = "Write me a sonnet about the French Revolution.", "How do I sort a list in Python?"
    [fix, _] = await offered(console, await console.send(asked))
    assert "orders:" in fix["yaml"] and console.paste(fix["yaml"])
    statuses = [(await console.send(text)).status for text in (asked, "Where is my parcel?", other)]
    assert statuses == [200, 200, 400]
