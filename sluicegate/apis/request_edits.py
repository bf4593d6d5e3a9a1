"""Writes edits of a message's text back into the strings of the request."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sluicegate.apis import jsonio
from sluicegate.apis.files import InlineFile
from sluicegate.apis.jsonio import Json
from sluicegate.apis.keys import has_words, is_identifier
from sluicegate.apis.strings import REFERENCES, Encoded, Located
from sluicegate.core import EMPTIED, Edit, Segment, TextKind, stand_in
from sluicegate.core.edits import spliced


def edited_texts(segments: Sequence[Segment], texts: Sequence[str], edits: Iterable[Edit]) -> dict[int, str]:
    """The new text of each segment that changes, by its position.

    An edit's text goes in the first segment that it covers, and the others lose what it covers of them.
    """
    starts = [segment.start for segment in segments]
    cuts: dict[int, list[tuple[int, int, str]]] = {}
    for edit in sorted(set(edits), key=lambda edit: (edit.start, -edit.end, edit.text)):
        text = edit.text
        for at in range(max(bisect_right(starts, edit.start) - 1, 0), bisect_right(starts, edit.end)):
            _, start, end, kind = segments[at]
            inside = start <= edit.start and edit.end <= end
            if inside or (kind is not TextKind.NAME and edit.start < end and start < edit.end):
                cuts.setdefault(at, []).append((max(edit.start - start, 0), edit.end - start, text))
                text = ""
    edited = {at: new if (new := spliced(texts[at], own)).strip() else EMPTIED for at, own in cuts.items()}
    return {at: new for at, new in edited.items() if new != texts[at]}


class BodyEditor:
    """Takes the new strings of one request, then makes the changes that reach beyond a single string."""

    def __init__(self) -> None:
        self._keys: dict[int, tuple[Json, dict[str, str]]] = {}  # by the id of the object
        self._encoded: dict[int, Encoded] = {}
        self._renamed: dict[str, str] = {}
        self._dropped: dict[int, Json] = {}
        self._pdfs: dict[int, InlineFile] = {}  # by the id of the object that holds the file

    def write(self, string: Located, text: str) -> None:
        if (
            string.kind is TextKind.NAME
            and string.key in REFERENCES
            and not (string.is_key or string.encoded)
        ):
            text = text if is_identifier(text) else stand_in(string.text)
            if has_words(string.text):
                self._renamed[string.text] = text
        if string.signed is not None:
            self._dropped[id(string.signed)] = string.signed
        self.put(string, text)

    def put(self, string: Located, text: str) -> None:
        """As `write`, where nothing else in the request has to follow."""
        if string.encoded:
            self._encoded[id(string.encoded)] = string.encoded
        if isinstance(file := string.encoded, InlineFile):
            file.text = text
            if file.pdf:
                self._pdfs[id(file.holder)] = file
        elif string.is_key:
            self._keys.setdefault(id(string.holder), (string.holder, {}))[1][string.key] = text
        else:
            string.holder[string.key] = text

    def finish(self, body: Json) -> None:
        for holder, names in self._keys.values():
            entries = list(holder.items())
            holder.clear()
            kept = {key for key, _ in entries if key not in names}
            for key, value in entries:
                name = names.get(key, key)
                holder[stand_in(key) if key in names and (name in kept or name in holder) else name] = value
        for encoded in self._encoded.values():
            encoded.write_back()
        if self._renamed or self._dropped or self._pdfs:
            self._revise(body)

    def _revise(self, holder: Any) -> None:
        for key in jsonio.keys_of(holder):
            value = holder[key]
            if isinstance(value, str):
                holder[key] = self._renamed.get(value, value)
            elif isinstance(value, dict) and (file := self._pdf_in(value)):
                holder[key] = file.as_text(value)
            else:
                self._revise(value)
                if isinstance(value, list) and any(id(member) in self._dropped for member in value):
                    # A new list, since the request's messages are known by their place in the old one.
                    holder[key] = list(self._remaining(value)) or _emptied(holder, key)

    def _pdf_in(self, block: Json) -> InlineFile | None:
        return self._pdfs.get(id(block)) or self._pdfs.get(id(block.get("file")))

    def _remaining(self, blocks: list[Any]) -> Iterator[Any]:
        """A result goes with its call."""
        calls = [block["call_id"] for block in blocks if id(block) in self._dropped and "call_id" in block]
        for block in blocks:
            if id(block) not in self._dropped and not (
                isinstance(block, dict) and block.get("call_id", 0) in calls
            ):
                yield block


def _emptied(holder: Any, key: Any) -> list[Json]:
    return [{"type": "text", "text": EMPTIED}] if key == "content" and "role" in holder else []
