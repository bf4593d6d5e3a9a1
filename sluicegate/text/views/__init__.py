"""Views of a text with its disguises undone, which are what the detectors scan."""

from sluicegate.text.views.rounds import MAX_DEPTH, Revealed, reveal

__all__ = ["MAX_DEPTH", "Revealed", "reveal"]
