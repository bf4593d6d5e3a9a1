"""A short id for a conversation, by which the console puts its events together."""

from zlib import crc32

from sluicegate.core import Conversation, Role

_TAIL = 256


def fingerprint(text: str) -> int:
    """It is stored beside masked text, so it leaves out digits: a card's number could be guessed from it."""
    return crc32(text[-_TAIL:].encode().translate(None, b"0123456789"), len(text))


def conversation_id(conversation: Conversation) -> int | None:
    """From the user's message that the model first answered. Those before it are often a client's own."""
    opening = None
    for message in conversation.messages:
        if message.role is Role.USER and not (message.standalone and opening):
            opening = message
        elif opening and message.role is Role.ASSISTANT:
            break
    return fingerprint(opening.text) if opening else None
