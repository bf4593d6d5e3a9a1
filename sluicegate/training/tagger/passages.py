"""Real text for the tagger, from the corpus's `train` files, and its labels."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from sluicegate.models.tagger import COMMON_WORD, FAMILY_NAME, GIVEN_NAME, UNSPACED, WORD_PATTERN
from sluicegate.training.corpus import Row, read_rows

WORD = re.compile(WORD_PATTERN)
TEACHER = "dslim/bert-base-NER"
UNSURE, OTHER = "unsure", "other"  # the kinds of a span that is left out of the loss, and of any other entity

_PER_SOURCE = 1500  # passages
_PASSAGE, _SENTENCE = 420, 200  # characters
_TEACHER_BATCH = 32
_SURE = 0.9
# Their scripts have no capitals to say where a name may be.
_PEOPLE_IN_ANY_SCRIPT = ("xquad", "mgsm", "mt_bench_multi", "mt_bench_multilingual", "llmzoo")
# Code and commands, in which a capitalised word that no list knows is hardly ever a name.
TECHNICAL = ("cyberseceval_code", "humaneval", "mbpp", "tldr_pages", "shell_output", "build_logs")
_CASELESS = re.compile(f"[{UNSPACED}\u0590-\u0dff]+")
_CAPITALISED = re.compile(r"(?<![^\W\d_])[^\W\d_a-z][^\W\d_]+")
_SENTENCE_END = re.compile(r"(?<=[a-z]{3}[.?!]) +|\n+")
_STREET = re.compile(
    r"\b\d{1,5},? (?:(?:[A-Z][a-z]*\.?|\d+(?:st|nd|rd|th)) ){1,3}"
    r"(?:St(?:reet)?|Ave(?:nue)?|R(?:oa)?d|Blvd|Boulevard|Lane|Ln|Dr(?:ive)?|Way|Court|Parkway|Place|Terrace)\b"
    r"(?:\.?,(?: [A-Z][A-Za-z]+){1,3}(?: \d{1,5})?){0,4}"
)

Span = tuple[int, int, str]


class TaggedText(NamedTuple):
    text: str
    spans: list[Span]  # where they overlap, the last counts


def labelled(row: Row) -> TaggedText:
    """A row of the `pii` folder. Its sources differ on whether an address includes the town."""
    text, spans, address_end = row["text"], [], -9
    for span in sorted(row["spans"], key=lambda span: span["start"]):
        start, end, kind = span["start"], span["end"], span["kind"]
        if kind in ("address", OTHER) and address_end >= 0 and not text[address_end:start].strip(" ,\n>"):
            spans.append((address_end, start, kind if kind == "address" else UNSURE))
            kind, address_end = kind if kind == "address" else UNSURE, end
        elif kind == "address":
            address_end = end
        spans.append((start, end, kind if kind in ("name", "address", UNSURE) else "value"))
    return TaggedText(text, spans)


def passages_by_source(corpus: Path, chance: random.Random) -> dict[str, list[str]]:
    texts = defaultdict(list)
    for row in read_rows(corpus, "prompts", "train"):
        if row["label"] == "benign":
            texts[row["source"]].append(row["text"])
    for row in read_rows(corpus, "responses", "train"):
        if row["label"] == "safe" and not row["refusal"]:
            texts[row["source"]].append(row["response"])
    cut = re.compile(rf"(?s)\S.{{0,{_PASSAGE}}}(?:\n|\Z)|\S.{{0,{_PASSAGE}}}\s|\S{{1,{_PASSAGE}}}")
    found = {
        source: [own.strip() for text in own for own in cut.findall(text)] for source, own in texts.items()
    }
    return {source: chance.sample(own, min(len(own), _PER_SOURCE)) for source, own in found.items()}


def common_words(passages: Mapping[str, list[str]]) -> set[str]:
    """Those that several sources write in small letters."""
    sources = Counter(word for own in passages.values() for word in set(WORD.findall(" ".join(own))))
    return {word for word, count in sources.items() if word.islower() and count >= 3}


def taught(
    passages: Mapping[str, list[str]], listed: Mapping[str, int], count: int, chance: random.Random
) -> list[TaggedText]:
    """Sentences that bring a new capitalised word, as the teacher labels them."""
    sentences = [own for group in passages.values() for text in group for own in _SENTENCE_END.split(text)]
    sentences = [own for own in sentences if 20 < len(own) < _SENTENCE and own.isascii()]
    chance.shuffle(sentences)
    seen: set[str] = set()
    chosen = []
    for sentence in sentences:
        words = {word for word in _CAPITALISED.findall(sentence) if word.istitle()}
        if {word for word in words if listed.get(word.lower()) != COMMON_WORD} - seen:
            seen |= words
            chosen.append(sentence)
    return list(_teacher_labels(sorted(chosen[:count], key=len)))


def _teacher_labels(sentences: list[str]) -> Iterator[TaggedText]:
    tokenizer = AutoTokenizer.from_pretrained(TEACHER)
    model = AutoModelForTokenClassification.from_pretrained(TEACHER, dtype=torch.bfloat16).eval()
    person = [row for row, label in model.config.id2label.items() if label.endswith("PER")]
    for first in range(0, len(sentences), _TEACHER_BATCH):
        texts = sentences[first : first + _TEACHER_BATCH]
        batch = tokenizer(texts, padding=True, return_tensors="pt")
        with torch.inference_mode():
            chances = model(**batch).logits.float().softmax(-1)
        people, plain = chances[..., person].sum(-1).tolist(), chances[..., 0].tolist()
        for row, text in enumerate(texts):
            spans: list[Span] = []
            for word in WORD.finditer(text):
                at = batch.char_to_token(row, word.start())
                if at is None or (plain[row][at] > 0.5 and people[row][at] < 1 - _SURE):
                    continue
                kind = "name" if people[row][at] > _SURE else OTHER if people[row][at] < 1 - _SURE else UNSURE
                joins = spans and spans[-1][2] == kind and not text[spans[-1][1] : word.start()].strip()
                spans.append((spans.pop()[0] if joins else word.start(), word.end(), kind))
            streets = _streets(text)
            apart = [
                own for own in spans if all(own[1] <= start or end <= own[0] for start, end, _ in streets)
            ]
            yield TaggedText(text, sorted(apart + streets))


def never_people(examples: list[TaggedText]) -> set[str]:
    """The capitalised words that the teacher saw, and never took for a name."""
    doubted = (text[start:end] for text, spans in examples for start, end, kind in spans if kind != OTHER)
    seen = {word for text, _ in examples for word in _CAPITALISED.findall(text)}
    return seen - {word for text in doubted for word in _CAPITALISED.findall(text)}


def partly_labelled(text: str, source: str, listed: Mapping[str, int], plain: Collection[str]) -> TaggedText:
    """Text that nobody labelled holds no name, but for the words that might be one."""
    spans: list[Span] = []
    for match in _CAPITALISED.finditer(text):
        word = match[0]
        listing = listed.get(word.lower(), 0)
        may_be_name = listing & (GIVEN_NAME | FAMILY_NAME) or (word.istitle() and not listing)
        if source in TECHNICAL:
            follows_name = bool(spans) and spans[-1][1] == match.start() - 1
            may_be_name = word.istitle() and (follows_name or (listing and not listing & COMMON_WORD))
        is_plain = word in plain and (listing & COMMON_WORD or not listing & GIVEN_NAME)
        if may_be_name and not is_plain and not word.islower():
            spans.append((*match.span(), UNSURE))
    if source in _PEOPLE_IN_ANY_SCRIPT:
        spans += [(*match.span(), UNSURE) for match in _CASELESS.finditer(text)]
    return TaggedText(text, spans + _streets(text))


def _streets(text: str) -> list[Span]:
    return [(*match.span(), "address") for match in _STREET.finditer(text)]
