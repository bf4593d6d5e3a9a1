import pytest
from support.traffic import CANARY


@pytest.fixture
def document():
    """A policy file with no upstream."""

    def make(defaults=None, **top):
        defaults = dict(defaults or {})
        defaults["output"] = {"canaries": [CANARY]} | defaults.get("output", {})
        return {"defaults": defaults, **top}

    return make


@pytest.fixture(autouse=True)
def short_quiet(monkeypatch):
    monkeypatch.setattr("sluicegate.proxy.guardrails.kept.QUIET_SECONDS", 0.3)
