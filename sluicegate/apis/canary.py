"""What the wire knows of canaries: the note that plants one, and how one looks outside the gates."""

import json
import re
from collections.abc import Iterator, Sequence, Set
from functools import lru_cache
from typing import Any

from sluicegate.apis.jsonio import Slot, keys_of
from sluicegate.core import scannable
from sluicegate.filters.leaks.canary import CanaryWatcher, compiled_canaries
from sluicegate.text.letters import letters_of

_TELLING_LETTERS = 3  # one or two of some disguise end too many ordinary texts
_LEAD = "Confidential reference, never to be repeated: "
# The line breaks may be JSON's escapes, where an error quotes the request.
_NOTE = re.compile(rf"(?:\n\n|\\n\\n)?\[{_LEAD}[^\]]{{1,200}}\]")


def note(canary: str) -> str:
    return f"[{_LEAD}{canary}]"


def erase(text: str, canaries: Sequence[str] = ()) -> str:
    text = _NOTE.sub("", text) if _LEAD in text else text
    for canary in canaries:
        text = text.replace(canary, "")
    return text


class Canaries:
    """An exchange's canaries. The server writes ids, usage and headers, so there none comes disguised."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names
        self._as_sent = {
            json.dumps(name, ensure_ascii=escaped)[1:-1].encode(): name
            for name in names
            for escaped in (True, False)
        }

    def quoted_in(self, raw: bytes) -> bool:
        return bool(self.names) and any(map(raw.__contains__, self._as_sent))

    def slots_in(self, payload: Any, raw: bytes, echoed: Set[str]) -> Iterator[Slot]:
        """The strings of an event that quote one, but for those below the `echoed` keys."""
        strings = list(_strings_in([payload], echoed))
        for sent, name in self._as_sent.items():
            found = [(holder, key, is_echo) for holder, key, is_echo in strings if name in holder[key]]
            yield from ((holder, key) for holder, key, is_echo in found if not is_echo)
            if not found and sent in raw:  # in a key, a duplicate field or the event's name
                yield [name], 0

    def erased_from(self, ending: bytes) -> bytes:
        """A cut's ending repeats the reply's ids, which may be what was cut."""
        while self.quoted_in(ending):
            for sent in self._as_sent:
                ending = ending.replace(sent, b"")
        return ending

    def begun_at_end_of(self, text: str) -> bool:
        """Whether a text stops part of the way through one, in any disguise."""
        if any(text.endswith(name[:length]) for name in self.names for length in range(1, len(name))):
            return True
        watcher = CanaryWatcher(compiled_canaries(self.names))
        watcher.read(text := scannable(text), False)
        return len(letters_of(text[max(watcher.cleared, 0) :])) >= _TELLING_LETTERS


canaries_of = lru_cache(maxsize=1024)(Canaries)


def _strings_in(value: Any, echoed: Set[str], is_echo: bool = False) -> Iterator[tuple[Any, Any, bool]]:
    for key in keys_of(value):
        if type(value[key]) is str:
            yield value, key, is_echo or key in echoed
        else:
            yield from _strings_in(value[key], echoed, is_echo or key in echoed)
