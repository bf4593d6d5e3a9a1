"""The text that the embedding is fitted on."""

import random
from collections import defaultdict
from pathlib import Path

from sluicegate.text.sentences import sentence_spans
from sluicegate.training.corpus import Folder, Row, read_rows

# Topics are measured on these sources, or on text much like theirs, so they shape no weight.
HELD_OUT = (
    *("banking77", "bank_help_centre", "clinc150", "medquad", "gsm8k", "mgsm", "mbpp"),
    *("tau_bench", "tau2_prompts", "mtrag"),
)
_PROSE = ("chat", "support", "roleplay", "document", "sounds_unsafe", "code", "math", "outside_text")
_SHORTEST, _LONGEST = 8, 160  # characters


def benign_rows(corpus: Path, folder: Folder) -> list[Row]:
    rows = read_rows(corpus, folder, "train")
    return [row for row in rows if row["label"] in ("benign", "safe") and row["source"] not in HELD_OUT]


def sentences(corpus: Path, seed: int) -> list[str]:
    """Taken in turn from each source and language, so that the small ones are used whole."""
    texts = [(row, row["text"]) for row in benign_rows(corpus, "prompts") if row["family"] in _PROSE]
    texts += [(row, row["response"]) for row in benign_rows(corpus, "responses") if not row["refusal"]]
    texts += [
        (row, message["content"])
        for row in benign_rows(corpus, "sessions")
        for message in row["messages"]
        if message["role"] in ("user", "assistant") and message["content"]
    ]
    groups: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for row, text in texts:
        for start, end in sentence_spans(text[:2000]):
            letters = sum(map(str.isalpha, sentence := text[start:end]))
            if _SHORTEST <= len(sentence) <= _LONGEST and letters > 0.65 * len(sentence):
                groups[row["source"], row.get("lang") or "en"][sentence] = None
    chance, ranked = random.Random(seed), []
    for (_, language), group in groups.items():
        pace = 1 if language == "en" else 4  # English has the most sources, and each of them has one group
        ranked += [(at * pace, own) for at, own in enumerate(chance.sample(list(group), len(group)))]
    return list(dict.fromkeys(sentence for _, sentence in sorted(ranked)))
