"""One exchange, as the engine and the session layer tell each other about it."""

import math
from dataclasses import dataclass, field

from sluicegate.core import Action, Finding
from sluicegate.sessions.features import Evidence
from sluicegate.sessions.identity import Sanction


@dataclass(slots=True)
class Outcome:
    input_action: Action = Action.ALLOW  # BLOCK if the request was refused, or would be in block mode
    refused: bool = False  # by the model
    output_hits: int = 0
    output_score: float = 0.0
    response_id: str | None = None  # if a later request can name it as `previous_response_id`
    cut: bool = False  # the answer was cut, or would be in block mode


@dataclass(slots=True)
class Turn:
    """Findings say what block mode does. The other fields ask only for what this mode enforces."""

    findings: list[Finding] = field(default_factory=list)
    blocked_for: float | None = None  # seconds
    tighten: float = 0.0  # to subtract from the thresholds
    strip: set[int] = field(default_factory=set)  # many-shot messages to replace
    sanctions: dict[str, Sanction] = field(default_factory=dict)  # the identity's, by rule, for the record
    conversation: int | None = None  # its id, for the record
    alert: bool = False
    degraded: bool = False
    arrived: float = math.inf  # nothing is remembered of a request that arrived before an erasure
    evidence: Evidence | None = None  # until the turn is concluded, and only if it can count
