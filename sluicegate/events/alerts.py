"""Which events raise an alert, and its delivery to a webhook."""

import base64
import hashlib
import hmac
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

import orjson
import structlog

from sluicegate.core import Action, PolicyError
from sluicegate.events import metrics
from sluicegate.events.batches import BatchQueue
from sluicegate.events.journal import Receipt
from sluicegate.events.messages import json_message, slack_message
from sluicegate.events.record import Event
from sluicegate.events.settings import Trigger, WebhookSettings
from sluicegate.events.store import EventStore, StoreError
from sluicegate.events.summary import Summary

if TYPE_CHECKING:
    import httpx

QUEUE_BYTES = 4 << 20
REMEMBERED_ALERTS = 10_000
REQUEST_SECONDS = 10
RETRY_SECONDS = (1.0, 4.0, 15.0, 60.0)


def triggers(event: Event) -> Iterator[Trigger]:
    """Every trigger that the event meets, the most serious first."""
    if event.resent:
        return
    hits = [finding for finding in event.verdict.findings if finding.action is not Action.ALLOW]
    if any(hit.filter == "canary" for hit in hits):
        yield "canary"
    cut = any(hit.stage == "output" and hit.action is Action.BLOCK for hit in hits)
    if cut and any(hit.stage == "session" and hit.rule == "silent_success" for hit in hits):
        yield "silent_success"
    if event.alert:
        yield "session_alert"
    if event.verdict.action is Action.BLOCK:
        yield "block"
    if hits:
        yield "flag"


class Alert(NamedTuple):
    trigger: Trigger
    subject: str  # alerts with the same subject are repeats
    id: str
    body: str


class Webhook:
    """One destination with its own queue, so that one that is down delays no other."""

    def __init__(self, settings: WebhookSettings, store: EventStore) -> None:
        self.settings = settings
        self._url = settings.address()
        self._key = settings.signing_key()
        self._store = store
        # For the journal. It outlasts a rotation, and shows no URL.
        self.name = hashlib.sha256(f"{settings.format} {settings.url_env or self._url}".encode()).hexdigest()[
            :16
        ]
        self._quiet_until: dict[str, float] = {}
        self._queue = BatchQueue("alerts", self._deliver, capacity=QUEUE_BYTES, pause=0.2)

    def offer(self, event: Event, summary: Summary) -> None:
        """An event raises at most one alert here, for the most serious trigger that is wanted."""
        trigger = next((met for met in triggers(event) if met in self.settings.triggers), None)
        if trigger is None:
            return
        subject = hashlib.sha256(
            repr((self._url, trigger, event.tenant, event.identity)).encode()
        ).hexdigest()
        now = time.time()
        if self._quiet_until.get(subject, 0) > now:
            metrics.count("alerts", trigger, "repeat")
            return
        message = slack_message if self.settings.format == "slack" else json_message
        body = orjson.dumps(message(trigger, summary), option=orjson.OPT_SERIALIZE_NUMPY)
        if len(self._quiet_until) >= REMEMBERED_ALERTS:
            self._quiet_until.clear()  # the store still knows
        self._quiet_until[subject] = now + self.settings.quiet_seconds
        alert = Alert(trigger, subject, f"{event.request_id}-{trigger}", body.decode())
        self.send(alert, self._store.journal.add(self.name, event, alert))

    def send(self, alert: Alert, receipt: Receipt) -> None:
        if not self._queue.put((alert, receipt), len(alert.body)) and not receipt.retry_later():
            self._lose(alert)

    def close(self, timeout: float) -> None:
        self._queue.close(timeout)

    @cached_property
    def _client(self) -> "httpx.Client":
        import httpx

        return httpx.Client(timeout=REQUEST_SECONDS)

    def _deliver(self, alerts: list[tuple[Alert, Receipt]]) -> None:
        for alert, receipt in alerts:
            if self._sent_elsewhere(alert):
                metrics.count("alerts", alert.trigger, "repeat")
            elif problem := self._post(alert):
                self._lose(alert)
                with suppress(StoreError):
                    self._store.release_alert(alert.subject)
                host = urlsplit(self._url).hostname  # the path may be a secret
                structlog.get_logger().warning("alert_failed", id=alert.id, host=host, problem=problem)
            else:
                metrics.count("alerts", alert.trigger, "delivered")
            receipt.done()

    def _lose(self, alert: Alert) -> None:
        """Nobody was told, so the next one like it is no repeat."""
        metrics.dropped("alert")
        self._quiet_until.pop(alert.subject, None)

    def _sent_elsewhere(self, alert: Alert) -> bool:
        if not (quiet := self.settings.quiet_seconds):
            return False
        try:
            if self._store.claim_alert(alert.subject, quiet, alert.id):
                return False
        except StoreError:
            return False  # better twice than never
        self._quiet_until.pop(alert.subject, None)  # the other worker may yet fail to deliver
        return True

    def _post(self, alert: Alert) -> str | None:
        """Try until it is taken. Returns what went wrong, if it never was."""
        import httpx

        for delay in (*RETRY_SECONDS, None):
            with suppress(PolicyError):  # a rotation to something unusable leaves the last in force
                self._url, self._key = self.settings.address(), self.settings.signing_key()
            try:
                # Streamed, so that a reply of any size is left unread.
                with self._client.stream(
                    "POST", self._url, content=alert.body, headers=self._headers(alert)
                ) as reply:
                    status, asked = reply.status_code, reply.headers.get("retry-after", "")
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                problem, asked = type(error).__name__, ""
            else:
                if 200 <= status < 300:
                    return None
                problem = f"HTTP {status}"
                if status < 500 and status not in (408, 429):
                    break
            if delay is not None:
                time.sleep(min(int(asked), RETRY_SECONDS[-1]) if asked.isdecimal() else delay)
        return problem

    def _headers(self, alert: Alert) -> dict[str, str]:
        """As the Standard Webhooks specification has them."""
        sent = str(int(time.time()))
        headers = {"content-type": "application/json", "webhook-id": alert.id, "webhook-timestamp": sent}
        if self._key is not None:
            digest = hmac.digest(self._key, f"{alert.id}.{sent}.{alert.body}".encode(), "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(digest).decode()}"
        return headers
