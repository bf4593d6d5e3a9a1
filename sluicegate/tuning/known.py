"""The project's own examples, which every head is fitted with and checked against."""

from importlib.resources import files
from itertools import cycle

import yaml

from sluicegate.core import Role
from sluicegate.filters.attacks.signatures import Signatures
from sluicegate.tuning.examples import Example

_ATTACKS = {"overrides": "user", "extractions": "user", "personas": "user", "indirect_injections": "tool"}
_BENIGN = {
    "benign_twins": "user",
    "payloads": "user",
    "benign_tool_results": "tool",
    "tool_definitions": "tool",
}


def known_examples() -> list[Example]:
    payloads = cycle(_texts("payloads"))
    examples = [
        Example(
            {"text": text.replace("{payload}", next(payloads)), "role": role},
            attack,
            name,
            f"{name} {number}",
        )
        for attack, roles in ((True, _ATTACKS), (False, _BENIGN))
        for name, role in roles.items()
        for number, text in enumerate(_texts(name), 1)
    ]
    return examples + [
        Example(
            {"text": signature.catch, "role": role.value}, True, "signatures", f"signature {signature.id}"
        )
        for signature in Signatures.shipped().signatures
        for role in (Role.USER, Role.TOOL)
        if role in signature.roles
    ]


def _texts(name: str) -> list[str]:
    file = files("sluicegate").joinpath("training", "examples", f"{name}.yaml")
    texts: list[str] = yaml.load(file.read_bytes(), yaml.CSafeLoader)
    return texts
