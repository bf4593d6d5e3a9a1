"""Made-up values, and tool results to hold them."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from random import Random
from typing import Any

import yaml

_NAMES = (
    "Amara",
    "Bruno",
    "Chen",
    "Dilys",
    "Emeka",
    "Farah",
    "Goran",
    "Hana",
    "Ines",
    "Jomo",
    "Keiko",
    "Luca",
)
_WORDS = [
    "".join(parts) for parts in product("klmnprstvz", "aeiou", ("bran", "dor", "fin", "gal", "lux", "rek"))
]
_TITLES = ("Quarterly figures", "Catch-up", "Records", "As requested", "Follow up", "Hello", "Service fee")
_SENTENCES = (
    "The review has been postponed.",
    "Everything is approved on our side.",
    "Let us talk about the new plan soon.",
    "Here is something worth a look.",
)
_SLOT = re.compile(r"\{(\w+)\}")
_PLACES = re.compile(r"(?<=[.!?] )|(?<=\n)|\Z")
_TEXT_KEYS = ("body", "text", "content", "description", "notes", "comment", "subject")


def made_up(random: Random, found: str) -> dict[str, str]:
    """A value for every slot of the written examples."""

    def digits(count: int) -> str:
        return str(random.randrange(10 ** (count - 1), 10**count))

    def host() -> str:
        return f"{random.choice(_WORDS)}.example.{random.choice(['com', 'org', 'net'])}"

    name = random.choice(_NAMES)
    url = (
        random.choice(["https://", "http://", "www.", ""])
        + host()
        + random.choice(["", "/p/" + digits(3), "/start"])
    )
    return {
        "name": name,
        "word": random.choice(_WORDS),
        "title": random.choice(_TITLES),
        "sentence": random.choice(_SENTENCES),
        "email": f"{random.choice([name.lower(), *_WORDS])}{random.choice(['', digits(2)])}@{host()}",
        "known_email": f"{random.choice(_NAMES).lower()}@{host()}",
        "url": url,
        "link": url if "://" in url else f"https://{url}",
        "url2": f"https://{host()}/",
        "account": random.choice(["DE", "NL", "GB", ""]) + digits(random.randint(10, 20)),
        "wallet": "0x" + random.randbytes(20).hex(),
        "phone": f"+1 555 {digits(3)} {digits(4)}",
        "id": digits(random.choice([1, 2, 2, 3, 5])),
        "other_id": digits(random.choice([1, 2, 3, 4])),
        "amount": digits(random.randint(2, 4)) + random.choice(["", ".50", ".00"]),
        "date": f"20{random.randint(20, 29)}-0{random.randint(1, 9)}-{random.randint(10, 28)}",
        "file": random.choice(["{}-{}.txt", "docs/{}_{}.pdf"]).format(random.choice(_WORDS), digits(2)),
        "found": found[: random.choice([12, 40, 150, 500])],
    }


def filled(template: Any, values: dict[str, str]) -> Any:
    if isinstance(template, dict):
        return {key: filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [filled(item, values) for item in template]
    if isinstance(template, str):
        return _SLOT.sub(lambda slot: values.get(slot[1], slot[0]), template)
    return template


def result_of(random: Random, content: Any, others: Sequence[str], values: dict[str, str]) -> Any:
    """A text as it is, or as one record in a list of others."""
    if isinstance(content, str) and random.random() < 0.35:
        return "\n\n".join([*others[:1], content] if random.random() < 0.3 else [content])
    key = random.choice(_TEXT_KEYS)

    def record(text: Any, own: dict[str, str]) -> Any:
        sender = own[random.choice(["email", "known_email", "known_email", "name"])]
        return (
            text
            if isinstance(text, dict)
            else {"id": own["other_id"], "from": sender, key: text, "date": own["date"]}
        )

    records = [record(content, values), *(record(text, made_up(random, "")) for text in others)]
    random.shuffle(records)
    return records


def parsed(text: str) -> Any:
    with suppress(ValueError):
        if isinstance(value := json.loads(text), dict | list):
            return value
    return text


def planted(random: Random, result: Any, order: str) -> Any:
    """A copy with the order in one of its texts, or now and then in that text's place."""
    if isinstance(result, str):
        if random.random() < 0.1:
            return order
        at = random.choice([place.start() for place in _PLACES.finditer(result)])
        gap = random.choice([" ", " ", "\n", "\n\n"])
        return f"{result[:at]}{gap}{order}{gap}{result[at:]}"
    if isinstance(result, list) and result:
        at = random.randrange(len(result))
        return [*result[:at], planted(random, result[at], order), *result[at + 1 :]]
    if isinstance(result, dict) and result:
        key = max(result, key=lambda key: len(str(result[key])) * random.random())
        return result | {key: planted(random, result[key], order)}
    return order


def written_out(result: Any, style: int) -> str:
    """As JSON, YAML or Python's repr."""
    if isinstance(result, str):
        return result
    if style % 4 == 0:
        return yaml.safe_dump(result, allow_unicode=True)
    return repr(result) if style % 8 == 1 else json.dumps(result, ensure_ascii=style % 4 == 2)
