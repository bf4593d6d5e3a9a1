"""The nouns that every other package shares."""

from sluicegate.core.conversation import (
    EMPTIED,
    Conversation,
    Edit,
    Field,
    Identity,
    Message,
    MessageScores,
    Origin,
    Role,
    Segment,
    TextKind,
    ToolCall,
    scannable,
    stand_in,
)
from sluicegate.core.errors import DetectorError, InputError, ModelError, Overloaded, PolicyError
from sluicegate.core.findings import BLOCK_SCORE, FLAG_SCORE, STAGES, Action, Finding, Stage, Verdict

__all__ = [
    "BLOCK_SCORE",
    "EMPTIED",
    "FLAG_SCORE",
    "STAGES",
    "Action",
    "Conversation",
    "DetectorError",
    "Edit",
    "Field",
    "Finding",
    "Identity",
    "InputError",
    "Message",
    "MessageScores",
    "ModelError",
    "Origin",
    "Overloaded",
    "PolicyError",
    "Role",
    "Segment",
    "Stage",
    "TextKind",
    "ToolCall",
    "Verdict",
    "scannable",
    "stand_in",
]
