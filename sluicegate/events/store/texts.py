"""Kept text. Clients send their history again on every turn, so each message is stored once for a tenant."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import orjson

from sluicegate.events.store.connection import Connection
from sluicegate.events.store.passages import Passage
from sluicegate.events.store.words import word_hashes

# What the rows and indexes take, so that `max_text_mb` covers them.
BYTES_A_WORD, BYTES_A_USE = 12, 100

_LATER_EXPIRY = """ON CONFLICT (digest) DO UPDATE SET expires = excluded.expires
    WHERE texts.expires < excluded.expires"""


class KeptTranscript(NamedTuple):
    request_id: str
    tenant: str
    identity: str
    expires: float
    passages: list[Passage]  # masked


def save(connection: Connection, transcripts: Sequence[KeptTranscript]) -> None:
    """The caller holds the erasures' lock, so that no text goes between being found and being used."""
    texts: dict[str, tuple[str, float, str]] = {}
    digests: list[list[str]] = []
    for _, tenant, _, expires, passages in sorted(transcripts, key=lambda own: own.expires):
        digests.append([digest_of(tenant, passage["text"]) for passage in passages])
        texts |= {at: (tenant, expires, own["text"]) for at, own in zip(digests[-1], passages, strict=True)}
    ids = _save_texts(connection, texts)
    rows, uses = [], set()
    for transcript, own in zip(sorted(transcripts, key=lambda own: own.expires), digests, strict=True):
        pairs = zip(transcript.passages, own, strict=True)
        body = orjson.dumps([passage | {"text": ids[digest]} for passage, digest in pairs])
        rows.append((*transcript[:4], len(body) + BYTES_A_USE * len(own), body))
        uses |= {(ids[digest], transcript.request_id) for digest in own}
    columns = "transcripts (request_id, tenant, identity, expires, size, body)"
    connection.insert(columns, rows, "ON CONFLICT DO NOTHING")
    connection.insert("text_uses (text_id, request_id)", sorted(uses), "ON CONFLICT DO NOTHING")


def _save_texts(connection: Connection, texts: dict[str, tuple[str, float, str]]) -> dict[str, int]:
    """Returns each digest's id."""
    find = "SELECT digest, id FROM texts WHERE digest IN ({})"
    ids = dict(connection.for_each(find, texts))
    words = {digest: word_hashes(text) for digest, (_, _, text) in texts.items() if digest not in ids}
    rows = []
    # Sorted, so that replicas lock rows in the same order and never deadlock.
    for digest, (tenant, expires, text) in sorted(texts.items()):
        body = b"" if digest in ids else text.encode()
        rows.append((digest, tenant, expires, len(body) + BYTES_A_WORD * len(words.get(digest, ())), body))
    connection.insert("texts (digest, tenant, expires, size, body)", rows, _LATER_EXPIRY)
    ids.update(connection.for_each(find, words))
    connection.index_words(sorted((ids[digest], connection.words(own)) for digest, own in words.items()))
    return ids


def load(connection: Connection, request_id: str, now: float) -> list[Passage] | None:
    sql = "SELECT body FROM transcripts WHERE request_id = ? AND expires > ?"
    for (body,) in connection.execute(sql, request_id, now).fetchall():
        passages = orjson.loads(body)
        ids = {passage["text"] for passage in passages}
        texts = dict(connection.for_each("SELECT id, body FROM texts WHERE id IN ({})", ids))
        if len(texts) == len(ids):  # or it is being deleted
            return [passage | {"text": texts[passage["text"]].decode()} for passage in passages]
    return None


def delete(connection: Connection, request_ids: Sequence[str]) -> None:
    """These transcripts, and the texts that no other has. The caller has the erasures' lock to itself."""
    used = set(
        connection.for_each("SELECT DISTINCT text_id FROM text_uses WHERE request_id IN ({})", request_ids)
    )
    for table in ("transcripts", "text_uses"):
        connection.for_each(f"DELETE FROM {table} WHERE request_id IN ({{}})", request_ids)
    unused = (
        "SELECT id FROM texts WHERE id IN ({}) AND NOT EXISTS (SELECT 1 FROM text_uses WHERE text_id = id)"
    )
    ids = [own for (own,) in connection.for_each(unused, [own for (own,) in used])]
    connection.for_each("DELETE FROM texts WHERE id IN ({})", ids)
    connection.for_each("DELETE FROM text_words WHERE rowid IN ({})", ids)


def digest_of(*parts: object) -> str:
    return sha256("\0".join(map(str, parts)).encode()).hexdigest()[:32]


def text_group(tenant: str, hits: Iterable[dict[str, Any]], passages: list[Passage]) -> str | None:
    """The same for events with the same hits on the same texts. None if no hit is on a text.

    It is made from masked text, since a hash of the original would let a short secret be guessed.
    """
    texts = {(passage["stage"], passage["index"]): digest_of(passage["text"]) for passage in passages}
    calls = digest_of(*(passage["text"] for passage in passages if passage["stage"] == "call"))
    keys = {
        digest_of(hit["stage"], hit["filter"], hit["rule"], hit["action"], text)
        for hit in hits
        if (text := calls if hit["stage"] == "tools" else texts.get((hit["stage"], hit.get("index"))))
    }
    return digest_of(tenant, *sorted(keys))[:20] if keys else None


def regroup(connection: Connection, groups: Iterable[tuple[str | None, str]]) -> None:
    """Each is a group, or None to leave it, and a request id."""
    sql = "UPDATE events SET hit_group = ? WHERE request_id = ? AND hit_group IS NOT NULL"
    connection.execute_many(sql, [own for own in groups if own[0]])
