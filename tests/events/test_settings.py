import pytest

from sluicegate.core import PolicyError
from sluicegate.events.settings import EventSettings


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"database_url": "mysql://host/events"}, "postgresql://"),
        ({"database_url": "postgresql://host/events", "database_url_env": "URL"}, "not both"),
        ({"webhooks": [{"format": "slack"}]}, "url or url_env"),
        ({"webhooks": [{"url": "hooks.example.com/a", "format": "slack"}]}, "expected a URL"),
        ({"webhooks": [{"url": "https://example.com:99999", "format": "slack"}]}, "port from 1"),
        ({"tracing": {"endpoint": "http://example.com:abc"}}, "port from 1"),
        ({"webhooks": [{"url": "https://example.com"}]}, "needs secret_env"),
        ({"webhooks": [{"url_env": "https://example.com", "format": "slack"}]}, "not its value"),
    ],
)
def test_a_mistake_is_named(written, message):
    with pytest.raises(ValueError, match=message):
        EventSettings.model_validate(written)


def test_variables_are_needed_only_for_serving(monkeypatch):
    settings = EventSettings.model_validate({"webhooks": [{"url_env": "SLACK_HOOK", "format": "slack"}]})
    monkeypatch.delenv("SLACK_HOOK", raising=False)
    with pytest.raises(PolicyError, match="SLACK_HOOK is unset"):
        settings.check_environment()
    monkeypatch.setenv("SLACK_HOOK", "https://example.com/hook\n")
    assert settings.webhooks[0].address() == "https://example.com/hook"
