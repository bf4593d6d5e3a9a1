"""The top-level `events` section of a policy file."""

import base64
from importlib import import_module
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from sluicegate.core import PolicyError
from sluicegate.core.secrets import latest_secret, read_secret
from sluicegate.core.setting_types import HttpUrl, http_url
from sluicegate.core.settings import Section, Variable

Trigger = Literal["canary", "silent_success", "session_alert", "block", "flag"]


def _postgres_url(url: str) -> str:
    if not url.startswith(("postgresql://", "postgres://")):
        raise PolicyError("expected a database URL such as postgresql://user@host/database")
    return url


def _require(module: str, extra: str) -> None:
    try:
        import_module(module)
    except ImportError:
        raise PolicyError(f"this needs the {extra} extra: pip install 'sluicegate[{extra}]'") from None


class WebhookSettings(Section):
    url: HttpUrl | None = None
    """Where to post alerts."""
    url_env: Variable | None = None
    """The environment variable that holds the URL, for one that is itself a secret, as Slack's is."""
    format: Literal["json", "slack"] = "json"
    """`json` posts the event, `slack` a message for an incoming webhook."""
    secret_env: Variable | None = None
    """The environment variable that holds the signing secret. The `json` format needs one."""
    triggers: tuple[Trigger, ...] = ("canary", "silent_success", "session_alert")
    """What raises an alert: `canary`, `silent_success`, `session_alert`, `block` or `flag`."""
    quiet_seconds: Annotated[float, Field(ge=0)] = 300
    """After an alert, how long the same trigger stays quiet for the same tenant and identity."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.url is None) == (self.url_env is None):
            raise ValueError("a webhook takes either url or url_env")
        if self.format == "json" and self.secret_env is None:
            raise ValueError("a json webhook is signed, so it needs secret_env")
        return self

    def address(self) -> str:
        return http_url(latest_secret(self.url_env)) if self.url_env else str(self.url)

    def signing_key(self) -> bytes | None:
        if self.secret_env is None:
            return None
        secret = latest_secret(self.secret_env)
        if not secret.startswith("whsec_"):
            return secret.encode()
        try:
            return base64.b64decode(secret.removeprefix("whsec_") + "==")
        except ValueError:
            raise PolicyError(f"{self.secret_env} starts with whsec_, so the rest must be base64") from None


class TracingSettings(Section):
    endpoint: HttpUrl | None = None
    """An OTLP/HTTP traces URL, such as `http://127.0.0.1:4318/v1/traces`. Unset, `OTEL_*` variables say."""
    sample: Annotated[float, Field(ge=0, le=1)] = 1
    """The share of requests to trace, of those that bring no `traceparent`."""


class EventSettings(Section):
    database_url: Annotated[str, AfterValidator(_postgres_url)] | None = None
    """A `postgresql://` URL, to share events among replicas. Unset, SQLite is used. Read once, at start."""
    database_url_env: Variable | None = None
    """The environment variable that holds that URL, for one with a password."""
    keep_days: PositiveFloat = 30
    """How long events are kept. One whose text is still kept stays with it."""
    max_events: PositiveInt = 5_000_000
    """How many events are kept. The tenants that have the most lose their oldest."""
    max_text_mb: PositiveFloat = 1024
    """How much flagged text is kept. Tenants with the most lose theirs, and labelled text goes last."""
    keep_audit_days: PositiveFloat = 365
    """How long the console's audit log is kept."""
    webhooks: tuple[WebhookSettings, ...] = ()
    """Where alerts go."""
    tracing: TracingSettings | None = None
    """Export OpenTelemetry spans. Needs the `otel` extra."""

    @model_validator(mode="after")
    def _one_database(self) -> Self:
        if self.database_url and self.database_url_env:
            raise ValueError("give database_url or database_url_env, not both")
        return self

    def database(self) -> str | None:
        url = (
            _postgres_url(latest_secret(self.database_url_env))
            if self.database_url_env
            else self.database_url
        )
        if url is not None:
            _require("psycopg", extra="postgres")
        return url

    def check_environment(self) -> None:
        """Raise PolicyError unless every variable and extra that serving needs is there."""
        webhooks = [name for webhook in self.webhooks for name in (webhook.url_env, webhook.secret_env)]
        for variable in filter(None, [self.database_url_env, *webhooks]):
            read_secret(variable)
        self.database()
        for webhook in self.webhooks:
            webhook.address()
            webhook.signing_key()
        if self.tracing is not None:
            _require("opentelemetry.exporter.otlp.proto.http", extra="otel")
