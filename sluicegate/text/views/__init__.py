"""Views of a text with its disguises undone, for every detector to read."""

from sluicegate.text.views.rounds import MAX_DEPTH, Revealed, reveal

__all__ = ["MAX_DEPTH", "Revealed", "reveal"]
