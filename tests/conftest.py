import os
from itertools import count
from pathlib import Path

import pytest
import yaml
from hypothesis import settings
from support.postgres import postgres  # noqa: F401
from support.redis_server import redis_server, redis_url  # noqa: F401

from sluicegate.policies.loading import load_policies

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    folder = Path(os.environ.get("CORPUS") or Path(__file__).parents[2] / "shared" / "corpus")
    if not folder.is_dir():
        pytest.skip("the corpus is absent; set CORPUS to its folder")
    return folder


@pytest.fixture(scope="session")
def detectors():
    from sluicegate.engine import Detectors

    return Detectors.load()


@pytest.fixture
def events():
    return []


@pytest.fixture
async def engine(detectors, events):
    from sluicegate.engine import Engine

    engine = Engine(detectors, record=events.append)
    yield engine
    await engine.close()


@pytest.fixture
def make_policy(tmp_path):
    """One tenant's effective policy, from what would stand under `defaults`, as YAML or as a dict."""
    numbers = count()

    def make(settings=None):
        path = tmp_path / f"policy-{next(numbers)}.yaml"
        path.write_text(
            yaml.safe_dump({"defaults": yaml.safe_load(settings) if isinstance(settings, str) else settings})
        )
        return load_policies(path).defaults

    return make
