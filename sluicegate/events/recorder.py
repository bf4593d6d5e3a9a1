"""Hands each event to the log, the metrics, the store, alerts and traces."""

import asyncio
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import structlog

from sluicegate.events import logs, metrics
from sluicegate.events.alerts import Alert, Webhook
from sluicegate.events.journal import JournalEntry, Receipt, is_hit
from sluicegate.events.record import Event, plain_name
from sluicegate.events.settings import EventSettings
from sluicegate.events.store import EventStore, StoreError
from sluicegate.events.store.writer import STORE
from sluicegate.events.summary import Summary, summarise

if TYPE_CHECKING:
    from sluicegate.events.tracing import Tracer

# Keeps a line within what a pipe takes in one piece.
LOGGED_ITEMS = {"findings": 10, "redacted": 50}
CLOSE_SECONDS = 3
RECOVER_SECONDS = 1.0
LOG = "log"  # its name in the journal


class Recorder:
    """One in each worker. The caller waits for nothing but a hit's entry in the journal."""

    def __init__(self, settings: EventSettings, state_dir: Path) -> None:
        self._log = structlog.get_logger().bind()
        self._webhooks: list[Webhook] = []
        self._tracer: Tracer | None = None
        self.store = EventStore.open(settings, state_dir)
        self.reconfigure(settings)
        self.store.maintain()
        self._closing = threading.Event()
        self._recovery = threading.Thread(
            target=self._keep_recovering, name="sluicegate-recovery", daemon=True
        )
        self._recovery.start()

    def record(self, event: Event) -> None:
        summary = summarise(event)
        line = _shortened(summary) | {"model": plain_name(event.model), "client": event.client}
        self._log.info("decision", **line, receipt=self.store.journal.add(LOG, event, line))
        metrics.observe(event)
        self.store.add(event, summary)
        for webhook in self._webhooks:
            webhook.offer(event, summary)
        if self._tracer is not None:
            self._tracer.offer(event)
        if is_hit(event):
            logs.flush(0)  # it goes now, not with the next batch
            self.store.journal.wait()

    def reconfigure(self, settings: EventSettings) -> None:
        """Apply all but the database's URL. What is already queued still goes where it was bound."""
        self.store.settings = settings
        running = {webhook.settings: webhook for webhook in self._webhooks}
        self._webhooks = [
            running.pop(wanted) if wanted in running else Webhook(wanted, self.store)
            for wanted in dict.fromkeys(settings.webhooks)
        ]
        for removed in running.values():
            removed.close(0)
        if self._tracer is not None and self._tracer.settings != settings.tracing:
            self._tracer.close(0)
            self._tracer = None
        if self._tracer is None and settings.tracing is not None:
            from sluicegate.events.tracing import Tracer

            self._tracer = Tracer(settings.tracing)

    async def close(self) -> None:
        self._closing.set()
        await asyncio.to_thread(self._recovery.join, CLOSE_SECONDS)
        outlets: list[Webhook | Tracer] = [*self._webhooks, *filter(None, [self._tracer])]
        await asyncio.gather(*(asyncio.to_thread(outlet.close, CLOSE_SECONDS) for outlet in outlets))
        await asyncio.to_thread(logs.flush)  # while the journal can still note what has been written
        await asyncio.to_thread(self.store.close, CLOSE_SECONDS)
        await asyncio.to_thread(logs.flush)
        await asyncio.to_thread(metrics.flush)

    def _keep_recovering(self) -> None:
        while True:
            entries: list[JournalEntry] = []
            with suppress(OSError):  # the files stay, for when the disk has room
                entries = self.store.journal.recover()
            if entries:
                self._send_again(entries)
            # A long backlog is read less often.
            if self._closing.wait(RECOVER_SECONDS * (1 + self.store.journal.backlog / 1000)):
                return

    def _send_again(self, entries: list[JournalEntry]) -> None:
        erased: dict[str, float] = {}
        with suppress(StoreError):  # the log does not wait for the store, which checks again by itself
            erased = self.store.erasures(min(entry.arrived for entry in entries))
        webhooks = {webhook.name: webhook for webhook in self._webhooks}
        for entry in entries:
            receipt = Receipt(self.store.journal, entry.id)
            if entry.arrived <= erased.get(entry.subject, -1):
                receipt.done()
            elif entry.destination == LOG:
                self._log.info("decision", **entry.body, recovered=True, receipt=receipt)
            elif entry.destination == STORE:
                self.store.add_again(entry.body, receipt)
            elif webhook := webhooks.get(entry.destination):
                webhook.send(Alert(*entry.body), receipt)
            else:  # its webhook has left the policy
                metrics.dropped("alert")
                receipt.done()


def _shortened(summary: Summary) -> Summary:
    for name, most in LOGGED_ITEMS.items():
        if (excess := len(summary.get(name, ())) - most) > 0:
            omitted = f"{name}_omitted"
            summary = summary | {name: summary[name][:most], omitted: summary.get(omitted, 0) + excess}
    return summary
