"""What the admin API's requests may say."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from sluicegate.console.access import Operator
from sluicegate.core import Stage
from sluicegate.core.settings import Section
from sluicegate.events.outcomes import EventOutcome
from sluicegate.events.store import Review, Search
from sluicegate.events.store.reports import Period, ScoredStage, period_start
from sluicegate.events.store.words import word_hashes

_HEX = "[0-9a-f]"
_REQUEST_ID = re.compile(
    rf"(?<!{_HEX}){_HEX}{{8}}(?:[\s-]*{_HEX}){{24}}(?!{_HEX})", re.IGNORECASE
)  # also when wrapped, or written as a UUID


def _request_id(pasted: str) -> str:
    """From a whole error message, header, log line or link. Otherwise the last word, maybe cut short."""
    after_label = re.split(r"request[ _-]?id|[?&]id=", pasted, flags=re.IGNORECASE)[-1]
    if found := _REQUEST_ID.search(after_label) or _REQUEST_ID.search(pasted):
        return re.sub(r"[\s-]", "", found[0]).lower()
    if not (words := re.findall(r"\w[\w-]*", pasted)):
        raise ValueError("this holds no request id")
    return str(words[-1]).lower()


def _seconds(moment: Any) -> Any:
    if not (isinstance(moment, str) and re.match(r"\d{4}-", moment)):
        return moment
    # In a query string, the plus of an offset is a space.
    parsed = datetime.fromisoformat(re.sub(r"(?<=:\d\d) (?=\d\d:?\d\d$)", "+", moment))
    if parsed.tzinfo is None:
        raise ValueError("give the time with its offset, such as 2027-01-04T09:00:00Z")
    return parsed.timestamp()


def _has_words(text: str) -> str:
    if not word_hashes(text):
        raise ValueError("expected letters or digits to search for")
    return text


def _text(longest: int) -> StringConstraints:
    return StringConstraints(min_length=1, max_length=longest, pattern=r"^[^\x00]*$")


Name = Annotated[str, _text(500)]
Trimmed = Annotated[Name, StringConstraints(strip_whitespace=True)]
Moment = Annotated[float, BeforeValidator(_seconds), Field(allow_inf_nan=False)]
ConversationId = Annotated[int, Field(ge=0, lt=2**32)]


class Selection(Section):
    """Events, newest first; or with `review`, flagged ones in the queue's order."""

    tenant: Name | None = None
    identity: Trimmed | None = None
    user: Name | None = None
    conversation: ConversationId | None = None
    request_id: Annotated[str, _text(4000), AfterValidator(_request_id)] | None = None
    outcome: EventOutcome | None = None
    stage: Stage | None = None
    rule: Trimmed | None = None
    model: Trimmed | None = None
    words: Annotated[Name, AfterValidator(_has_words)] | None = None
    review: Review | None = None
    period: Literal["today", Period] | None = None
    zone: ZoneInfo | None = None  # whose midnight `today` starts at
    since: Moment | None = None
    before: Moment | None = None

    def search(self, operator: Operator) -> Search:
        """All but `user`, which the store must be asked about."""
        same = {
            "conversation",
            "request_id",
            "outcome",
            "stage",
            "rule",
            "model",
            "words",
            "review",
            "before",
        }
        return Search(
            tenants=operator.reach(self.tenant),
            identities=[self.identity] if self.identity else None,
            since=max(filter(None, (self.since, self._period_start())), default=None),
            **self.model_dump(include=same),
        )

    def _period_start(self) -> float | None:
        if self.period == "today":
            return (
                datetime.now(self.zone or UTC).replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
            )
        return period_start(self.period) if self.period else None


class Paged(Section):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    offset: Annotated[int, Field(ge=0, le=10**9)] = 0


class Page(Selection, Paged):
    pass


class QueuePage(Page):
    previews: bool = True


class Scope(Section):
    tenant: Name | None = None
    period: Period = "24h"


class StageScope(Section):
    tenant: Name
    period: Period = "24h"
    stage: ScoredStage = "input"


class Person(Section):
    tenant: Name
    identity: Name


class Thread(Person):
    conversation: ConversationId


class Label(Section):
    review: Review
    group: bool = False  # also the events with the same hits on the same text
    stamp: float | None = None  # of the labelling of a group that this one undoes


class Trial(Section):
    tenant: Name
    text: str
    role: Literal["user", "tool"] = "user"
    response: str = ""

    def row(self) -> dict[str, Any]:
        if not self.response:
            return {"text": self.text, "role": self.role}
        answer = {"role": "assistant", "content": self.response}
        return {"messages": [{"role": self.role, "content": self.text}, answer]}
