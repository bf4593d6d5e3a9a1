"""JSON as the wire needs it: strict for requests, lenient for replies, lone surrogates allowed in both."""

import json
import math
import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from itertools import accumulate
from typing import Any

import numpy as np
import orjson

from sluicegate.apis import long_strings
from sluicegate.core import InputError
from sluicegate.core.pausing import paced, pause_point

Json = dict[str, Any]
Slot = tuple[Any, Any]  # a dict or list, and a key or index in it

MB = 1 << 20
MAX_DEPTH = 254  # the deepest that orjson writes
MAX_VALUES = 4_000_000  # a parsed value costs some 20 times the bytes that `[],` does
MAX_ARRAYS = 500_000  # the parser lets no other work in between arrays, as it does between objects
_VALUE_WORK = 30  # reading a value takes as long as reading this many bytes of a string
_QUICK_BYTES = 2 * MB  # past this, the standard parser is used: it lets other threads run between objects
_SHORT_BYTES, _BLOCK_BYTES = 1 << 14, 1 << 17
_MATCH_COST_BYTES = 200  # searching this many takes as long as one call of a pattern
_ANY_ESCAPE, _ESCAPED_COLON = re.compile(rb"\\u"), re.compile(rb"\\u003[aA]")
_DEPTH_STEPS = dict(zip(b"[{]}", (1, 1, -1, -1), strict=True))
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


class TooLarge(InputError):
    """A size limit was passed."""


def load(raw: bytes | str) -> Any:
    """Read whatever some client would. Raises ValueError."""
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError:
        if _is_too_deep(_brackets(raw.encode("utf-8", "replace") if isinstance(raw, str) else raw)):
            raise ValueError("nested too deeply") from None
        return json.loads(raw if isinstance(raw, str) else raw.decode("utf-8-sig", "replace"))


def load_with_duplicates(raw: str) -> Any:
    """As `load`, with a list of all the values of a repeated key, since clients differ on which counts."""
    value = load(raw)
    try:
        # A repeated key takes a colon with it when it is dropped, and only an escape could add one back.
        if dump(value).count(b":") == raw.count(":") and "\\u003" not in raw:
            return value
        return json.loads(raw, object_pairs_hook=_merged)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _merged(pairs: list[tuple[str, Any]]) -> Json:
    values = defaultdict(list)
    for key, value in pairs:
        values[key].append(value)
    return {
        key: own[0] if len(own) == 1 or len(set(map(repr, own))) == 1 else own for key, own in values.items()
    }


def load_object(raw: bytes | str) -> Json | None:
    try:
        value = load(raw)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def dump(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        return json.dumps(value, separators=(",", ":")).encode()


def dump_like(value: Any, original: bytes) -> bytes:
    """Write a value that was parsed from `original` and edited, with each number spelt as it was there."""
    spellings: defaultdict[float, deque[str]] = defaultdict(deque)

    def note(spelling: str) -> None:
        spellings[float(spelling)].append(spelling)

    def note_integer(digits: str) -> None:
        if not -(2**63) <= int(digits) < 2**64:  # which orjson reads as floats
            note(digits)

    def write(node: Any) -> str:
        if isinstance(node, dict):
            return "{" + ",".join([f"{write(key)}:{write(child)}" for key, child in node.items()]) + "}"
        if isinstance(node, list):
            return "[" + ",".join(map(write, node)) + "]"
        if isinstance(node, float) and spellings.get(node):
            return spellings[node].popleft()
        return dump(node).decode()

    json.loads(long_strings.split(original)[0], parse_float=note, parse_int=note_integer)
    if all(set(own) == {dump(number).decode()} for number, own in spellings.items()):
        return dump(value)
    return write(value).encode()


def count(raw: bytes, marks: bytes) -> int:
    """How many bytes are among these. In a long text, numpy counts ten times as fast."""
    if len(raw) < _SHORT_BYTES:
        return sum(map(raw.count, marks))
    data = np.frombuffer(raw, np.uint8)
    blocks = (data[start : start + _BLOCK_BYTES] for start in range(0, len(data), _BLOCK_BYTES))
    return sum([int(np.count_nonzero(block == mark)) for block in blocks for mark in marks])


def has_escape(raw: bytes, escape: re.Pattern[bytes] = _ANY_ESCAPE) -> bool:
    """Whether a pattern that starts with `\\u` occurs. Those are few, and numpy finds them far faster."""
    if _SHORT_BYTES <= len(raw) <= _QUICK_BYTES:
        data = np.frombuffer(raw, np.uint8)
        starts = np.flatnonzero((data[:-1] == ord("\\")) & (data[1:] == ord("u")))
        if len(starts) * _MATCH_COST_BYTES < len(raw):
            return any(escape.match(raw, start) for start in starts.tolist())
    return escape.search(raw) is not None


def parsing_work(raw: bytes) -> int:
    """How long a text takes to parse and walk, in bytes of one long string."""
    return len(raw) + _VALUE_WORK * count(raw[:MB], b",[")


def load_strictly(raw: bytes) -> Any:
    """Read only what every server's parser reads alike. Raises InputError."""
    if len(raw) > _QUICK_BYTES:
        return _load_slowly(raw)
    try:
        value = orjson.loads(raw)
        # A duplicate key takes a colon with it when it is dropped, and only an escape could add one back.
        if count(orjson.dumps(value), b":") == count(raw, b":") and not has_escape(raw, _ESCAPED_COLON):
            return value
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        pass
    return _load_slowly(raw)


def keys_of(value: Any) -> Collection[Any]:
    """An object's keys, a list's indexes, and none for anything else."""
    return value if type(value) is dict else range(len(value)) if type(value) is list else ()


def strings(value: Any) -> Iterator[str]:
    """Every key and string in a value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for key, child in paced(value.items()):
            yield key
            yield from strings(child)
    elif isinstance(value, list):
        for child in paced(value):
            yield from strings(child)


def string_slots(holder: Any, key: Any) -> Iterator[tuple[str, Any, Any, bool]]:
    """Every key and string under a slot that is not empty, with its own slot and whether it is the key."""
    value = holder[key]
    if isinstance(value, str) and value:
        yield value, holder, key, False
    for inner in paced(keys_of(value)):
        if isinstance(inner, str) and inner:
            yield inner, value, inner, True
        yield from string_slots(value, inner)


def _load_slowly(raw: bytes) -> Any:
    try:
        rest, strings = long_strings.split(raw)
        if count(rest, b",[{") > MAX_VALUES:
            raise TooLarge(f"The request body has over {MAX_VALUES:,} commas and brackets.")
        if _is_too_deep(brackets := _brackets(rest)):
            raise InputError(f"The request body is nested over {MAX_DEPTH} levels deep.")
        if brackets.count(b"[") > MAX_ARRAYS:
            raise TooLarge(f"The request body has over {MAX_ARRAYS:,} arrays.")
        strings.reverse()

        def constant(spelling: str) -> Any:
            # One of the caller's own leaves a stand-in with no string, and so is refused too.
            return strings.pop() if strings else _finite(spelling)

        return json.loads(
            rest.decode(), object_pairs_hook=_unique, parse_constant=constant, parse_float=_finite
        )
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"The request body is not UTF-8, at byte {error.start}.") from None
    except ValueError as error:
        raise InputError(f"The request body is not valid JSON: {error}.") from None


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    pause_point()
    value = dict(pairs)
    if len(value) < len(pairs):
        raise ValueError("an object has a duplicate key, which servers read in different ways")
    return value


def _finite(spelling: str) -> float:
    # Any other would become `null` in a body that is written again.
    if not math.isfinite(number := float(spelling)):
        raise ValueError("a number is NaN, infinite or too large")
    return number


def _brackets(raw: bytes) -> bytes:
    """The brackets and braces outside strings, or none if there are too few to pass a limit."""
    if count(raw, b"[{") <= MAX_DEPTH:
        return b""
    marks = raw.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    return b"".join(marks.replace(b'""', b"").split(b'"')[::2])


def _is_too_deep(brackets: bytes) -> bool:
    """Counted without recursion, since the standard parser would use up the stack to find out."""
    return any(depth > MAX_DEPTH for depth in accumulate(map(_DEPTH_STEPS.__getitem__, paced(brackets))))
