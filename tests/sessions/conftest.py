import pytest

from sluicegate.sessions import Sessions
from sluicegate.sessions.stores import shared


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not look like an outage."""
    monkeypatch.setattr(shared, "READ_TIMEOUT", 20)
    monkeypatch.setattr(shared, "WRITE_TIMEOUT", 20)
    monkeypatch.setattr(shared, "RETRY_INTERVAL", 0.05)
    monkeypatch.setattr(shared, "ERASURES_INTERVAL", 0.05)


@pytest.fixture
async def connect():
    opened = []
    yield lambda url, folder=None: opened.append(Sessions.open(url, folder, 1)) or opened[-1]
    for sessions in opened:
        await sessions.close()


@pytest.fixture(params=["embedded", "redis"])
async def replicas(request, tmp_path):
    """Two workers that share a folder, or two machines that share Redis."""
    if request.param == "embedded":
        pair = [Sessions.open(None, tmp_path, 2) for _ in range(2)]
    else:
        url = request.getfixturevalue("redis_url")
        pair = [Sessions.open(url, None, 1) for _ in range(2)]
    yield pair
    for sessions in pair:
        await sessions.close()


@pytest.fixture
async def sessions():
    sessions = Sessions.open(None, None, 1)
    yield sessions
    await sessions.close()
