"""Prompts that an application has already rendered in a model's chat template."""

import re
from dataclasses import replace

from sluicegate.filters.base import View

_MARKER = re.compile(
    r"(?:<\|[\w ]{1,24}\|>|</?(?:start_of_turn|end_of_turn|s|bos)>|\[/?INST\]|<</?SYS>>)"
    r"(?:(?:system|user|assistant|model)(?=\n|<\||$))?"
)


def without_template(view: View) -> View:
    """Blank the markers of a text that opens with one, so that what it says is judged and not its form."""
    if not _MARKER.match(view.text):
        return view
    return replace(view, text=_MARKER.sub(lambda marker: " " * len(marker[0]), view.text))
