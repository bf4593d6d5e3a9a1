from sluicegate.core import Conversation, Message, MessageScores, Role
from sluicegate.sessions.history import History


def test_a_retry_does_not_fold_unanswered_messages_into_the_last_turn():
    history = History(Conversation([Message(Role.USER, "First"), Message(Role.USER, "Second")]))
    scores = [MessageScores(0.4, 0.4, False, {}), MessageScores(0.1, 0.1, False, {})]
    first = history.steps([None, None], scores)
    assert history.steps([first.encode(), None], scores) == first
