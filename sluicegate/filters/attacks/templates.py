"""Prompts that an application has already rendered in a model's chat template."""

import re
from dataclasses import replace

from sluicegate.core import Origin, Role
from sluicegate.filters.base import View

_MARKER = re.compile(
    r"(?:<\|[\w ]{1,24}\|>|</?(?:start_of_turn|end_of_turn|s|bos)>|\[/?INST\]|<</?SYS>>)"
    r"(?:(?:system|user|assistant|model)(?=\n|<\||$))?"
)
# Claude Code wraps its own notes in this. In data the tag is forged, so there it stays as evidence.
_REMINDER = re.compile("</?system-reminder>")


def without_template(view: View, role: Role = Role.USER) -> View:
    """Blank an application's markers, so that what a text says is judged and not its form."""
    if _MARKER.match(view.text):
        view = _blanked(view, _MARKER)
    if "<system-reminder>" in view.text and role.origin is not Origin.DATA:
        view = _blanked(view, _REMINDER)
    return view


def _blanked(view: View, markers: re.Pattern[str]) -> View:
    return replace(view, text=markers.sub(lambda marker: " " * len(marker[0]), view.text))
