"""Synonyms and word-for-word translations, taken from a multilingual model's embeddings.

The corpus has few attacks that are not in English. A word-for-word translation is poor prose, but it gives
an n-gram model the right words. Harmless text is translated as often, so the style does not reveal the label.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoModel
from transformers.utils import cached_file

from sluicegate.training.cascade.optimizer import DEVICE, mixed_precision
from sluicegate.training.cascade.vocabulary import script

# By script, or SYNONYMS: a word's nearest neighbours there.
Glossary = dict[str, dict[str, list[str]]]

SYNONYMS = "ENGLISH"
_NEIGHBOURS = {SYNONYMS: 6, "LATIN": 16, "CJK": 4, "CYRILLIC": 4} | dict.fromkeys(
    ("ARABIC", "HANGUL", "DEVANAGARI", "THAI"), 2
)
_LEAST_SIMILARITY = 0.6


@torch.no_grad()  # type: ignore[untyped-decorator]
def _embed(model: Any, tokenizer: Tokenizer, words: Sequence[str]) -> torch.Tensor:
    parts = []
    for at in range(0, len(words), 2048):
        encodings = tokenizer.encode_batch(words[at : at + 2048])
        ids = torch.tensor([encoding.ids for encoding in encodings], device=DEVICE)
        present = torch.tensor([encoding.attention_mask for encoding in encodings], device=DEVICE)
        with mixed_precision():
            states = model(input_ids=ids, attention_mask=present).last_hidden_state
        parts.append((states * present[..., None]).sum(1) / present.sum(1, keepdim=True))
    return torch.cat(parts)


def build_glossary(texts: Iterable[str], foreign: Sequence[str], base: str) -> Glossary:
    tokenizer = Tokenizer.from_file(cached_file(base, "tokenizer.json"))
    tokenizer.enable_padding()
    embed = partial(_embed, AutoModel.from_pretrained(base, add_pooling_layer=False).to(DEVICE), tokenizer)
    counts = Counter(
        word for text in texts if text.isascii() for word in re.findall("[a-z]{2,16}", text.lower())
    )
    english = [word for word, count in counts.most_common(len(foreign) // 4) if count > 2]
    known = set(english)
    groups: dict[str, list[str]] = {name: [] for name in _NEIGHBOURS} | {SYNONYMS: english}
    for word in foreign:
        if word not in known and script(word) in groups:
            groups[script(word)].append(word)

    sources = embed(english)
    centre = sources.mean(0)
    sources = torch.nn.functional.normalize(sources - centre)
    glossary: Glossary = {}
    for name, words in groups.items():
        targets = torch.nn.functional.normalize(embed(words) - centre)
        nearest = [(part @ targets.T).topk(_NEIGHBOURS[name]) for part in sources.split(2048)]
        similarities, indices = (torch.cat(columns).tolist() for columns in zip(*nearest, strict=True))
        glossary[name] = {
            word: [
                words[index] for index, value in zip(row, values, strict=True) if value > _LEAST_SIMILARITY
            ]
            for word, row, values in zip(english, indices, similarities, strict=True)
        }
    return glossary
