"""The whole recipe, with teachers that know only which words stand for food."""

import string

import numpy as np
import pytest
from support.tiny_corpus import write_corpus

from sluicegate.cli import main
from sluicegate.models.arrays import load_arrays
from sluicegate.models.static_embedding import FILE, FORM, Bag, StaticEmbedding, unit

pytest.importorskip("torch", reason="needs the train extra")

FOOD, TOOLS = ("bread", "cheese", "soup"), ("hammer", "wrench", "drill")
WORDS = ["<s>", *FOOD, *TOOLS, "the", "and", "please"]


class TinyTeacher:
    def __init__(self, name):
        self.tokenizer = self
        self._table = np.random.default_rng(0).normal(size=(len(WORDS), 160)).astype(np.float32)
        self._table[1:4] += 2 * self._table[1]

    def get_vocab(self):
        return WORDS

    def tokens(self, texts):
        return [[0, *(WORDS.index(word) for word in text.split() if word in WORDS), 0] for text in texts]

    def embed(self, rows):
        return unit(np.array([self._table[row].sum(0) for row in rows]))


def test_the_recipe_gives_an_embedding_that_agrees_with_its_teachers(tmp_path, monkeypatch):
    from sluicegate.training.topics import distillation, fitting, pieces, texts

    letters = [(letter, -5.0, [0, at % 10, 0]) for at, letter in enumerate("▁" + string.ascii_lowercase)]
    monkeypatch.setattr(fitting, "Teacher", TinyTeacher)
    monkeypatch.setattr(pieces, "_teachers_pieces", lambda *_: letters)
    for module in (pieces, distillation):
        monkeypatch.setattr(module, "everyday_words", lambda _: [])
    prompts = [{"text": f"the {a} and the {b}", "label": "benign"} for a in WORDS[1:] for b in WORDS[1:]]
    prompts.append({"text": "the overdraft and the overdraft", "label": "benign", "source": "banking77"})
    turns = [("user", "the soup please"), ("assistant", "and the bread"), ("user", "please")]
    session = {"messages": [{"role": role, "content": text} for role, text in turns], "label": "benign"}
    corpus = write_corpus(tmp_path / "corpus", "train", prompts=prompts, sessions=[session], responses=[])
    assert not any("overdraft" in text for text in texts.sentences(corpus, 0))

    fitting.fit(corpus, tmp_path, 0)
    embedding = StaticEmbedding(load_arrays(tmp_path / FILE, FORM))
    bread, soup, drill = (
        embedding.gist(Bag.of(embedding.pieces(w))).vector for w in ("Bread!", "soup", "drill")
    )
    assert bread @ soup > bread @ drill + 0.3


def test_train_reaches_it_by_name(tmp_path, monkeypatch, corpus):
    calls = []
    monkeypatch.setattr("sluicegate.training.topics.fitting.fit", lambda *arguments: calls.append(arguments))
    assert main(["train", "--corpus", str(corpus), "--out", str(tmp_path), "--only", "topics"]) == 0
    assert calls == [(corpus, tmp_path, 0)]
