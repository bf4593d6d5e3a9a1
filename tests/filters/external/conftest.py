import pytest
from support.upstream import serving
from support.vendors import KEY, Vendors

from sluicegate.filters.external import build_guard


@pytest.fixture
async def vendors(monkeypatch):
    monkeypatch.setenv("GUARD_KEY", KEY)
    vendors = Vendors()
    async with serving(vendors.app) as vendors.url:
        yield vendors
        vendors.released.set()


@pytest.fixture
async def make_guard(make_policy):
    """A guard, from its settings as a policy file would hold them."""
    built = []

    def make(**settings):
        built.append(build_guard(make_policy({"input": {"guards": [settings]}}).input.guards[0]))
        return built[-1]

    yield make
    for guard in built:
        await guard.close()
