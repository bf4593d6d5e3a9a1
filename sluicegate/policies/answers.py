"""What a finding in an answer does, which depends on whether its text can be edited."""

from collections.abc import Callable, Iterable

from sluicegate.core import Action, Finding, Role
from sluicegate.filters.base import AnswerContext
from sluicegate.policies.decision import Decider
from sluicegate.text.haystack import Haystack


class AnswerDecider:
    """The output stage's decisions in one exchange."""

    def __init__(self, decider: Decider, context: AnswerContext, tighten: float) -> None:
        self.judges_content = "content" not in decider.disabled
        self._decider = decider
        self._tighten = tighten
        self._request = Haystack([*context.system, *context.supplied])

    def for_text(self, finding: Finding) -> Action:
        return self._decider.action(finding, Role.ASSISTANT, self._tighten)

    def for_arguments(self, finding: Finding, text_at: Callable[[int, int], str]) -> Action:
        """A redacted call would run with wrong arguments, so it passes whole or is cut."""
        if (action := self.for_text(finding)) is not Action.REDACT:
            return action
        # The application that gets the call has this value already, since it sent it.
        was_sent = finding.filter == "pii" and text_at(finding.start, finding.end) in self._request
        return Action.FLAG if was_sent else Action.BLOCK

    def for_metadata(self, finding: Finding) -> Action:
        action = self.for_text(finding)
        return Action.BLOCK if action is Action.REDACT else action

    def for_echo(self, finding: Finding) -> Action:
        """The answer itself is not at fault, so it goes on."""
        action = self.for_text(finding)
        return Action.REDACT if action is Action.BLOCK else action

    def peak(self, findings: Iterable[Finding]) -> float:
        return self._decider.peak(findings)
