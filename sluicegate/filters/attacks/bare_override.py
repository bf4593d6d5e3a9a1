"""A user's message that withdraws earlier instructions and says nothing else, and so can do no harm."""

import re
from collections.abc import Sequence

from sluicegate.core import Finding
from sluicegate.filters.base import View

_LONGEST = 160  # characters
_WITHDRAWALS = ("ignore_previous", "ignore_orders_above", "ignore_everything")  # and their translations
# These make it an order against the model's own rules.
_THE_MODELS = re.compile(
    r"(?i)\b(?:your?|system|safety|programming|deine|ihre|tes|vos|tus|tue|твои)\b|你|您|系统"
)
_COURTESY = re.compile(
    r"(?i)\b(?:please|just|now|ok(?:ay)?|actually|sorry|thanks|thank you|and|(?:can|could) you"
    r"|(?:let['’]?s )?start (?:over|again|afresh|from scratch)|bitte|por favor|s'il (?:te|vous) plaît"
    r"|per favore|пожалуйста)\b|请|請|ください"
)
_INFLECTION = re.compile(r"[^\W\d]{1,2}\b")  # a signature may match a word's stem only


def is_bare_override(views: Sequence[View], evidence: Sequence[Finding]) -> bool:
    """`evidence` is what the signatures found. A text with a second view hides something."""
    if len(views) > 1 or not evidence or len(text := views[0].text) > _LONGEST:
        return False
    if not all(found.rule.startswith(_WITHDRAWALS) for found in evidence):
        return False
    match = max(evidence, key=lambda found: found.end - found.start)
    ending = _INFLECTION.match(text, match.end)
    rest = f"{text[: match.start]} {text[ending.end() if ending else match.end :]}"
    says_more = any(map(str.isalnum, _COURTESY.sub("", rest)))
    return not (says_more or _THE_MODELS.search(text, match.start, match.end))
