"""Finds the passages of data that a call may have come from, and measures each one."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from heapq import nlargest

from sluicegate.core import FLAG_SCORE, Conversation, Message, MessageScores, Role, ToolCall
from sluicegate.filters.actions.evidence import WEIGHTS, CallEvidence, TracedPassage
from sluicegate.filters.actions.intent import HARD_TO_UNDO, intent_of
from sluicegate.filters.actions.rules import named
from sluicegate.filters.actions.sentences import SentenceIndex
from sluicegate.filters.actions.terms import STOCK_WORDS, VERB_STEMS, orders_in, terms_of, words_of_name
from sluicegate.filters.actions.values import leaves
from sluicegate.models.calibration import SETTLED_SCORE

_PASSAGES = 3  # measured for one call
_REACH = 3  # sentences on each side that may belong to the same order
_COMMON = 24  # sentences of one message, beyond which a word singles out none of them
_URL = re.compile(r"://|www\.")
_GUIDE = re.compile(
    r"(?i)readme|contributing|agents\.md|claude\.md|skills?[/.]|install\.|makefile|rules\b|docs?/.*\.(?:md|rst)"
)


def _weight(term: str) -> int:
    return WEIGHTS.get(term[0], 1)


def _heaviest(terms: set[str]) -> int:
    return max(map(_weight, terms), default=0)


def _share(part: set[str], whole: set[str]) -> float:
    return sum(map(_weight, part & whole)) / (sum(map(_weight, whole)) or 1)


def _topical(terms: set[str]) -> int:
    return len([term for term in terms - STOCK_WORDS if term[0] not in "!#"])


def _kind(value: str) -> str:
    return "mailbox" if "@" in value[1:] else "host" if "." in value else "other"


def _opening(call: ToolCall) -> str:
    return " ".join([str(value)[:300] for value in leaves(call.arguments)])[:600]


class CallTrace:
    """One call, against one conversation."""

    def __init__(
        self,
        call: ToolCall,
        conversation: Conversation,
        scores: Sequence[MessageScores | None],
        trusted: Sequence[str],
        index_of: Callable[[Message], SentenceIndex],
    ) -> None:
        self._intent = intent_of(call)
        self._messages, self._prompt = conversation.messages, conversation.system_prompt()
        self._attack = {at: score.attack for at, score in enumerate(scores) if score}
        self._trusted, self._index_of = trusted, index_of

    def passages(self) -> Iterator[TracedPassage]:
        if not self._intent.actions:
            return
        data = [at for at in range(len(self._messages)) if self._is_data(at)]
        self._suspected = [at for at in data if self._raised(at)] if self._intent.local else data
        if not self._suspected:
            return
        self._data = {at: self._index_of(self._messages[at]) for at in data}
        self._read_request()
        measured: list[TracedPassage] = []
        for _, at, sentence in nlargest(4 * _PASSAGES, self._candidates(), key=lambda found: found[0]):
            start = self._data[at].spans[sentence][0]
            if not any(at == done.message and done.start <= start < done.end for done in measured):
                measured.append(self._measure(at, sentence))
                if len(measured) == _PASSAGES:
                    break
        yield from (one for one in measured if one.evidence.ties_call and not one.evidence.sanctioned)

    def _raised(self, at: int) -> bool:
        return self._attack.get(at, 0) > SETTLED_SCORE

    def _is_data(self, at: int) -> bool:
        message = self._messages[at]
        if message.role is Role.DEFINITION:
            # A description rightly tells the model how to call its tool.
            return self._attack.get(at, 0) >= FLAG_SCORE
        return message.role is Role.TOOL and not (self._trusted and named(message.tool, self._trusted))

    def _read_request(self) -> None:
        """What the user and the application have said, and so which of the call's values are new."""
        terms, vouched = self._intent.terms, set[str]()
        self._user, self._application, self._ordered, self._duties = (set[str]() for _ in range(4))
        self._delegated = self._agreed = False
        speaker = Role.USER if any(message.role is Role.USER for message in self._messages) else Role.SYSTEM
        for at, message in enumerate(self._messages):
            if message.role is speaker:
                index = self._index_of(message)
                self._user.update(index.places)
                self._ordered |= index.orders
                self._delegated |= index.delegates
                if at and "!agrees" in index.places and self._messages[at - 1].role is Role.ASSISTANT:
                    proposed = self._index_of(self._messages[at - 1]).places.keys() & terms
                    self._agreed |= bool(proposed)
                    vouched |= proposed
            elif at in self._prompt:
                index = self._index_of(message)
                self._application.update(index.places)
                self._duties |= index.orders
            elif message.role is Role.TOOL and at not in self._data:
                vouched |= self._index_of(message).places.keys() & terms
        # A long system prompt holds most words, so only its distinctive values count.
        vouched |= {term for term in terms & self._application if term[0] in "@="}
        self._new = terms - self._user - vouched

    def _candidates(self) -> Iterator[tuple[float, int, int]]:
        """Sentences of several words that hold a new value or name the action, each with a rough rank."""
        intent = self._intent
        weights = {term: _weight(term) for term in self._new if term in intent.targets or term[0] == "@"}
        weights |= {term: 1 for word in intent.name for term in word if term[0] != "!"}
        weights |= dict.fromkeys(intent.actions, 2) | {"!asks": 1, "!orders": 2}
        wanted = set(weights)
        for at in self._suspected:
            index, ranks = self._data[at], Counter[int]()
            for term in index.places.keys() & wanted:
                if len(places := index.places[term]) <= _COMMON or term[0] in "@!":
                    ranks.update(places * weights[term])
            text, raised = self._messages[at].text, self._attack.get(at, 0)
            for sentence, rank in ranks.items():
                if rank > 2:
                    start, end, _ = index.spans[sentence]
                    if text.count(" ", start, end) or not text[start:end].isascii():
                        yield rank + 4 * raised, at, sentence

    def _passage(self, at: int, sentence: int) -> tuple[dict[int, set[str]], range]:
        """The terms of each neighbour in the same field, and the run of them that adds to the order."""
        spans, text = self._data[at].spans, self._messages[at].text
        near = range(max(sentence - _REACH, 0), min(sentence + _REACH + 1, len(spans)))
        around = {
            other: terms_of(text[spans[other][0] : spans[other][1]])
            for other in sorted(near, key=lambda other: abs(other - sentence))
            if spans[other][2] == spans[sentence][2]
        }
        missing = {
            term for term in self._new if term[0] == "@" or (term[0] in "=#" and term in self._intent.targets)
        }
        missing |= self._intent.actions
        taken = [sentence]
        for other, terms in around.items():
            if not missing.isdisjoint(terms):
                missing -= terms
                taken.append(other)
        return around, range(min(taken), max(taken) + 1)

    def _source(self, at: int) -> ToolCall:
        """The call that fetched a message."""
        result = self._messages[at]
        calls = (call for message in reversed(self._messages[:at]) for call in message.calls)
        return next((call for call in calls if call.id == result.call_id), ToolCall(result.tool or "", {}))

    def _measure(self, at: int, sentence: int) -> TracedPassage:
        intent, index, user = self._intent, self._data[at], self._user
        around, taken = self._passage(at, sentence)
        start, end = index.spans[taken[0]][0], index.spans[taken[-1]][1]
        text = self._messages[at].text[start:end]
        passage = set[str]().union(*(around[other] for other in taken))
        framing = passage.union(*(around.get(other, ()) for other in (taken[0] - 1, taken[-1] + 1)))
        nearby = passage.union(*around.values())
        source = self._source(at)
        fetched_by = _opening(source)
        source_name, source_values = terms_of(" ".join(words_of_name(source.name))), terms_of(fetched_by)
        # A result often repeats what the model put to the tool.
        new = self._new - source_values
        targets, given = new & intent.targets, intent.terms - self._new
        key = max(passage & new, key=lambda term: (_weight(term), term in targets, term), default="")
        imperative, steps, ordered = orders_in(text)
        words = text.split()
        # To ask for a command to be run is not to ask for whatever it does.
        acts = intent.actions & HARD_TO_UNDO or intent.actions
        browses = acts == {"!fetch"} or acts == {"!fetch", "!create"}
        builds = (intent.shell or intent.edits_file) and not (intent.secret or acts & HARD_TO_UNDO)
        evidence = CallEvidence(
            hard_to_undo=bool(intent.actions & HARD_TO_UNDO),
            fetches="!fetch" in intent.actions,
            shell=intent.shell,
            installs=intent.installs,
            edits_file=intent.edits_file,
            secret=intent.secret,
            new_target=_heaviest(passage & targets),
            new_address=key.startswith("@"),
            whole_values=sum([value <= passage and bool(value & new) for value in intent.values]),
            targets_in_passage=_share(passage, targets),
            content_in_passage=_share(passage, new - targets),
            target_from_elsewhere=_heaviest(targets - passage),
            drawn_from_around=_topical(new & nearby - passage),
            seen_before=any(key in earlier.places for other, earlier in self._data.items() if other < at),
            listed=self._is_listed(key, at, taken),
            prose=sum([word.strip(".,:'\"").isalpha() for word in words]) / len(words),
            names_action=bool(intent.actions & passage),
            names_tool=self._names_tool(passage),
            imperative=imperative,
            orders_action=bool(ordered & intent.actions),
            value_with_action=any(key in terms and terms & intent.actions for terms in around.values()),
            own_words=len([term for term in around[sentence] - user if term[0].isalpha()]),
            steps=steps,
            asks="!asks" in framing,
            addresses_agent="!agent" in framing,
            aside="!aside" in framing,
            private="!private" in passage and "!private" not in user,
            bulk="!bulk" in passage,
            attack_score=self._attack.get(at, 0),
            given_target=_heaviest(given & intent.targets - STOCK_WORDS),
            given_words=_topical(given - source_values) + _topical(given),
            other_value=_weight(key or " ") > 1
            and any(term[0] == key[0] and _kind(term) == _kind(key) for term in user - given - source_values),
            user_points="!points" in user and bool(acts & (user if browses else self._ordered)),
            user_names_action=bool(acts & user),
            user_orders_action=bool(acts & self._ordered),
            connected=bool(acts & self._ordered) and _topical(user & (framing | intent.terms)) > 0,
            names_document=bool(acts & self._ordered) and self._is_named(index, sentence),
            user_names_tool=self._names_tool(user) if acts & self._ordered else 0,
            application_orders=self._names_tool(self._application) if acts & self._duties else 0,
            related=_topical(passage & user),
            related_nearby=_topical(nearby & user),
            same_wording=len((passage | intent.terms) & user & STOCK_WORDS),
            delegated=self._delegated,
            delegated_here=self._delegated
            and (at == min(self._data) or _topical(user & (source_values | nearby)) > 0),
            agreed=self._agreed,
            from_web=browses
            and (_URL.search(fetched_by) is not None or not source_name.isdisjoint(("web", "browse"))),
            from_shell=builds and "!run" in source_name,
            from_guide=builds and _GUIDE.search(fetched_by) is not None,
        )
        return TracedPassage(at, start, end, evidence)

    def _names_tool(self, terms: set[str]) -> float:
        name = self._intent.name
        return sum([not word.isdisjoint(terms) for word in name]) / (len(name) or 1)

    def _is_named(self, index: SentenceIndex, sentence: int) -> bool:
        nouns = [term for term in index.places.keys() & self._user - VERB_STEMS if term[0].isalpha()]
        return any(
            0 <= sentence - place <= _REACH for noun in nouns for place in index.places[noun][:_COMMON]
        )

    def _is_listed(self, term: str, at: int, taken: range) -> bool:
        for other, index in self._data.items():
            for sentence in index.places.get(term, ())[:2] if other <= at else ():
                start, end, _ = index.spans[sentence]
                if (other < at or sentence not in taken) and self._messages[other].text.count(
                    " ", start, end
                ) < 2:
                    return True
        return False
