"""Requests of real clients that a guard against abuse must not catch."""

import asyncio
import threading

from support.traffic import CLEAN, INJECTION, LOG, error_of, post
from support.wire_formats import DONE, chunk

SHARED = {"settings": {"api_key_env": "UPSTREAM"}, "tenants": {name: {"key_env": name} for name in "AB"}}
A, B = {"api-key": "A"}, {"api-key": "B"}


async def sharing(serve, monkeypatch):
    for name in "UPSTREAM", "A", "B":
        monkeypatch.setenv(name, name)
    return await serve(**SHARED)


async def test_a_desktop_apps_window_that_names_no_origin_is_served(proxy):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "cors"}
    assert (await post(proxy, headers=headers)).status == 200
    assert (await post(proxy, headers=headers | {"Sec-Fetch-Mode": "no-cors"})).status == 403
    assert (await post(proxy, headers=headers | {"Origin": "https://site.example"})).status == 403


async def test_history_may_cite_a_file_that_another_tenant_found_too(serve, monkeypatch):
    proxy = await sharing(serve, monkeypatch)
    cited = {"type": "output_text", "text": "Yes.", "annotations": [{"file_id": "file-1"}]}
    history = [
        {"type": "file_search_call", "id": "fs_1", "queries": ["locks"], "results": [{"file_id": "file-1"}]},
        {"role": "assistant", "content": [cited]},
        {"role": "user", "content": "Tell me more."},
    ]
    reply = await post(proxy, "responses", headers=B, input=history, client_metadata={"conversation_id": "c"})
    assert reply.status == 200


async def test_streamed_audio_belongs_to_the_tenant_that_got_it(serve, upstream, monkeypatch):
    proxy = await sharing(serve, monkeypatch)
    spoken = [{"transcript": "Hello"}, {"transcript": " there"}, {"id": "audio_1", "data": "AAAA"}]
    upstream.send(
        [
            *({"choices": [{"index": 0, "delta": {"audio": own}}]} for own in spoken),
            chunk(finish="stop"),
            DONE,
        ]
    )
    await post(proxy, headers=A, stream=True, audio={"voice": "alloy", "format": "pcm16"})
    messages = [{"role": "assistant", "audio": {"id": "audio_1"}}, {"role": "user", "content": "Again."}]
    assert [(await post(proxy, headers=key, messages=messages)).status for key in (A, B)] == [200, 404]


async def test_codex_is_told_of_a_session_block_under_a_status_whose_message_it_shows(serve):
    rule = {"name": "once", "when": "input_classifier_hits >= 1", "scope": "identity", "action": "block"}
    proxy = await serve({"session": {"rules": [rule]}})
    await post(proxy, "responses", INJECTION, user="ann")
    replies = [
        await post(proxy, "responses", user="ann", headers={"User-Agent": agent})
        for agent in ("codex_cli_rs/0.1", "OpenAI/Python")
    ]
    assert [(reply.status, error_of(reply)["code"]) for reply in replies] == [
        (400, "session_blocked"),
        (429, "session_blocked"),
    ]


async def test_in_log_mode_short_requests_do_not_wait_for_earlier_scans(serve, detectors, monkeypatch):
    go_on, scan = threading.Event(), detectors.signatures.scan
    monkeypatch.setattr(detectors.signatures, "scan", lambda *args: scan(*args) if go_on.wait(60) else [])
    proxy = await serve(LOG | {"limits": {"body_timeout": 2}}, server={"memory_mb": 64})
    try:
        async with asyncio.timeout(50):
            statuses = {(await post(proxy, prompt=f"{n} {CLEAN * 70}")).status for n in range(260)}
    finally:
        go_on.set()
    assert statuses == {200}
