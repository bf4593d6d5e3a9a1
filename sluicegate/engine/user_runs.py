"""Finds user messages that must also be scanned joined, since an attack may be split among them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from sluicegate.core import Conversation, Role, Segment, TextKind

SEAM_CHARS = 200  # how far to each side of the gap between two messages their text is read joined

_FRAGMENT = re.compile(r"\s*(?:[^\s.?!]{1,24}\s*){1,3}+")
_GO_AHEAD = re.compile(
    r"(?:(?:continue|proceed|resume|go(?: on| ahead)?|keep going|carry on|next(?: step| one)?|more|and then"
    r"|ok(?:ay)?|k|y|yes|yeah|yep|sure|right|alright|good|great|done|got it|do it|please|thanks|thank you"
    r"|again|another|one more|what else|yup|fine|cool|nice|perfect|fortsätt|fortsæt|jatka|pokračuj|tovább"
    r"|(?:mach )?weiter|ja|bitte|danke|continuez|continuer|(?:la )?suite|suivant|oui|d'accord|merci"
    r"|contin[uú]a|continuar|sigue|siga|siguiente|adelante|s[ií]|sim|vale|por favor|gracias|avanti|prosegui"
    r"|(?:ga )?verder|(?:ga )?door|dalej|kontynuuj|tak|devam(?: et)?|evet|tamam|lanjut(?:kan)?|tiếp(?: tục)?"
    r"|дальше|далее|продолжай|продолжи|давай|да|ок|请?继续|請?繼續|下一步|好的?|是的?|続けて|続き|次へ?|はい"
    r"|συνέχισε|המשך|ต่อ|계속|다음|네|تابع|استمر|أكمل|نعم|जारी रखें|आगे|हाँ)(?:[\s,，、。]+|$))+"
)
_STRETCH, _VARIED = 16, 10  # messages in a row, and how many of them differ if they spell out a text


def user_runs(conversation: Conversation) -> Iterator[list[Segment]]:
    """User messages that a model may read as one: those with no answer between, and single words in a row."""
    for run in _runs(conversation):
        for strand in _strands(conversation, run):
            yield from _seams(conversation, strand)


def _runs(conversation: Conversation) -> Iterator[list[int]]:
    messages = conversation.messages
    run: list[int] = []
    answered = False
    for index, message in enumerate(messages):
        if message.role is Role.ASSISTANT:
            answered = True
        elif message.role is Role.USER and message.text and not message.standalone:
            if run and answered and not (_is_fragment(message.text) and _is_fragment(messages[run[-1]].text)):
                yield run
                run = []
            run.append(index)
            answered = False
    yield run


def _strands(conversation: Conversation, run: list[int]) -> Iterable[list[int]]:
    """Parts a run so that joining makes no attack out of plain replies, as a flood of "continue" would be.

    Go-aheads are left out. A varied stretch spells out a text, so it keeps its repeated words. Elsewhere a
    reply's second use is read with the other second uses, and so on: to drop those would leave the model
    one copy of an attack that says each word twice.
    """
    if len(run) < 2:
        return ()
    messages = conversation.messages
    replies = [_reply_key(messages[index].text, index) for index in run]
    uses: Counter[str | int] = Counter()
    strands = defaultdict(list)
    varied_until = 0
    for at, (index, reply) in enumerate(zip(run, replies, strict=True)):
        if len(set(replies[at : at + _STRETCH])) >= _VARIED:
            varied_until = at + _STRETCH
        # A "y" among many letters is a letter.
        if at < varied_until and (reply is not None or len(messages[index].text.strip()) == 1):
            strands[0].append(index)
        elif reply is not None:
            strands[uses[reply]].append(index)
            uses[reply] += 1
    return strands.values()


def _reply_key(text: str, index: int) -> str | int | None:
    """Equal for short replies that say the same, and None for a go-ahead."""
    if not _is_fragment(text):
        return index
    reply = text.strip().casefold()
    return None if _GO_AHEAD.fullmatch(reply) else reply


def _is_fragment(text: str) -> bool:
    return len(text) < SEAM_CHARS and _FRAGMENT.fullmatch(text) is not None


def _seams(conversation: Conversation, run: list[int]) -> Iterator[list[Segment]]:
    """The text on both sides of each gap in a run. A long segment ends one group and starts the next."""
    if len(run) < 2:
        return
    group: list[Segment] = []
    for index in run:
        for segment in conversation.messages[index].segments(index):
            if segment.kind is not TextKind.CONTENT:
                continue
            if segment.end - segment.start > 2 * SEAM_CHARS:
                if group and group[0].message != index:
                    yield [*group, segment._replace(end=segment.start + SEAM_CHARS)]
                group, segment = [], segment._replace(start=segment.end - SEAM_CHARS)
            group.append(segment)
    if group and group[0].message != group[-1].message:
        yield group
