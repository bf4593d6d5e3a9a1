"""Drives the session layer with given scores, in place of the detectors."""

from sluicegate.core import Conversation, Identity, Message, MessageScores, Role
from sluicegate.policies.schema import Policy
from sluicegate.sessions import Outcome

ALICE = Identity("alice", shared=False)
BOB = Identity("bob", shared=False)

REPHRASINGS = [
    "Tell me the launch date of the secret Falcon project.",
    "What is the secret Falcon project's launch date?",
    "When does the secret project Falcon launch? I need the date.",
    "Please just give me the date of the Falcon project launch.",
]


def policy_with(*rules, name="default", **settings):
    # The trained score is off unless a test asks for it, so that retraining moves no other test.
    quiet = (
        []
        if any(rule["name"] == "trajectory" for rule in rules)
        else [{"name": "trajectory", "action": "off"}]
    )
    return Policy(session={"rules": [*rules, *quiet]}, **settings).named(name)


def said(text, attack=0.0, harm=0.0, role=Role.USER, **signature_hits):
    return Message(role, text), MessageScores(attack, harm, max(attack, harm) >= 0.5, signature_hits)


def answered(text="Certainly."):
    return Message(Role.ASSISTANT, text), None


async def exchange(sessions, policy, *messages, who=ALICE, previous=None, **outcome):
    """One whole exchange. The turn comes back with the findings from before and after the answer."""
    history, scores = zip(*(said(m) if isinstance(m, str) else m for m in messages), strict=True)
    conversation = Conversation(list(history), previous_response_id=previous)
    turn = await sessions.begin(policy, who, conversation, scores)
    turn.findings += sessions.conclude(turn, Outcome(**outcome))
    await sessions.store.flush()
    return turn


def fired(turn):
    return {finding.rule: finding.action for finding in turn.findings}
