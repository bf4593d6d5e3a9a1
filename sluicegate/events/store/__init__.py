"""The event store: one implementation over SQLite and PostgreSQL."""

from sluicegate.events.store.database import StoreError
from sluicegate.events.store.search import Review, Search
from sluicegate.events.store.store import EventStore, Labelled, Scored

__all__ = ["EventStore", "Labelled", "Review", "Scored", "Search", "StoreError"]
