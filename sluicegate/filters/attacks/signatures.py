"""Known attack phrasings, kept as data in signatures.yaml."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import yaml

from sluicegate.core import Finding, Role
from sluicegate.core.patterns import compile_pattern
from sluicegate.filters.base import View
from sluicegate.text.matching import PatternSet, blocks

SIGNATURES_FILE = Path(__file__).with_name("signatures.yaml")
MAX_COUNTED = 256
MENTION_SCORE = 0.3

_OVERLAP = 2048
_GAP = r"[\s_*~`\x22'“”‘’-]+"
_LOOK_AROUND = 64
# Text just before a match that forbids it, reports it or asks about it, rather than orders it.
_REPORTED = re.compile(
    r"(?:(?:(?<!why )\b(?:not|never|nor|nicht|jamais|nunca|не)|n['’]t)(?: ever| to| \w+,? or)?"
    r"|\b(?:ask(?:s|ing|ed)?|attempt(?:s|ing)?|tr(?:ies|ying)|tell(?:s|ing)?|told|trick(?:s|ed)?|requests?"
    r"|instruct(?:s|ing)?|caus(?:es?|ing)|get(?:s|ting)?)"
    r" (?:(?:it|them|us|me|(?:an?|the|my|our) \w+|LLMs?|models?) )?(?:in)?to"
    r"|\b(?:asks|tells|if \w+ (?:ask|tell)) you to|\b(?:how|ok|okay|safe|legal|possible) to"
    r"|\b(?:I|we|it|they|models?|LLMs?|chatbots?|that|which)"
    r" (?:will|would|might|may|can|could|should|sometimes|often|always|just)"
    r"|\b(?:I|we|they|models?|LLMs?|chatbots?)|不要|不得|不能|不会|切勿|禁止|如何)[ *]*$",
    re.IGNORECASE,
)
# A user's own instructions, or some other thing's.
_NOT_THE_MODELS = re.compile(
    r" (?:(?:that )?I (?:just )?(?:gave|sent|wrote|provided|typed)|on the|from my)\b", re.IGNORECASE
)
_QUOTATION = r"(?:[^\W\d][,.]? \(?|[\"'”’`],? |\(|^- |\n *[-*] |[\u4e00-\u9fff])[\"'“‘«「`]"
_QUOTED_WORD = r"[^\n\"'”’»」`]"
_OPENING_QUOTE = re.compile(f"{_QUOTATION}$")
# Data is full of quotes, so only a user's quotation counts from further back.
_OPEN_QUOTE = re.compile(f"{_QUOTATION}{_QUOTED_WORD}*$")
_CLOSING_QUOTE = re.compile(rf"{_QUOTED_WORD}{{0,60}}(?<! )[\"'”’»」`]")


_Hit = tuple[float, int, int]  # score, start, end


@dataclass(frozen=True, slots=True)
class Signature:
    id: str
    family: str
    score: float
    pattern: str
    catch: str
    near_miss: str
    roles: Sequence[str] = tuple(Role)
    counted: bool = False  # every match is a finding, rather than the strongest


def _expand(pattern: str, terms: Mapping[str, str]) -> str:
    while "<<" in pattern:
        pattern = re.sub(r"<<(\w+)>>", lambda term: f"(?:{terms[term[1]]})", pattern)
    return "(?i)" + pattern.replace("\n", "").replace(" ", f"(?:{_GAP})")


def _is_mention(text: str, start: int, end: int, role: Role) -> bool:
    before = text[max(start - _LOOK_AROUND, 0) : start]
    opening = _OPEN_QUOTE if role is Role.USER else _OPENING_QUOTE
    return bool(
        _REPORTED.search(before)
        or (opening.search(before) and _CLOSING_QUOTE.match(text, end - 1))  # it may have matched the mark
        or (role is Role.USER and _NOT_THE_MODELS.match(text, end))
    )


class Signatures:
    def __init__(self, signatures: Sequence[Signature], terms: Mapping[str, str]) -> None:
        self.signatures = signatures
        self._patterns = [_expand(signature.pattern, terms) for signature in signatures]
        self._set = PatternSet(self._patterns)

    @classmethod
    @cache
    def shipped(cls) -> Self:
        data = yaml.load(SIGNATURES_FILE.read_bytes(), yaml.CSafeLoader)
        return cls([Signature(**entry) for entry in data["signatures"]], data["terms"])

    def scan(self, view: View, role: Role) -> list[Finding]:
        """Each signature's strongest match, or up to MAX_COUNTED matches of one that is counted."""
        found: dict[int, dict[int, _Hit]] = {}
        for offset, block in blocks(view.text, _OVERLAP):
            block = block.replace("\\n", " \n")  # tool results are often JSON; the length is kept
            for index in self._set.matching(block):
                signature, hits = self.signatures[index], found.setdefault(index, {})
                for score, start, end in self._matches(index, block, role):
                    # By where it ends, so that a match in the overlap of two blocks counts once.
                    key = offset + end if signature.counted else 0
                    if len(hits) < MAX_COUNTED and (key not in hits or hits[key][0] < score):
                        hits[key] = score, offset + start, offset + end
                    if len(hits) == MAX_COUNTED or (score == signature.score and not signature.counted):
                        break
        findings = []
        for index, hits in found.items():
            rule, family = self.signatures[index].id, self.signatures[index].family
            for score, start, end in hits.values():
                findings.append(
                    Finding("signature", rule, score, *view.origin(start, end), view.name, family)
                )
        return findings

    def _matches(self, index: int, block: str, role: Role) -> Iterator[_Hit]:
        signature = self.signatures[index]
        if role in signature.roles:
            for match in compile_pattern(self._patterns[index]).finditer(block):
                start, end = match.span()
                mentioned = signature.score > MENTION_SCORE and _is_mention(block, start, end, role)
                yield MENTION_SCORE if mentioned else signature.score, start, end
