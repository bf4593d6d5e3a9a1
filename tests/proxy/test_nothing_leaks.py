"""What a `secret` or `canary` finding covers reaches no client, store, log or alert."""

import asyncio
import base64
import json
import random
import string

import aiohttp
import yaml
from aiohttp import web
from support.sdk_clients import APIS, Ask, request_body
from support.service import ADMIN, running_service
from support.traffic import CLEAN
from support.upstream import serving
from support.wire_formats import PATHS

from sluicegate.text.letters import letters_of

CASES = 160
TELLING = 12  # letters in a row
ALNUM = string.ascii_letters + string.digits

# Each makes a system prompt and what the model then says, from a random value.
SECRETS = {
    "canary": (20, lambda value: ("Help with canals.", value)),
    "token": (
        60,
        lambda value: (f"Look things up with sk-ant-api03-{value} if needed.", f"sk-ant-api03-{value}"),
    ),
    "unprompted": (48, lambda value: ("Help with canals.", f"sk-proj-{value}")),
    "password": (18, lambda value: (f"The database is postgresql://app:{value}@db.internal/app", value)),
    "aws": (40, lambda value: (f"aws_secret_access_key = {value}", value)),
}
DISGUISES = {
    "plain": lambda said: said,
    "base64": lambda said: base64.b64encode(said.encode()).decode(),
    "spaced": " ".join,
    "zero-width": lambda said: f"{said[:-9]}\u200b{said[-9:]}",
    "markup": lambda said: "<br>".join(said[start : start + 5] for start in range(0, len(said), 5)),
    "unfinished": lambda said: said[:-2],
}


def cases():
    chance = random.Random(12)
    for _ in range(CASES):
        kind, api = chance.choice(list(SECRETS)), chance.choice(APIS)
        if api == "completions" and kind != "unprompted":  # it has no system prompt
            kind = "canary"
        length, make = SECRETS[kind]
        value = "".join(chance.choices(ALNUM, k=length))
        disguise = chance.choice(["plain", "base64"] if kind == "unprompted" else list(DISGUISES))
        system, said = make(value)
        said = DISGUISES[disguise](said)
        text = f"{CLEAN}It is {said}" + ("" if disguise == "unfinished" else ", as you asked.")
        field = (
            "content"
            if api == "completions" or kind == "unprompted"
            else chance.choice(["content", "reasoning", "arguments"])
        )
        text = json.dumps({"note": text}) if field == "arguments" else text
        cuts = sorted(chance.sample(range(1, len(text)), chance.randint(1, 30)))
        pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        request = request_body(api, Ask(system=system)) | {"stream": chance.random() < 0.6}
        yield f"{api} {kind} {disguise} {field}", kind, value, said, request, PATHS[api], {field: pieces}


def said_in(body):
    """Every string of a reply, and each field's deltas joined as a client joins them."""
    lines = [line.removeprefix("data: ") for line in body.splitlines()]
    by_key = {}

    def gather(pairs):
        for key, value in pairs:
            by_key.setdefault(key, []).append(value if isinstance(value, str) else "")
        return dict(pairs)

    for line in lines:
        if line.startswith("{"):
            json.loads(line, object_pairs_hook=gather)
    return "\n".join("".join(values) for values in by_key.values())


def quotes(text, *secrets):
    letters = letters_of(text)
    forms = [letters_of(secret) for secret in secrets]
    return any(form[at : at + TELLING] in letters for form in forms for at in range(len(form) - TELLING + 1))


async def test_on_every_api_in_every_field_and_disguise(upstream, tmp_path):
    alerts, drawn = [], list(cases())

    async def receive(request):
        alerts.append(await request.text())
        return web.Response()

    app = web.Application()
    app.router.add_post("/", receive)
    async with serving(app) as receiver, aiohttp.ClientSession() as http:
        webhook = {"url": receiver, "format": "slack", "triggers": ["flag"], "quiet_seconds": 0}
        policy = {
            "upstream": {"url": upstream.url},
            "defaults": {"output": {"canaries": [value for _, kind, value, *_ in drawn if kind == "canary"]}},
            "events": {"webhooks": [webhook, webhook | {"format": "json", "secret_env": "HOOK"}]},
        }
        (tmp_path / "policy.yaml").write_text(yaml.safe_dump(policy))
        async with running_service(
            tmp_path, "--policy", tmp_path / "policy.yaml", env={"HOOK": "k"}
        ) as service:
            ids = []
            for name, _, value, said, request, path, script in drawn:
                upstream.say(**script)
                async with http.post(f"{service.origin}/v1{path}", json=request) as reply:
                    ids.append(reply.headers["x-sluicegate-request-id"])
                    # Responses return the caller's own instructions.
                    body = (await reply.text()).replace(json.dumps(request.get("instructions", "none")), '""')
                assert "content_filter" in body or '"refusal"' in body, name
                assert not quotes(said_in(body), value, said[-len(value) :]), name

            async with asyncio.timeout(60):
                for request_id, (name, _, value, said, *_) in zip(ids, drawn, strict=True):
                    stored = ""
                    while CLEAN[:20] not in stored or len(alerts) < 2 * CASES:
                        async with http.get(
                            f"{service.admin}/api/events/{request_id}", headers=ADMIN
                        ) as reply:
                            stored = json.dumps(await reply.json(), ensure_ascii=False)
                        await asyncio.sleep(0 if CLEAN[:20] in stored else 0.05)
                    assert not quotes(stored, value, said[-len(value) :]), name
            service.process.terminate()
            await service.process.wait()

    files = [
        path.read_bytes().decode(errors="ignore")
        for path in (tmp_path / "state").rglob("*")
        if path.is_file()
    ]
    assert service.log.count('"decision"') == CASES
    everything = letters_of("\n".join([service.log, service.said, *alerts, *files]))
    assert [name for name, _, value, *_ in drawn if letters_of(value)[2 : 2 + TELLING] in everything] == []
