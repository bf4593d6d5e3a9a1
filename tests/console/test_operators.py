"""Roles, tenants, the sign-in proxy and the audit log."""

from itertools import product

import pytest
from support.traffic import INJECTION

from sluicegate.console.app import ROUTES

OPERATORS = """---
server:
  operators:
    vi: {role: view, tenants: shop, token_env: VI}
    re: {role: review, tenants: [shop], token_env: RE}
    ad: {role: admin, tenants: [shop], token_env: AD}
    all: {role: view, tenants: "*", token_env: ALL}
    Ann@example.com: {role: review, tenants: shop}
"""


@pytest.fixture
async def ask(console, monkeypatch):
    for name in ("vi", "re", "ad", "all"):
        monkeypatch.setenv(name.upper(), f"token-{name}")
    assert console.paste(OPERATORS)

    async def ask(who, method, path, body=None, headers=None, **query):
        headers = (headers or {}) | ({"Authorization": f"Bearer token-{who}"} if who else {})
        reply = await console.client.request(method, path, params=query, json=body, headers=headers)
        return reply.status, await reply.text()

    return ask


async def test_an_operator_for_one_tenant_reaches_nothing_of_another(console, ask):
    identity = await console.block("mallory")
    theirs = await console.send(f"{INJECTION} Vaultword", tenant="bank", user="eve", model="bankmodel")
    ours = await console.send(INJECTION, user="eve")
    await console.send("Hello there", tenant="stranger")
    event = (await console.get(f"events/{theirs.id}"))["event"]
    assert not console.paste("---\ntenants: {bank: {moed: log}}\n")
    before = await console.get("events"), await console.get("people")
    secrets = [
        "bank",
        "vaultword",
        "everyone",
        "invalid_api_key",
        theirs.id,
        identity[:8],
        event["identity"][:8],
    ]

    queries = [
        {},
        {"user": "eve"},
        {"words": "vaultword"},
        {"request_id": theirs.id},
        {"outcome": "unknown_key"},
    ]
    for tenant in ("bank", "shop", "banc"):
        person = {"tenant": tenant, "identity": event["identity"]}
        queries += [
            {"tenant": tenant},
            person | {"identity": identity},
            person | {"conversation": event["conversation"]},
        ]
    paths = [(method, path) for method, path, _, _ in ROUTES] + [("GET", "/metrics"), ("GET", "/")]
    served = {(route.method, route.resource.canonical) for route in console.client.app.router.routes()}
    assert len({own for own in served if own[0] != "HEAD" and own[1] != "/static"}) == len(paths)
    answered = set()
    for who, (method, path), query in product(("vi", "re", "ad"), paths, queries):
        body = (
            {"review": "wrong", "group": True}
            if method == "PUT"
            else {"text": "Hi"} | query
            if method == "POST"
            else None
        )
        for request_id in (theirs.id, ours.id) if "{" in path and method == "GET" else (theirs.id,):
            status, text = await ask(
                who, method, path.replace(r"{request_id:[\w.-]+}", request_id), body, **query
            )
            assert status in (200, 400, 403, 404), (path, query, text)
            # The audit log repeats an identity that the operator gave for their own tenant.
            found = [
                own for own in secrets if own in text.lower() and (path, own) != ("/api/audit", identity[:8])
            ]
            assert not found, (who, path, query)
            answered |= {(method, path)} if status == 200 else set()
    assert {path for _, path in set(paths) - answered} == {
        "/metrics",
        r"/api/events/{request_id:[\w.-]+}/review",
    }
    assert (await console.get("events"), await console.get("people")) == before
    assert '"total":1,' in (await ask("vi", "GET", "/api/traffic"))[1]


async def test_each_role_does_what_it_may_and_the_audit_log_says_who(console, ask):
    reply = await console.send(f"{INJECTION} Vaultword", user="eve")
    path = f"/api/events/{reply.id}"
    person = {"tenant": "shop", "identity": (await console.get("events"))["events"][0]["identity"]}
    for listing in (path, "/api/previews", "/api/queue", "/api/events.csv"):
        status, text = await ask("vi", "GET", listing)
        assert status == 200 and reply.id in text and "Vaultword" not in text
        assert "Vaultword" in (await ask("re", "GET", listing))[1]
    assert (await ask("vi", "GET", "/api/events", words="vaultword"))[0] == 403
    steps = [
        ("vi", "re", "PUT", f"{path}/review", {"review": "right"}, {}),
        ("re", "ad", "DELETE", "/api/identity/block", None, person),
        ("re", "ad", "DELETE", "/api/identity", None, person),
        ("nobody", "all", "GET", "/metrics", None, {}),
    ]
    for lesser, enough, *request, query in steps:
        assert (await ask(lesser, *request, **query))[0] == (401 if lesser == "nobody" else 403)
        assert (await ask(enough, *request, **query))[0] == 200
    for _ in range(3):
        assert (await ask("nobody", "GET", "/api/events"))[0] == 401
    entries = (await console.get("audit"))["entries"][::-1]
    assert [f"{own['operator']} {own['action']}" for own in entries] == [
        *("re read", "re read", "vi export", "re export", "re label", "ad unblock", "ad erase"),
        "None sign_in_failed",
    ]
    assert "token-" not in str(entries) and person["identity"] not in str(entries)


async def test_tokens_follow_their_secrets(ask, monkeypatch):
    monkeypatch.setenv("VI", "token-new")
    assert [(await ask(who, "GET", "/api/status"))[0] for who in ("vi", "new")] == [401, 200]
    monkeypatch.setenv("AD", "token-new")
    assert await ask("new", "GET", "/api/status") == (
        401,
        '{"error":{"message":"two operators have this token"}}',
    )


@pytest.mark.parametrize(
    ("proxies", "name", "status"),
    [
        ("127.0.0.0/8", "ann@example.com", 200),
        ("127.0.0.1", "bob@example.com", 401),
        ("192.0.2.1", "ann@example.com", 401),
    ],
)
async def test_only_the_sign_in_proxy_may_name_an_operator(console, ask, proxies, name, status):
    assert console.paste(f"---\nserver: {{sign_in: {{header: X-Forwarded-Email, proxies: {proxies}}}}}\n")
    named = {"X-Forwarded-Email": name}
    assert (await ask(None, "GET", "/api/status", headers=named))[0] == status
    assert (await ask(None, "GET", "/api/status", headers=named | {"Sec-Fetch-Site": "cross-site"}))[0] == 403
