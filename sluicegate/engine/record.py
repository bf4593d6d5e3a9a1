"""Makes an exchange's verdict, and the text that is kept of it, from its stages' outcomes."""

from collections.abc import Callable, Mapping, Sequence

from sluicegate.core import Message, Stage, Verdict
from sluicegate.core.findings import StageOutcome
from sluicegate.events.record import AnswerText, Transcript
from sluicegate.filters.leaks.masking import masker

_NEVER_STORED = ("secret", "canary", "pii")


def scores_of(outcomes: Mapping[Stage, StageOutcome]) -> dict[str, float]:
    return {name: score for outcome in outcomes.values() for name, score in outcome.scores.items()}


def verdict_of(outcomes: Mapping[Stage, StageOutcome]) -> Verdict:
    highest = max([outcome.scores.get(stage, 0.0) for stage, outcome in outcomes.items()], default=0.0)
    return Verdict.of([finding for outcome in outcomes.values() for finding in outcome.findings], highest)


def transcript_of(
    messages: Sequence[Message],
    answers: Sequence[AnswerText],
    verdict: Verdict,
    secrets: Sequence[str],
    is_key: Callable[[str], bool],
    keep_days: float,
) -> Transcript:
    covered = [
        answers[finding.index].text[finding.start : finding.end]
        for finding in verdict.findings
        if finding.stage == "output" and finding.index is not None and finding.filter in _NEVER_STORED
    ]
    texts = [own.text for own in messages] + [own.text for own in answers]
    return Transcript(messages, answers, masker(texts, covered, secrets, is_key), keep_days)
