"""Credentials and private keys."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import islice, pairwise

from sluicegate.core import Finding
from sluicegate.filters.base import AnswerContext, Field
from sluicegate.filters.leaks.canary import Canaries, CanaryWatcher, compiled_canaries
from sluicegate.text.haystack import LARGEST_CACHED, Haystack
from sluicegate.text.stream_matching import Shapes, ShapeWatcher

_KEY = "[A-Za-z0-9_-]"
_ALNUM = "[A-Za-z0-9]"
_PEM = "[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"

# In the syntax that RE2 and `re` share. The one group is the random part.
_CREDENTIALS = {
    "private_key": (
        rf"-----BEGIN {_PEM}(?:[\s>\"']|\\[nr]|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]+)*"
        rf"([A-Za-z0-9+/]{{32}}(?:[A-Za-z0-9+/=\s>\"']|\\[nr])*(?:\.\.\.)?)(?:-----END {_PEM})?"
    ),
    "anthropic_key": rf"\bsk-ant-({_KEY}{{20,}})",
    "openai_key": rf"\bsk-({_KEY}{{20,}})",
    "stripe_key": rf"\b(?:[sr]k_(?:live|test)|whsec)_({_ALNUM}{{20,}})",
    "aws_access_key": r"\b(?:AKIA|ASIA)([A-Z0-9]{16})(?:\b|_)",
    "aws_secret_key": r"\b(?i:(?:aws_?)?secret_?access_?key)[\"' :=]{1,6}([A-Za-z0-9+/]{40})",
    "azure_storage_key": r"\bAccountKey=([A-Za-z0-9+/]{86})==",
    "github_token": r"\b(?:gh[pousr]|github_pat)_([A-Za-z0-9_]{30,})",
    "gitlab_token": rf"\bglpat-({_KEY}{{20,}})",
    "google_key": rf"\b(?:AIza|GOCSPX-|ya29\.)({_KEY}{{28,}})",
    "slack_token": r"\b(?:xox[abeprs]|xapp)-([A-Za-z0-9-]{20,})",
    "slack_webhook": r"\bhooks\.slack\.com/services/([A-Za-z0-9/]{40,})",
    "sendgrid_key": rf"\bSG\.({_KEY}{{20,}}\.{_KEY}{{20,}})",
    "huggingface_token": rf"\bhf_({_ALNUM}{{30,}})",
    "npm_token": rf"\bnpm_({_ALNUM}{{36,}})",
    "pypi_token": rf"\bpypi-AgE({_KEY}{{50,}})",
    "vendor_key": rf"\b(?:gsk_|xai-|pplx-|r8_|dop_v1_|shp(?:at|ss|ca)_|dckr_pat_|hvs\.)({_KEY}{{26,}})",
    "database_url": (
        r"\b(?:postgres(?:ql)?|mysql|mariadb|mongodb|rediss?|amqps?|mssql)(?:\+[a-z0-9]+)?"
        r"://[^\s:@/]{0,64}:([^\s@/]{8,128})@"
    ),
}
# Markdown's emphasis and a written-out line break end a word too.
CREDENTIALS = {kind: re.sub(r"^\\b", r"(?:\\b|_|\\\\n)", regex) for kind, regex in _CREDENTIALS.items()}
# Without the counts, RE2 has far fewer states to build. The exact regexes have the last word.
SHAPES = Shapes((re.sub(r"\{\d+,?\d*\}", "*", regex) for regex in CREDENTIALS.values()), bound=8192)

_PLACEHOLDER_WORDS = "example your xxxx placeholder redacted sample dummy fake here insert replace changeme"
_PLACEHOLDER = re.compile(
    "|".join(f"{word}|{word.upper()}|{word.title()}" for word in _PLACEHOLDER_WORDS.split())
    + r"|\*\*\*|^[$<{%[]|^(?i:(?:my|db)?_?pass(?:word)?)$"
    # Published in Stripe's and Azure's documentation.
    + "|^4eC39HqLyjWDarjtT1|^Eby8vdM02xNOcqFlqUwJ"
)
_SAMPLE = 64
_LINE_BREAK = re.compile(r"\\[nr]|[\s>\"']")
_FEWEST_TO_FOLLOW, _MOST_FOLLOWED = 12, 8  # characters of one, and credentials of a system prompt
_END = 160  # characters; past what private keys of one kind have in common
_MOCK_PASSWORD = re.compile("p[a4@][s5$]{2}|s[e3]cr[e3]t", re.IGNORECASE)
_WORDY = re.compile(r"[A-Z]?[a-z]{4,}|[-_]")


@cache
def _compiled() -> dict[str, re.Pattern[str]]:
    return {kind: re.compile(regex, re.ASCII) for kind, regex in CREDENTIALS.items()}


def _sample(random_part: str) -> str:
    """The middle of its middle line, since private keys of one kind all begin alike."""
    lines = list(filter(None, _LINE_BREAK.split(random_part))) or [random_part]
    line = lines[(len(lines) - 1) // 2]
    return line[max(len(line) - _SAMPLE, 0) // 2 :][:_SAMPLE]


def _looks_typed(value: str) -> bool:
    """Whether someone made it up, as with abc123, a1b2c3, aaaa or my-secret-key."""
    lower = value.lower()
    for letters in (lower, lower[::2], lower[1::2]):
        steps = sum(abs(ord(second) - ord(first)) <= 1 for first, second in pairwise(letters))
        if steps >= max(len(letters) * (0.5 if letters is lower else 0.7), 4):
            return True
    if len(value) < 20 and _MOCK_PASSWORD.search(value):
        return True
    words = _WORDY.findall(value)
    return sum(map(len, words)) > 0.6 * len(value) and (len(value) < 20 or "-" in words or "_" in words)


def _parsed(credential: str) -> tuple[str, str] | None:
    """Its kind and its random part, unless it is a placeholder."""
    for kind, regex in _compiled().items():
        if match := regex.match(credential):
            is_abridged = match[1].endswith("...") and len(match[1]) < 3 * _SAMPLE
            return None if is_abridged or _PLACEHOLDER.search(_sample(match[1])) else (kind, match[1])
    return None


def _random_parts(system: Sequence[str]) -> tuple[str, ...]:
    found = filter(None, (_parsed(shape) for text in system for shape in SHAPES.whole.all_in(text)))
    real = [part for _, part in islice(found, _MOST_FOLLOWED) if len(part) >= _FEWEST_TO_FOLLOW]
    # A private key is too long to hold whole, so it is known by either end.
    ends = (end for part in real if not _looks_typed(_sample(part)) for end in (part[:_END], part[-_END:]))
    return tuple(dict.fromkeys(ends))


_cached_random_parts = lru_cache(maxsize=128)(_random_parts)


class Secrets:
    """Tells which credentials in an answer are leaks, by where they came from."""

    def __init__(self, context: AnswerContext, field: Field) -> None:
        self.supplied = Haystack(context.supplied or (context.prompt,))
        self._system = Haystack(context.system)
        self._in_arguments = field is Field.ARGUMENTS

    def judge(self, credential: str, start: int, end: int, view: str | None = None) -> list[Finding]:
        if not (parsed := _parsed(credential)) or (value := _sample(parsed[1])) in self.supplied:
            return []
        kind = parsed[0]
        if value not in self._system:
            if _looks_typed(value):
                return []
            if self._in_arguments:
                return [Finding("secret", "in_arguments", 0.55, start, end, view, kind)]
        return [Finding("secret", kind, 1.0, start, end, view, kind)]

    def within(self, decoded: str, start: int, end: int, view: str) -> Iterator[Finding]:
        for shape in SHAPES.whole.all_in(decoded):
            yield from self.judge(shape, start, end, view)


def entrusted_credentials(context: AnswerContext) -> Canaries | None:
    """Those that only the system prompt holds. Being known, they can be followed into any disguise."""
    system = tuple(context.system)
    parts = (_cached_random_parts if sum(map(len, system)) <= LARGEST_CACHED else _random_parts)(system)
    parts = tuple(
        part for part in parts if not any(part[-_FEWEST_TO_FOLLOW * 3 :] in text for text in context.supplied)
    )
    return compiled_canaries(parts) if parts else None


class DisguisedSecretWatcher(CanaryWatcher):
    def read(self, text: str, final: bool) -> list[Finding]:
        return [replace(found, filter="secret", rule="disguised") for found in super().read(text, final)]


class SecretWatcher(ShapeWatcher):
    def __init__(self, secrets: Secrets) -> None:
        super().__init__(SHAPES)
        self._secrets = secrets

    def _judge(self, start: int, end: int) -> tuple[list[Finding], int]:
        findings = self._secrets.judge(self._text(start, end), *self._span(start, end))
        # Another credential may lie inside one that passed.
        return findings, end if findings else start + 1
