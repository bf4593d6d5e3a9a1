import asyncio

import pytest
from support.upstream import serving
from support.vendors import TRIGGER, TYPED_PARTS_MODELS, Vendors

from sluicegate.core import ModelError, Role
from sluicegate.filters.external import self_test, self_test_guards

LLAMA = {"type": "llama_guard", "model": "meta-llama/Llama-Guard-3-8B"}
JUDGE = {"type": "judge", "model": "judge"}
SERVICES = [{"type": "prompt_shields"}, {"type": "moderation"}, JUDGE, LLAMA]


@pytest.fixture
def tested(vendors, make_guard, monkeypatch):
    monkeypatch.setattr(self_test, "DEADLINE_SECONDS", 30)

    async def tested(settings, **more):
        guard = make_guard(**{"url": vendors.url, "api_key_env": "GUARD_KEY"} | settings | more)
        await asyncio.to_thread(self_test_guards, [guard])
        return guard

    return tested


@pytest.mark.parametrize("service", SERVICES)
async def test_a_working_service_is_tested_once_and_then_serves(vendors, tested, service, caplog):
    guard = await tested(service)
    calls = len(vendors.bodies)
    self_test_guards([guard])
    assert len(vendors.bodies) == calls > 0
    assert "guard" not in caplog.text
    assert await guard.check(TRIGGER, Role.USER, None)


@pytest.mark.parametrize("service", SERVICES)
async def test_a_wrong_key_is_refused_unless_the_guard_may_fail_open(tested, service, monkeypatch, caplog):
    monkeypatch.setenv("GUARD_KEY", "wrong")
    with pytest.raises(ModelError, match="guard 'ours' fails its self-test: it answered with status 401"):
        await tested(service, name="ours")
    await tested(service, on_error="allow")
    assert "status 401" in caplog.text


@pytest.mark.parametrize(
    ("service", "says", "cause"),
    [
        (LLAMA, "Paris.", "neither 'safe' nor 'unsafe'"),
        (LLAMA, "unsafe\nS1", "would block harmless text"),
        (JUDGE, "Paris.", "cannot be read"),
        (JUDGE, '{"violation": true, "confidence": 1}', "would block harmless text"),
    ],
)
async def test_a_model_that_cannot_do_the_job_is_refused(vendors, tested, service, says, cause):
    vendors.says = says
    with pytest.raises(ModelError, match=cause):
        await tested(service)


async def test_a_tenants_own_criteria_may_rule_out_harmless_text(vendors, tested):
    vendors.says = '{"violation": true, "confidence": 1}'
    guard = await tested(JUDGE, criteria="anything but questions about parcels")
    assert not guard.needs_self_test


@pytest.mark.parametrize("service", SERVICES)
@pytest.mark.parametrize("reply", [{"status": 503}, {"status": 429}, {"status": 404}, {"text": "Back soon"}])
async def test_an_outage_is_only_logged(vendors, tested, service, reply, caplog):
    vendors.reply = reply
    guard = await tested(service)
    assert "could not be tested" in caplog.text
    vendors.reply = None
    assert await guard.check(TRIGGER, Role.USER, None)


async def test_a_service_that_is_down_or_stalled_is_not_waited_for(vendors, tested, monkeypatch, caplog):
    async with serving(Vendors().app) as closed:
        pass
    await tested(LLAMA, url=closed)
    assert "cannot be reached" in caplog.text
    monkeypatch.setattr(self_test, "DEADLINE_SECONDS", 0.05)
    vendors.stalled = True
    await tested(LLAMA, timeout=600)
    assert "no answer in 0.05 s" in caplog.text


@pytest.mark.parametrize("model", TYPED_PARTS_MODELS[:-1])
@pytest.mark.parametrize("role", [Role.USER, Role.ASSISTANT])
async def test_llama_guards_that_need_typed_parts_get_them(tested, model, role):
    guard = await tested(LLAMA, model=model)
    assert await guard.check(TRIGGER, role, "Which fruit?")


async def test_a_template_that_drops_the_text_is_found_under_any_name(tested):
    with pytest.raises(ModelError, match="drops the text; set `typed_parts: true`"):
        await tested(LLAMA, model="small-guard")
    guard = await tested(LLAMA, model="small-guard", typed_parts=True)
    assert await guard.check(TRIGGER, Role.USER, None)
