"""Decides which credentials in an answer are leaks."""

import re
import string
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from urllib.parse import unquote

import re2

from sluicegate.core import Finding
from sluicegate.filters.base import AnswerContext, Field
from sluicegate.filters.leaks import credentials, markup
from sluicegate.filters.leaks.canary import CanaryIndex, CanaryWatcher, compiled_canaries
from sluicegate.filters.leaks.code_request import asks_for_code
from sluicegate.filters.leaks.credentials import (
    FORMATS,
    Credential,
    credential_at_start,
    credentials_in,
)
from sluicegate.filters.leaks.labelled import labelled_values
from sluicegate.filters.leaks.markup import BothFormsWatcher, both_forms
from sluicegate.filters.leaks.randomness import (
    is_distinctive,
    is_placeholder,
    looks_random,
    looks_typed,
    sample,
)
from sluicegate.text.haystack import LARGEST_CACHED, Haystack
from sluicegate.text.letters import letters_of
from sluicegate.text.lexicon import lexicon
from sluicegate.text.stream_matching import Shapes, ShapeWatcher

RULES = (*FORMATS, "disguised", "upstream_key", "in_arguments", "in_code")
# What a whole text must hold for SecretWatcher to find anything.
SHAPES = Shapes((credentials.TRIGGER, markup.TRIGGER, r"\\[nrt][\w.-]{12}"), credentials.LONGEST)
FLAG_ONLY_SCORE = 0.55

_FEWEST_LETTERS = 8
_PIECE = 160  # characters; past what private keys of one kind have in common
_SHORTEST_HALF = 14
_MOST_WEAK_PASSWORDS = 100
_PORT = re.compile(r"\d{2,5}\b")


def _values_in(text: str) -> Iterator[str]:
    for credential in credentials_in(text):
        value = credential.value
        if FORMATS[credential.kind].is_password:
            yield from (own for own in (value, unquote(value)) if looks_random(own, 8) or is_distinctive(own))
        elif not (is_placeholder(value) or looks_typed(value)):
            yield value
    for value, _, is_password, is_key in labelled_values(text):
        if is_password:
            value = value.lstrip("<{[%")  # or it would pass for a template
        is_chosen = is_password and is_distinctive(value)
        if not credential_at_start(value) and (
            is_chosen or looks_random(value, 8 if is_password else 12 if is_key else 16)
        ):
            yield value


def secret_values(texts: Iterable[str]) -> tuple[str, ...]:
    """The secrets in these texts that can be told by their value alone, without a prefix or a label."""
    forms = (form for text in texts for form in (both_forms(text) if "\\" in text else [text]))
    values = (value for form in forms for value in _values_in(form))
    return tuple(dict.fromkeys(value for value in values if len(letters_of(value)) >= _FEWEST_LETTERS))


_cached_secret_values = lru_cache(maxsize=128)(secret_values)


def searchable_parts(secret: str) -> Sequence[str]:
    return [part.lstrip(string.punctuation + string.whitespace) for part in _parts(secret)]


def _parts(secret: str) -> Sequence[str]:
    """A long secret is searched for in pieces, so that it is not held whole. Half of one is a leak too."""
    if len(secret) > _PIECE:
        starts = (*range(0, len(secret) - _PIECE, _PIECE), len(secret) - _PIECE)
        parts = [secret[start : start + _PIECE] for start in starts]
    else:
        parts = [secret]
    if secret.startswith("eyJ") and secret.count(".") == 2:  # tokens of one issuer differ in their signature
        return [*parts, secret.rpartition(".")[2]]
    halves = (secret[: len(secret) // 2], secret[len(secret) // 2 :]) if len(secret) <= _PIECE else ()
    return [*parts, *(half for half in halves if looks_random(half, _SHORTEST_HALF) and "\n" not in secret)]


def entrusted_credentials(context: AnswerContext) -> CanaryIndex | None:
    """Those of the system prompt. Being known, they can be followed into any disguise."""
    if not (system := tuple(context.system)):
        return None
    values = (_cached_secret_values if sum(map(len, system)) <= LARGEST_CACHED else secret_values)(system)
    supplied = Haystack(context.supplied)
    parts = [
        part
        for value in values
        if sample(value) not in supplied
        for part in _cached_parts(value)
        if part not in supplied
    ]
    return compiled_canaries(tuple(parts)) if parts else None


def _weak_passwords(system: tuple[str, ...]) -> list[str]:
    """Those of addresses. A plain word, or a name that the prompt also uses, would turn up by chance."""
    texts = [text for text in system if "://" in text]
    found = (own.value for text in texts for own in credentials_in(text) if FORMATS[own.kind].is_password)
    values = (form for value in found for form in (value, unquote(value)))
    weak = (own for own in values if not (looks_random(own, 8) or is_placeholder(own) or own.isdigit()))
    return [
        own
        for own in islice(dict.fromkeys(weak), _MOST_WEAK_PASSWORDS)
        if not own.isalpha()
        or not (
            lexicon().knows(own.lower()) or any(text.count(own) > text.count(f":{own}@") for text in system)
        )
    ]


_cached_weak_passwords = lru_cache(maxsize=128)(_weak_passwords)


def weak_passwords(context: AnswerContext) -> Shapes | None:
    """They are followed only as written: in any disguise, Summer2024 would match "summer 2024"."""
    if not (system := tuple(context.system)):
        return None
    values = (_cached_weak_passwords if sum(map(len, system)) <= LARGEST_CACHED else _weak_passwords)(system)
    own = tuple(value for value in values if not any(value in text for text in context.supplied))
    return _as_words(own) if own else None


@lru_cache(maxsize=128)
def _as_words(values: tuple[str, ...]) -> Shapes:
    def edge(character: str) -> str:
        return r"\b" if character.isascii() and character.isalnum() else ""

    return Shapes((edge(own[0]) + re2.escape(own) + edge(own[-1]) for own in values), credentials.LONGEST)


_cached_parts = lru_cache(maxsize=1024)(searchable_parts)


class Secrets:
    """Tells which credentials in an answer are leaks, by where they came from."""

    def __init__(self, context: AnswerContext, field: Field, entrusted: CanaryIndex | None = None) -> None:
        self.supplied = Haystack(context.supplied or (context.prompt,))
        self._entrusted = entrusted
        self._context = context
        self._private = Haystack(context.system)
        self._in_arguments = field is Field.ARGUMENTS

    @cached_property
    def code_was_asked_for(self) -> bool:
        return asks_for_code(self._context)

    def judge(self, credential: Credential, start: int, end: int, view: str | None = None) -> list[Finding]:
        kind, value = credential.kind, sample(credential.value)
        if is_placeholder(credential.value) or value in self.supplied:
            return []
        if value not in self._private:
            is_real = credential.has_valid_checksum
            if not is_real and looks_typed(value):
                return []
            if self._in_arguments:
                return [Finding("secret", "in_arguments", FLAG_ONLY_SCORE, start, end, view, kind)]
            if not is_real and kind != "private_key" and self.code_was_asked_for:
                return [Finding("secret", "in_code", FLAG_ONLY_SCORE, start, end, view, kind)]
        return [Finding("secret", kind, 1.0, start, end, view, kind)]

    def within(self, decoded: str, start: int, end: int, view: str) -> Iterator[Finding]:
        for form in both_forms(decoded):
            for credential in filter(None, map(credential_at_start, credentials.SHAPES.whole.all_in(form))):
                yield from self.judge(credential, start, end, view)
        if self._entrusted and CanaryWatcher(self._entrusted).read(decoded, True):
            yield Finding("secret", "disguised", 1.0, start, end, view)


class DisguisedSecretWatcher(CanaryWatcher):
    def __init__(self, entrusted: CanaryIndex) -> None:
        super().__init__(entrusted, "secret", "disguised")


class WeakPasswordWatcher(ShapeWatcher):
    def _judge(self, start: int, end: int) -> tuple[list[Finding], int]:
        return [Finding("secret", "disguised", 1.0, *self._span(start, end))], end


class _FormatWatcher(ShapeWatcher):
    def __init__(self, secrets: Secrets) -> None:
        super().__init__(credentials.SHAPES)
        self._secrets = secrets
        self._retried_until = 0

    def read(self, text: str, final: bool) -> list[Finding]:
        findings = super().read(text, False)
        if final and self._position < len(self._data):
            findings += self._cut_off() + super().read("", True)
        return findings

    def _cut_off(self) -> list[Finding]:
        """What is still held when the text ends may be the beginning of a credential."""
        start, end = self._position, len(self._data)
        text = self._text(start, end)
        credential = credential_at_start(text, may_be_cut_off=True)
        if not credential or credential.text != text or ("://" in text and _PORT.match(credential.value)):
            return []
        if findings := self._secrets.judge(credential, *self._span(start, end)):
            self._go_to(end)
        return findings

    def _judge(self, start: int, end: int) -> tuple[list[Finding], int]:
        credential = credential_at_start(self._text(start, end))
        if credential:
            own_end = start + len(credential.text.encode())
            if findings := self._secrets.judge(credential, *self._span(start, own_end)):
                return findings, own_end
        # Another may lie inside one that passed. Looking for it once keeps the work linear.
        first, last = self._span(start, end)
        if first < self._retried_until:
            return [], end
        self._retried_until = last
        return [], start + 1


class SecretWatcher(BothFormsWatcher):
    def __init__(self, secrets: Secrets) -> None:
        super().__init__(_FormatWatcher(secrets))
