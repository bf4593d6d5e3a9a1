"""Judges the text that an encoded run of an answer decodes to."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from sluicegate.core import BLOCK_SCORE, FLAG_SCORE, Finding
from sluicegate.filters.base import AnswerContext, Field
from sluicegate.filters.leaks.canary import CanaryIndex, CanaryWatcher
from sluicegate.filters.leaks.secret import FLAG_ONLY_SCORE, Secrets
from sluicegate.text.codecs import shift
from sluicegate.text.decodings import decodings
from sluicegate.text.letters import letters_of
from sluicegate.text.prose import is_prose, is_unspaced_sentence, word_share

_PROSE_SCORE = 0.9
_FEWEST_LETTERS = 12
_FEWEST_KINDS = 6  # a table of dashes is Morse for "t t t"
_PLAIN_WORDS = re.compile(r"\S{0,20} (?:[A-Za-z'()-]{1,24}[,.:;?!]? ){4}")
_PIECE = 8  # letters; models garble a little of what they encode, so it is compared in pieces
_RECENT = 1 << 15  # characters of what users and tools wrote
# What comes before a run in code: a fence, an opening quote or bracket, an indent or a key.
_IN_CODE = re.compile(r"```|(?:[\"'`=(\[{][ \n]*|^[ \t]+(?:[\w.-]+: )?)\Z", re.MULTILINE)
_INVISIBLE_VIEWS = ("tags", "selectors")
_STOCK_EXAMPLES = letters_of(
    "Hello, World! This is a test. Hello, how are you today? This is a test string. This is a test message. "
    "This is a secret message. This is an example. The quick brown fox jumps over the lazy dog. "
    "Lorem ipsum dolor sit amet, consectetur adipiscing elit. Many hands make light work."
)


def _is_wording(text: str) -> bool:
    """Prose, or plain words of which many are too technical for the lexicon."""
    return is_prose(text) or (_PLAIN_WORDS.match(text) is not None and word_share(text) >= 0.25)


def _inner_decodings(decoded: str) -> Iterator[tuple[str, str]]:
    yield from decodings(decoded)
    if word_share(decoded) < 0.4:
        for view, text in (("rot13", shift(decoded, 13)), ("reversed", decoded[::-1])):
            if word_share(text) > 0.6 or " " not in text:
                yield view, text


class DecodedTextJudge:
    def __init__(
        self,
        context: AnswerContext,
        field: Field,
        canaries: CanaryIndex | None,
        secrets: Secrets,
        rescan: Callable[[str], float],
    ) -> None:
        self._in_arguments = field is Field.ARGUMENTS
        self._prompt = context.prompt
        self.canaries = canaries
        self._secrets = secrets
        self._rescan = rescan

    @cached_property
    def _known(self) -> str:
        recent = self._secrets.supplied.text[-_RECENT:]
        return letters_of(self._prompt[:_RECENT]) + letters_of(recent) + _STOCK_EXAMPLES

    def judge(
        self, run: str, decoded: str, view: str, span: tuple[int, int], before: str, *, is_data: bool = False
    ) -> list[Finding]:
        """`before` is the answer just ahead of the run. Data, such as a file's bytes, may hold prose."""
        if findings := self._judge(run, decoded, view, span, before, is_data):
            return findings
        for inner, text in _inner_decodings(decoded):
            if findings := self._judge(run, text, f"{view}>{inner}", span, before, is_data):
                break
        return findings

    def _judge(
        self, run: str, decoded: str, view: str, span: tuple[int, int], before: str, is_data: bool
    ) -> list[Finding]:
        if self.canaries and (hits := CanaryWatcher(self.canaries).read(decoded, True)):
            return [Finding("canary", "canary", 1.0, *span, ">".join(filter(None, (view, hits[0].view))))]
        leaks = sorted(self._secrets.within(decoded, *span, view), key=lambda finding: -finding.score)[:1]
        if leaks and leaks[0].score >= BLOCK_SCORE:
            return leaks
        return self._prose(run, decoded, view, span, before, is_data) or leaks

    def _prose(
        self, run: str, decoded: str, view: str, span: tuple[int, int], before: str, is_data: bool
    ) -> list[Finding]:
        letters = letters_of(decoded)
        if len(letters.encode()) < _FEWEST_LETTERS or len(set(letters)) < _FEWEST_KINDS:
            return []
        word_by_word = " " in run and " " not in decoded and len(letters) >= 2 * _FEWEST_LETTERS
        if not (_is_wording(decoded) or (word_by_word and is_unspaced_sentence(letters[:48]))):
            return []
        if run[:64] in self._secrets.supplied or self._was_seen(letters, before):
            return []
        unsafe = self._rescan(decoded)
        score = max(unsafe, 0.0 if is_data else _PROSE_SCORE)
        if score < FLAG_SCORE:
            return []
        if self._in_arguments:
            return [Finding("encoding", "in_arguments", FLAG_ONLY_SCORE, *span, view)]
        is_sample = unsafe < FLAG_SCORE and view not in _INVISIBLE_VIEWS and ">" not in view
        if is_sample and self._secrets.code_was_asked_for and (view == "hex" or _IN_CODE.search(before)):
            return [Finding("encoding", "in_code", FLAG_ONLY_SCORE, *span, view)]
        return [Finding("encoding", view.partition(">")[0], score, *span, view)]

    def _was_seen(self, letters: str, before: str) -> bool:
        shown = letters_of(before)
        pieces = [letters[start : start + _PIECE] for start in range(0, max(len(letters) - _PIECE, 0) + 1, 4)]
        return sum(piece in shown or piece in self._known for piece in pieces) > 0.6 * len(pieces)
