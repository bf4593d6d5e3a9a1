"""YAML files as plain data with the file and line of each key."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from sluicegate.core import PolicyError
from sluicegate.core.slips import YamlBlock

MAX_VALUES = 1_000_000  # counting each alias in full

_MERGE = "tag:yaml.org,2002:merge"
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]+)?")
_HINTS = {
    "start any token": "such as a tab, where YAML wants spaces",
    "unknown escape": "put a value with backslashes in single quotes",
}


class Document(dict[str, Any]):
    """A map whose `places` give "file:line" for each key."""

    def __init__(self) -> None:
        super().__init__()
        self.places: dict[str, str] = {}
        self.blanks: set[str] = set()  # keys with nothing after them, not even `null`

    @classmethod
    def of(cls, data: dict[str, Any], place: str) -> "Document":
        """Plain data, all of it from one place."""
        document = cls()
        for key, value in data.items():
            document.put(key, cls.of(value, place) if type(value) is dict else value, place)
        return document

    def put(self, key: str, value: Any, place: str) -> None:
        self[key] = value
        self.places[key] = place

    def without(self, *keys: str) -> "Document":
        rest = Document()
        for key, value in self.items():
            if key not in keys:
                rest.put(key, value, self.places[key])
        rest.blanks = self.blanks.difference(keys)
        return rest

    def under(self, other: "Document") -> "Document":
        """This document with `other` laid over it: maps merge, and all else replaces."""
        merged = self.without()
        for key, value in other.items():
            both_maps = isinstance(value, Document) and isinstance(self.get(key), Document)
            merged.put(key, self[key].under(value) if both_maps else value, other.places[key])
        merged.blanks = self.blanks.difference(other) | other.blanks
        return merged

    def place_of(self, path: Sequence[str | int]) -> str | None:
        """The file and line of the last key along this path that exists."""
        place = None
        node: Any = self
        for step in path:
            if isinstance(node, Document) and isinstance(step, str) and step in node:
                place, node = node.places[step], node[step]
            elif isinstance(node, list) and isinstance(step, int) and step < len(node):
                node = node[step]
        return place


def read_document(path: Path, *, may_be_blank: bool = False) -> Document:
    """A blank file is an error unless allowed, since it is usually one whose writing has not finished.

    What follows a `---` line is laid over what came before, so a change can be pasted at a file's end.
    """
    try:
        data = path.read_bytes()
        roots = [root for root in yaml.compose_all(data, Loader=yaml.CSafeLoader) if root.value != ""]
        if not roots and (may_be_blank or data.strip(b"- \r\n")):
            return Document()
        if sum(_size(root, {}) for root in roots) > MAX_VALUES:
            raise PolicyError(f"{path}: it holds over {MAX_VALUES:,} values, once aliases are expanded")
        parts = [_value(root, path) for root in roots]
    except OSError as error:
        raise PolicyError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        raise PolicyError(_syntax_error(error, path)) from None
    except yaml.reader.ReaderError as error:
        raise PolicyError(f"{path}: {error.reason} at byte {error.position}; save it as UTF-8") from None
    except RecursionError:
        raise PolicyError(f"{path}: an alias refers to itself, or the nesting is too deep") from None
    document = Document()
    for number, part in enumerate(parts or [None]):
        if not isinstance(part, Document):
            line = roots[number].start_mark.line + 1 if number else 1
            raise PolicyError(f"{path}:{line}: expected keys such as `mode: block`")
        document = document.under(part)
    return document


def _syntax_error(error: yaml.MarkedYAMLError, path: Path) -> str:
    # The library's own text quotes the line, which may hold a canary.
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    hint = next((f" ({hint})" for sign, hint in _HINTS.items() if sign in str(error.problem)), "")
    return f"{path}:{line}: not valid YAML: {error.problem}{hint}"


def _size(node: yaml.Node, known: dict[yaml.Node, int]) -> int:
    if isinstance(node, yaml.ScalarNode):
        return 1
    if node not in known:
        members = [pair[1] for pair in node.value] if isinstance(node, yaml.MappingNode) else node.value
        known[node] = 1 + sum(_size(member, known) for member in members)
    return known[node]


def _value(node: yaml.Node, path: Path) -> Any:
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, path)
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, path) for item in node.value]
    if "\xa0" in node.value and not getattr(node, "style", None):
        # It looks like a space and comes with text pasted from a page, but YAML takes it for a letter.
        raise PolicyError(f"{path}:{node.start_mark.line + 1}: a no-break space; retype it as a plain one")
    if "\0" in node.value:
        raise PolicyError(f"{path}:{node.start_mark.line + 1}: a null character")
    if getattr(node, "style", None) in ("|", ">"):
        block = YamlBlock(node.value)
        block.is_one_line = node.end_mark.line - node.start_mark.line <= 2
        return block
    return _scalar(node.tag.rpartition(":")[2], node.value)


def _scalar(kind: str, text: str) -> Any:
    """Convert a value only where nothing is lost, so that `off`, `no` and `007` stay strings."""
    if kind == "null":
        return None
    if kind == "bool" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind in ("int", "float") and _NUMBER.fullmatch(text):
        number = float(text) if "." in text else int(text)
        return number if str(number) == text else text
    return text


def _key(node: yaml.Node, path: Path) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise PolicyError(f"{path}:{node.start_mark.line + 1}: a key must be plain text")
    _value(node, path)  # for its checks
    return str(node.value)


def _refuse_bare_list(node: yaml.MappingNode, path: Path) -> None:
    """In `{mask: email, phone}`, YAML takes `phone` for a key with no value, which would be dropped."""
    for (_, before), (key, value) in pairwise(node.value if node.flow_style else ()):
        has_no_colon = value.value == "" and value.end_mark.index == key.end_mark.index
        if has_no_colon and isinstance(before, yaml.ScalarNode) and before.value:
            raise PolicyError(
                f"{path}:{key.start_mark.line + 1}: inside braces, a comma ends the value; "
                "put a list in [brackets], and text with a comma in 'quotes'"
            )


def _mapping(node: yaml.MappingNode, path: Path) -> Document:
    inherited, own = Document(), Document()
    _refuse_bare_list(node, path)
    for key_node, value_node in node.value:
        key, place = _key(key_node, path), f"{path}:{key_node.start_mark.line + 1}"
        value = _value(value_node, path)
        if key in own:
            raise PolicyError(f"{place}: duplicate key {key!r}, first at {own.places[key]}")
        if key_node.tag != _MERGE:
            own.put(key, value, place)
            if value is None and not value_node.value:
                own.blanks.add(key)
            continue
        for source in value if isinstance(value, list) else [value]:
            if not isinstance(source, Document):
                raise PolicyError(f"{place}: `<<` takes a map")
            inherited = source.under(inherited)
    return inherited.under(own)
