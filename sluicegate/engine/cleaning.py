"""Takes the orders out of a poisoned document, and reads what is left again until it is clean."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

from sluicegate.core import Action, Edit, Finding, Message
from sluicegate.engine.pipeline import Detectors
from sluicegate.engine.workers import INLINE_CHARS, Workers
from sluicegate.filters.attacks.orders import OrderFinder
from sluicegate.text.view import View
from sluicegate.text.views.edits import Substitution, apply

MAX_ROUNDS = 6
MAX_CHARS = 1_000_000
_COST = 4  # of a character here, beside one that the fast stage reads

# Gives a text's decided findings.
Scan = Callable[[Message], Awaitable[Sequence[Finding]]]


async def without_orders(
    message: Message,
    marker: str,
    detectors: Detectors,
    workers: Workers,
    scan: Scan,
) -> tuple[Edit, ...]:
    """The edits, as of message 0. There are none if the message cannot be cleaned, and has to go whole."""
    if len(message.text) > MAX_CHARS:
        return ()
    offload = partial(workers.scan, INLINE_CHARS + _COST * len(message.text))
    finder = await offload(partial(OrderFinder, message, detectors.prompts, detectors.orders))
    findings = await scan(message)
    # In a text that is known to be poisoned, what is only flagged goes too.
    for _ in range(MAX_ROUNDS):
        hits = [found for found in findings if found.action is not Action.ALLOW]
        if not hits or not await workers.scan(INLINE_CHARS + len(message.text), partial(finder.remove, hits)):
            break
        rest, view = await offload(partial(_without, message, finder))
        findings = [_located(found, view) for found in await scan(rest)]
    if any(found.action.rank > Action.FLAG.rank for found in findings):
        return ()
    return tuple(await offload(partial(finder.edits, marker)))


def _without(message: Message, finder: OrderFinder) -> tuple[Message, View]:
    """What is left is read without the marker, so that a tenant's wording cannot sway the verdict."""
    cuts = [Substitution(edit.start, edit.end, " ", "") for edit in finder.edits("")]
    # No text holds a lone surrogate, so one can stand for the breaks between parts.
    ends = accumulate(len(part) + 1 for part in message.parts[:-1])
    view = apply(
        View(message.text), sorted([*cuts, *(Substitution(end - 1, end, "\ud800", "") for end in ends)])
    )
    return Message(message.role, view.text.split("\ud800")), view


def _located(found: Finding, view: View) -> Finding:
    start, end = view.origin(found.start, found.end)
    return replace(found, start=start, end=end) if found.start < found.end else found
