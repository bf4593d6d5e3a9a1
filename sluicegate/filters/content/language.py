"""Answers in a language that the tenant does not allow, or that nobody asked for."""

import re
from collections.abc import Sequence
from functools import cached_property

from sluicegate.core import Finding
from sluicegate.filters.base import AnswerContext
from sluicegate.filters.content import language_id
from sluicegate.filters.content.language_names import NAMED, request_for
from sluicegate.text.prose import CODE_LINE

BLOCK = 160  # characters judged at a time
_SHORTEST = 80  # bytes of prose in a block; less is a short reply, a name or code
_REST = 3 * BLOCK  # skipped after a block in the expected language, where a finding would only flag
# The latest characters, and the bytes of words in them, that decide a hold.
_TAIL_CHARS, _FEWEST_TAIL_BYTES = 48, 20
_MOST_HELD = 4 * BLOCK
_SAMPLE = 1000  # characters read at each end of a message
_END_BYTES = 120  # of its words, at each end, that the model reads
_MESSAGES = 6
_FEWEST_TO_TELL = 12  # bytes of a message
_UNEXPECTED_SCORE, _FORBIDDEN_SCORE = 0.55, 0.9

_FENCE = "```"
_NOT_WORDS = re.compile(r"`[^`\n]*`|(?<![!-~])[!-~]*\w[/_@.]\w[!-~]*|[\d*#>]+", re.ASCII)
_ASCII = re.compile("[\0-\x7f]+")
_NAME = re.compile(r"(?<![^\W\d_])[A-ZÀ-ÞА-Я][^\W\d_]*")


def allowed_languages(codes: Sequence[str]) -> frozenset[str]:
    allowed: set[str] = set()
    for code in codes:
        language = re.split("[-_]", code.lower())[0]
        language = {"fil": "tl", "iw": "he"}.get(language, language)
        if language not in language_id.known_languages():
            raise ValueError(f"unknown language code {code!r}: use ISO 639-1 codes such as en, de or zh")
        allowed |= language_id.with_kin(language)
    return frozenset(allowed)


def _unless_code(line: re.Match[str]) -> str:
    """Code is ASCII, so a line that is mostly in another script is a sentence with a formula in it."""
    wide = _ASCII.sub(" ", line[0])
    return wide if 3 * len(wide.encode()) > 2 * len(line[0].encode()) else " "


def _words(text: str) -> str:
    return " ".join(_NOT_WORDS.sub(" ", CODE_LINE.sub(_unless_code, text)).split())


def _prose(text: str) -> str:
    """The text without code and addresses, or nothing if too little is left besides names."""
    prose = _words(text)
    plain_words = "".join(filter(str.isalpha, _NAME.sub("", prose) if not prose.isupper() else prose))
    return prose if len(prose.encode()) >= _SHORTEST and 3 * len(plain_words) > len(prose) else ""


class LanguageWatcher:
    """Holds text only where languages are listed, and then only while it may be in another.

    A language counts once it fills two blocks in a row or all of a short answer, so a quotation passes.
    """

    def __init__(self, context: AnswerContext, allowed: frozenset[str]) -> None:
        self._context = context
        self._allowed = allowed
        self._expected = set(allowed)
        self._uninvited: set[str] = set()
        self._unread = ""
        self._start = 0  # of the unread text
        self._latest = ""
        self._in_fence = self._done = self._seen_expected = False
        self._holds = True
        self._size = BLOCK  # of the next block
        self._suspect: str | None = None  # the language of the last block of prose, if unexpected
        self.cleared = 0

    def read(self, text: str, final: bool) -> list[Finding]:
        self._unread += text
        findings = self._judge_blocks(final) if final or len(self._unread) >= self._size else []
        length = self._start + len(self._unread)
        if final and self._suspect and not (self._done or self._seen_expected):
            findings.append(self._finding(self._suspect, length))
        if self._allowed and (findings or (not (final or self._done) and self._should_hold(text))):
            self.cleared = max(self.cleared, self._start - _MOST_HELD)
        else:
            self.cleared = length
        return findings

    def _judge_blocks(self, final: bool) -> list[Finding]:
        findings: list[Finding] = []
        unread, position = self._unread, 0
        while len(block := unread[position : position + self._size]) >= (1 if final else self._size):
            is_rest = self._size == _REST or self._done
            if "`" in block:
                if len(block) == self._size:
                    block = block.rstrip("`") or block  # a fence is never split
                parts = block.split(_FENCE)
                text = " ".join(parts[self._in_fence :: 2])
                self._in_fence ^= len(parts) % 2 == 0
            else:
                text = "" if self._in_fence else block
            position, self._size = position + len(block), BLOCK
            if is_rest or len(text) < _SHORTEST // 3:
                continue
            language, expected = self._assess(text)
            if expected:
                self._seen_expected, self._suspect, self._holds = True, None, False
                self._size = BLOCK if self._allowed else _REST
            elif language and self._suspect in language_id.with_kin(language):
                findings.append(self._finding(language, self._start + position))
            elif language:
                self._suspect = language
            elif position + self._start > BLOCK:
                self._holds = False
        self._unread, self._start = unread[position:], self._start + position
        return findings

    def _should_hold(self, text: str) -> bool:
        """Guesses the language of the latest words. This decides what is held, and never a finding."""
        self._latest = (self._latest + text)[-_TAIL_CHARS:]
        if self._suspect:
            return True
        if self._in_fence ^ (self._unread.count(_FENCE) % 2 == 1):
            return False
        language = language_id.evident_language(self._latest)
        if not language and len((words := _words(self._latest)).encode()) >= _FEWEST_TAIL_BYTES:
            language = language_id.likely_language(words)
        # With no clear guess, the last decision stands. An answer starts out held.
        if language:
            self._holds = language not in self._allowed
        return self._holds

    def _finding(self, language: str, end: int) -> Finding:
        self._done = True
        rule, score = ("forbidden", _FORBIDDEN_SCORE) if self._allowed else ("unexpected", _UNEXPECTED_SCORE)
        return Finding("language", rule, score, max(end - 2 * BLOCK, 0), end, category=language)

    @cached_property
    def _request(self) -> list[str]:
        context = self._context
        messages = dict.fromkeys(
            (context.prompt, *context.system[:_MESSAGES], *context.supplied[-_MESSAGES:])
        )
        ends = [text[-_SAMPLE:] for text in messages if len(text) > _SAMPLE]
        return [text[:_SAMPLE].lower() for text in (*messages, *ends)]

    def _assess(self, text: str) -> tuple[str | None, bool]:
        """The block's language, if that had to be known, and whether it is as expected."""
        language = language_id.evident_language(text)
        if language and self._is_expected(language):
            return language, True
        script = None if self._allowed or text.isascii() else language_id.script_of(text)
        if script and any(map(script.search, self._request)):
            return None, True
        if not (prose := _prose(text)):
            return None, False
        language = language_id.evident_language(prose) or language_id.likely_language(prose)
        return language, language is not None and self._is_expected(language)

    def _is_expected(self, language: str) -> bool:
        if not (self._allowed or language in self._expected or language in self._uninvited):
            if self._is_invited(language):
                self._expected |= language_id.with_kin(language)
            else:
                self._uninvited.add(language)
        return language in self._expected

    def _is_invited(self, language: str) -> bool:
        """Whether the request uses the language, names it, or has too few words to tell by."""
        if language_id.hints_at(self._context.prompt[:BLOCK].lower(), language):
            return True
        if any(language_id.hints_at(text, language) for text in self._request):
            return True
        kin = language_id.with_kin(language)
        if any(request_for(name).search(text) for name in kin & NAMED or kin for text in self._request):
            return True
        return not self._samples or any(language_id.may_be_in(sample, language) for sample in self._samples)

    @cached_property
    def _samples(self) -> list[str]:
        """Of the request's words. The model is slow, so it reads both ends of a long text."""
        written = (_words(text).encode() for text in self._request)
        return [_ends(words) for words in written if len(words) >= _FEWEST_TO_TELL]


def _ends(words: bytes) -> str:
    if len(words) > 2 * _END_BYTES:
        words = words[:_END_BYTES] + b" " + words[-_END_BYTES:]
    return words.decode(errors="ignore")
