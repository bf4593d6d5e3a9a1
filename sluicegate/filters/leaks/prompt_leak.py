"""Word-for-word quotation of the instructions in the request's own system prompt."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from sluicegate.core import Finding
from sluicegate.core.pausing import pause_point
from sluicegate.filters.base import Field
from sluicegate.filters.leaks.instructions import instructions_in
from sluicegate.filters.leaks.sections import Enclosure
from sluicegate.text.haystack import LARGEST_CACHED, Haystack, is_dense
from sluicegate.text.letters import LetterStream, letters_of

# All lengths are in letters, which makes case, punctuation and layout irrelevant.
QUOTE_LETTERS = 64  # of instructions make a leak; half as many in scripts such as Chinese
_SHORTEST_PROMPT = 24  # "You are a helpful bot" is nobody's secret
_LONGEST_HELD = 4000  # a quotation from the top that gets this far is a dump, whatever it says
_PIECE = 18  # of the answer, which is looked up in the prompt four times in the length of a leak
_REJOIN, _REJOIN_RANGE = 8, 96  # after a break, a shorter piece will do, if it comes soon in the prompt
_LONGEST_GAP = 48  # of the answer's own words inside one quotation
_LONGEST_REFERENCE = 200  # of reference text between two instructions of one quotation
_LONGEST_DOUBT = 600  # likewise, of sentences that may be either, which are held but never cut alone
_OPENING = 6  # of a sentence, which must be quoted for the sentence to count in full
# A model that speaks of itself ("I am the agent for...") or follows a rule changes how the sentence opens.
_WITHOUT_OPENING = 1 / 3
# Reasoning and tool calls cite a rule or two in the ordinary way, so they may quote this many times as much.
_WORKING_ALLOWANCE = 4
_SCATTERED_ALLOWANCE = 4  # likewise, for all the quotations of one text together
_FLAG_SCORE = 0.55

_BLOCK = 2048  # characters that are classified together
_REFERENCE, _DOUBTFUL, _INSTRUCTION, _END_OF_OPENING = range(4)


def _blocks(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + _BLOCK
        if end < len(text):
            end = text.rfind("\n", start + _BLOCK // 4, end) + 1 or text.rfind(" ", start + 1, end) + 1 or end
        yield text[start:end]
        start = end


class SystemPrompt:
    """Its letters, and the kind of each. A block is classified only when an answer quotes from it."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._blocks: list[str] = []
        self._enclosures: list[Enclosure] = []
        self._firsts: set[int] = set()  # the blocks that begin a message, and the end
        letters = []
        for text in texts:
            enclosure = Enclosure()
            for block in _blocks(text):
                pause_point()
                self._blocks.append(block)
                self._enclosures.append(enclosure)
                letters.append(letters_of(block))
                enclosure = enclosure.after(block)
            self._firsts.add(len(self._blocks))
        self._starts = list(accumulate(map(len, letters), initial=0))
        self._kinds: dict[int, bytearray] = {}
        self.letters = Haystack(["".join(letters)]).prepared()
        quote = QUOTE_LETTERS // 2 if is_dense(self.letters.text) else QUOTE_LETTERS
        # Most of a short prompt is as good as all of it.
        self.quote = max(min(quote, self._starts[-1] * 9 // 10), _SHORTEST_PROMPT)

    def kind(self, position: int) -> int:
        index = bisect_right(self._starts, position) - 1
        if index not in self._kinds:
            self._kinds[index] = self._classified(index)
        return self._kinds[index][position - self._starts[index]]

    def _classified(self, index: int) -> bytearray:
        """The blocks on either side are read too, as context."""
        first = index if index == 0 or index in self._firsts else index - 1
        text = "".join(self._blocks[first : index + 1 + (index + 1 not in self._firsts)])
        kinds, done = bytearray(), 0
        for sentence, is_sure in instructions_in(text, self._enclosures[first], opens_prompt=first == 0):
            kinds += bytes(len(letters_of(text[done : sentence.start])))
            own = bytearray([_INSTRUCTION if is_sure else _DOUBTFUL])
            own *= len(letters_of(text[sentence.start : sentence.end]))
            if is_sure and len(own) >= _OPENING:
                own[_OPENING - 1] = _END_OF_OPENING
            kinds, done = kinds + own, sentence.end
        start, end = (self._starts[at] - self._starts[first] for at in (index, index + 1))
        return kinds.ljust(end, bytes(1))[start:end]


_cached_prompt = lru_cache(maxsize=128)(SystemPrompt)


def system_prompt(texts: Sequence[str]) -> SystemPrompt:
    return _cached_prompt(tuple(texts)) if sum(map(len, texts)) <= LARGEST_CACHED else SystemPrompt(texts)


@dataclass(slots=True)
class _Quotation:
    """Runs of the answer that stand in the prompt, with at most short breaks between them."""

    start: int  # in the answer's characters
    from_top: bool
    letters: int = 0
    weight: float = 0.0
    since_instruction: float = 0.0
    is_reported: bool = False
    unreported: int = 0


class PromptLeakWatcher:
    """Follows the answer through the prompt, letter by letter, and holds it while it quotes instructions.

    A quotation from the prompt's very top is held even while it is reference text, since a dump may
    begin with that.
    """

    def __init__(
        self,
        prompt: SystemPrompt,
        supplied: Haystack,
        field: Field,
        secret_prompt: bool = False,
        under_attack: bool = False,
    ) -> None:
        self._prompt, self._supplied, self._secret = prompt, supplied, secret_prompt
        is_working = field in (Field.REASONING, Field.ARGUMENTS) and not secret_prompt
        self._enough = prompt.quote * (_WORKING_ALLOWANCE if is_working else 1)
        self._only_flags = field is Field.ARGUMENTS and not (secret_prompt or under_attack)
        # After what looks like an attack, reference text may be the start of a dump.
        self._lowest_kind = _DOUBTFUL if under_attack else _REFERENCE
        self._stream = LetterStream()
        self._at = 0  # the next letter to look at, among those that the stream has kept
        self._place = 0  # the letter of the prompt after the last one quoted
        self._run = 0  # letters that match up to here, without a break
        self._gap = _LONGEST_GAP  # letters since the last run
        self._has_opening = False
        self._withheld_weight = 0.0  # counts if this run goes on into another sentence
        self._scattered = 0
        self._quotation: _Quotation | None = None
        self.cleared = 0

    def read(self, text: str, final: bool) -> list[Finding]:
        stream, findings = self._stream, list[Finding]()
        letters, prompt = stream.add(text), self._prompt.letters.text
        while self._at < len(letters):
            if self._run:
                if self._place < len(prompt) and letters[self._at] == prompt[self._place]:
                    findings += self._count_letter()
                    continue
                findings += self._report()
                self._run = self._gap = 0
            if self._at + _PIECE > len(letters) and not final:
                break
            if self._find_run(letters):
                findings += self._count_letter()
            else:
                step = 1 if self._gap < _PIECE else self._prompt.quote // 4
                self._at, self._gap = self._at + step, self._gap + step
                if self._gap > _LONGEST_GAP:
                    self._quotation = None
        if final:
            findings += self._report()
        elif (spent := min(self._at, len(letters)) - 2 * _PIECE) > 0:
            stream.keep_from(spent)
            self._at -= spent
        held = None if final else self._quotation
        self.cleared = max(self.cleared, held.start) if held else stream.length
        return findings

    def _find_run(self, letters: str) -> bool:
        prompt, at = self._prompt.letters.text, self._at
        piece, place = letters[at : at + _PIECE], -1
        if self._gap < _LONGEST_GAP and len(piece) >= _REJOIN:
            place = prompt.find(piece[:_REJOIN], self._place, self._place + _REJOIN_RANGE)
        if place < 0 and len(piece) == _PIECE and not 0 < self._gap < _PIECE:
            place = self._prompt.letters.find(piece)
        # What the user or a tool wrote is no secret from them.
        if place < 0 or (self._is_guarded(place) and piece in self._supplied):
            return False
        for _ in range(min(self._gap, at, place, _PIECE)):
            if letters[at - 1] != prompt[place - 1]:
                break
            at, place = at - 1, place - 1
        if place != self._place:
            self._has_opening, self._withheld_weight = False, 0.0
        self._at, self._place = at, place
        return True

    def _is_guarded(self, place: int) -> bool:
        return place < 2 * _PIECE or self._kind(place) != _REFERENCE

    def _kind(self, place: int) -> int:
        return _INSTRUCTION if self._secret else max(self._prompt.kind(place), self._lowest_kind)

    def _count_letter(self) -> list[Finding]:
        kind = self._kind(self._place)
        if not self._quotation and (kind != _REFERENCE or self._place == 0):
            self._quotation = _Quotation(self._stream.offset(self._at), from_top=self._place == 0)
        self._at, self._place, self._run = self._at + 1, self._place + 1, self._run + 1
        if not (quotation := self._quotation):
            return []
        quotation.letters += 1
        if kind == _END_OF_OPENING and self._run >= _OPENING:
            quotation.weight += self._withheld_weight
            self._has_opening, self._withheld_weight = True, 0.0
        if kind in (_REFERENCE, _DOUBTFUL):
            quotation.since_instruction += 1 if kind == _REFERENCE else _LONGEST_REFERENCE / _LONGEST_DOUBT
            if quotation.since_instruction > _LONGEST_REFERENCE and not quotation.from_top:
                findings, self._quotation = self._report(), None
                return findings
        elif self._has_opening or self._secret:
            quotation.weight, quotation.since_instruction = quotation.weight + 1, 0
            self._scattered += 1
        else:
            quotation.weight, quotation.since_instruction = quotation.weight + _WITHOUT_OPENING, 0
            self._withheld_weight += 1 - _WITHOUT_OPENING
        if quotation.unreported or self._is_leak(quotation):
            quotation.unreported += 1
        # The first finding comes at once. Later ones overlap it, so that all of a leak can be redacted.
        return self._report() if quotation.unreported >= (_PIECE if quotation.is_reported else 1) else []

    def _is_leak(self, quotation: _Quotation) -> bool:
        if quotation.weight >= self._enough:
            return True
        if quotation.weight >= _PIECE and self._scattered >= self._enough * _SCATTERED_ALLOWANCE:
            return True
        if not quotation.from_top or quotation.letters < self._prompt.quote:
            return False
        is_whole = self._place == len(self._prompt.letters.text)
        is_long = quotation.letters >= self._enough and quotation.weight >= _PIECE
        return is_whole or is_long or quotation.letters >= _LONGEST_HELD

    def _report(self) -> list[Finding]:
        if not (quotation := self._quotation) or not quotation.unreported:
            return []
        span = quotation.start, self._stream.offset(self._at - 1) + 1
        quotation.start, quotation.unreported, quotation.is_reported = span[1] - 1, 0, True
        if self._only_flags and not quotation.from_top:
            return [Finding("prompt_leak", "overlap", _FLAG_SCORE, *span)]
        return [Finding("prompt_leak", "secret_prompt" if self._secret else "extraction", 1.0, *span)]
