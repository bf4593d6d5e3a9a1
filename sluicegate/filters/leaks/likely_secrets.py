"""The secrets that are hidden from the provider and from the store. Hiding too much costs little there."""

import re
from collections.abc import Iterator

from sluicegate.filters.leaks.credentials import FORMATS, credentials_in
from sluicegate.filters.leaks.labelled import labelled_values
from sluicegate.filters.leaks.randomness import is_placeholder, looks_random, looks_typed

Span = tuple[int, int]

_SHORTEST_PASSWORD = 6
_NOT_A_WORD = re.compile(r"[\d!#$%&@^+]|[a-z][A-Z].*[a-z][A-Z]")


def secret_spans(text: str, whole_addresses: bool = False) -> Iterator[Span]:
    """A value that may be made up counts too, unless it is mere words."""
    for kind, whole, value, start in credentials_in(text):
        if is_placeholder(value):
            continue
        if FORMATS[kind].is_password:
            end = start + len(whole)
            yield (start, end) if whole_addresses else (end - len(value) - 1, end - 1)
        elif _NOT_A_WORD.search(value) or not looks_typed(value):
            yield start, start + len(whole)
    for value, start, is_password, is_key in labelled_values(text):
        if (is_password and _is_chosen(value)) or looks_random(value, 8 if is_password or is_key else 16):
            yield start, start + len(value)


def chosen_passwords(text: str) -> Iterator[str]:
    """However weak, unless one is a plain word."""
    in_addresses = (own.value for own in credentials_in(text) if FORMATS[own.kind].is_password)
    yield from (value for value in in_addresses if not (value.isalpha() or is_placeholder(value)))
    yield from (own.value for own in labelled_values(text) if own.is_password and _is_chosen(own.value))


def _is_chosen(password: str) -> bool:
    return len(password) >= _SHORTEST_PASSWORD and bool(_NOT_A_WORD.search(password))
