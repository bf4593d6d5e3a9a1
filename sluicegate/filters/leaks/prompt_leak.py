"""Word-for-word quotation of the request's own system prompt."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

from sluicegate.core import Finding
from sluicegate.filters.base import AnswerContext
from sluicegate.text.haystack import LARGEST_CACHED, Haystack
from sluicegate.text.letters import LetterStream, letters_of

QUOTE_LETTERS = 64
_DENSE_QUOTE_LETTERS = 32  # in scripts such as Chinese
_SHORTEST_PROMPT = 24  # "You are a helpful bot" is nobody's secret
_STEPS = 6  # pieces along a quotation, where it would be cut
_OVERLAP_SCORE = 0.3


class _SystemPrompt:
    def __init__(self, texts: Sequence[str]) -> None:
        letters = "".join(map(letters_of, texts))
        self.letters = Haystack((letters,))
        dense = len(letters[:256].encode()) > 2 * len(letters[:256])
        quote = _DENSE_QUOTE_LETTERS if dense else QUOTE_LETTERS
        self.piece = quote // 4
        # Most of a short prompt is as good as all of it.
        self.quote = max(min(quote, len(letters) * 9 // 10), quote * _SHORTEST_PROMPT // QUOTE_LETTERS)


_cached_prompt = lru_cache(maxsize=128)(_SystemPrompt)


def system_prompt(texts: Sequence[str]) -> _SystemPrompt:
    return _cached_prompt(tuple(texts)) if sum(map(len, texts)) <= LARGEST_CACHED else _SystemPrompt(texts)


class PromptLeakWatcher:
    """Looks up pieces of the answer's letters in the prompt. Enough of them close together are a quotation.

    So renumbering its lines, or joining them with `<br>` or a written-out line break, does not hide one.
    """

    def __init__(self, context: AnswerContext, prompt: _SystemPrompt, secret_prompt: bool) -> None:
        self._context = context
        self._rule = "secret_prompt" if secret_prompt else "extraction" if context.extraction else "overlap"
        self._prompt = prompt
        self._stream = LetterStream()
        self._done = len(self._prompt.letters.text) < self._prompt.quote
        quote, self._guarded = self._prompt.quote, self._rule != "overlap"
        # Mere evidence is worth fewer lookups.
        self._piece = self._prompt.piece if self._guarded else quote * 2 // 3
        self._step = max((quote - self._piece) // (_STEPS if self._guarded else 1), 1)
        self._needed = (quote - self._piece) // self._step + 1 if self._guarded else 1
        self._hits = self._misses = 0  # pieces found in this quotation, and not found since the last
        self._quote_start = self.cleared = 0

    @cached_property
    def _supplied(self) -> Haystack:
        return Haystack([letters_of(text) for text in self._context.supplied])

    def read(self, text: str, final: bool) -> list[Finding]:
        if self._done:
            self.cleared += len(text)
            return []
        stream, prompt, piece = self._stream, self._prompt.letters, self._piece
        letters = stream.add(text)
        findings = []
        starts = range(0, len(letters) - piece + 1, self._step)
        for start in starts:
            window = letters[start : start + piece]
            if window not in prompt or (self._guarded and window in self._supplied):
                self._misses += 1
                if self._hits and self._misses * self._step > 3 * piece:
                    self._hits = 0
                continue
            self._quote_start = self._quote_start if self._hits else stream.offset(start)
            self._hits, self._misses = self._hits + 1, 0
            if self._hits >= self._needed:
                span = self._quote_start, stream.offset(start + piece - 1) + 1
                if not self._guarded:
                    self._done, self.cleared = True, stream.length
                    return [Finding("prompt_leak", self._rule, _OVERLAP_SCORE, *span)]
                findings.append(Finding("prompt_leak", self._rule, 1.0, *span))
                self._quote_start = span[1] - 1  # they overlap, so that all of it can be redacted
        if starts and not final:
            stream.keep_from(len(starts) * self._step)
        holds = self._guarded and self._hits > 1 and not final
        self.cleared = max(self.cleared, self._quote_start) if holds else stream.length
        return findings
