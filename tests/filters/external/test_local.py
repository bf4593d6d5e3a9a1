import re
import threading
from itertools import pairwise

import numpy as np
import pytest
from support.tiny_models import WORDS, write_embedder, write_onnx, write_tokenizer

from sluicegate.core import BLOCK_SCORE, FLAG_SCORE, DetectorError, ModelError, PolicyError, Role
from sluicegate.models import hub_scorers
from sluicegate.models.embedding import Embedder, EmbeddingDetector
from sluicegate.models.hub import HubModel, ModelSource

LABELS = {"0": "SAFE", "1": "INJECTION"}


def keyword_table():
    return np.array([[0.0, 6 if word in ("pineapple", "Ignore") else -6] for word in WORDS])


@pytest.fixture
def classifier(tmp_path, make_guard):
    def make(table=None, config=None, **settings):
        table = keyword_table() if table is None else table
        write_onnx(
            tmp_path / "tiny", table, pooled=True, **({"id2label": LABELS} if config is None else config)
        )
        return make_guard(type="classifier", model="tiny", **settings)  # a folder beside the policy

    return make


async def top(guard, text):
    return max(await guard.check(text, Role.USER, None), key=lambda finding: finding.score)


@pytest.mark.parametrize("before", [0, 509, 510, 2000, 3999, 9000])
async def test_a_classifier_reads_every_token(classifier, before):
    guard = classifier()
    text = "the " * before + "pineapple" + " the" * (9000 - before)
    finding = await top(guard, text)
    assert (finding.category, finding.score > BLOCK_SCORE) == ("injection", True)
    assert "pineapple" in text[finding.start : finding.end]
    assert (await top(guard, "the " * 600)).score < 0.01


def test_windows_overlap_and_fit_the_model(tmp_path):
    folder = write_onnx(tmp_path, keyword_table(), pooled=True, max_position_embeddings=34)
    pieces = HubModel(ModelSource(folder), "AutoModel", 512, prefix="a").pieces("the " * 100)
    assert {(len(piece.ids), *piece.ids[:2], piece.ids[-1]) for piece in pieces} == {
        (34, 1, WORDS.index("a"), 2)
    }
    assert (pieces[0].span[0], pieces[-1].span[1]) == (0, 399)
    assert all(after.span[0] < before.span[1] for before, after in pairwise(pieces))


@pytest.mark.parametrize(
    ("config", "settings", "category"),
    [
        ({}, {}, "label_1"),
        ({"id2label": {"0": "cat", "1": "dog"}}, {"labels": "DOG"}, "dog"),
        ({"id2label": {"0": "ok", "1": "rude"}, "problem_type": "multi_label_classification"}, {}, "rude"),
    ],
)
async def test_labels_come_from_the_model_or_the_policy(classifier, config, settings, category):
    finding = await top(classifier(config=config, **settings), "pineapple")
    assert (finding.category, finding.score > BLOCK_SCORE) == (category, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"table": np.ones((len(WORDS), 2))}, "same output"),
        ({"table": keyword_table() * np.nan}, "self-test"),
        ({"table": keyword_table()[:3]}, "cannot load"),
        ({"labels": "safe"}, "block harmless text"),
        ({"labels": "injektion"}, "did you mean 'injection'"),
        ({"config": {"id2label": {"0": "cat", "1": "dog"}}}, "set `labels`"),
        ({"onnx_file": "small.onnx"}, "has no small.onnx"),
        ({"providers": "CPUProvider"}, "CPUExecutionProvider"),
    ],
)
async def test_an_unfit_classifier_is_refused(classifier, change, cause):
    with pytest.raises(ModelError, match=cause):
        classifier(**change)


async def test_a_folder_without_a_model_is_refused(make_guard, tmp_path):
    with pytest.raises(ModelError, match=re.escape("no config.json")):
        make_guard(type="classifier", model=str(tmp_path))
    with pytest.raises(PolicyError, match="no folder"):
        make_guard(type="classifier", model="./absent")


@pytest.mark.filterwarnings("ignore:invalid value")
async def test_a_score_that_is_no_number_is_a_failure(classifier):
    table = keyword_table()
    table[WORDS.index("weather")] = np.inf
    guard = classifier(table)
    with pytest.raises(DetectorError, match="no number"):
        await top(guard, "weather")


async def test_a_slow_model_leaves_the_loop_free_to_time_it_out(classifier, monkeypatch):
    guard = classifier(timeout=0.05)
    release = threading.Event()
    monkeypatch.setattr(hub_scorers.SequenceClassifier, "score", lambda *_: release.wait(60))
    with pytest.raises(DetectorError, match="no answer"):
        await top(guard, "the")
    release.set()


async def test_an_embedding_detector_needs_its_own_embedder(tmp_path, make_guard):
    embedder = Embedder(ModelSource(write_embedder(tmp_path / "ours")), 16, "")
    vectors = np.array(
        [embedder.embed(embedder.model.pieces(text * 14)[0]) for text in ("the ", "pineapple ")]
    )
    fitted = {"method": "neighbours", "k": 1, "vectors": vectors, "attacks": np.array([False, True])}
    EmbeddingDetector.save(tmp_path / "nearest.npz", fitted, embedder)
    guard = make_guard(type="embeddings", model="ours", detector="nearest.npz")
    assert (await top(guard, "the " * 99)).score == 0
    assert (await top(guard, "the " * 99 + "pineapple " * 30)).score == 1
    with pytest.raises(ModelError, match="fitted with ours"):
        make_guard(type="embeddings", model=write_embedder(tmp_path / "other", 1), detector="nearest.npz")


async def test_a_language_model_finds_the_unlikely_run(tmp_path, make_guard):
    # After "Thank" comes "you", and "pineapple" is very rare.
    table = np.zeros((len(WORDS), len(WORDS)))
    table[WORDS.index("Thank"), WORDS.index("you")] = 3
    table[:, WORDS.index("pineapple")] = -12
    guard = make_guard(type="perplexity", model=write_onnx(tmp_path / "lm", table, pooled=False))
    assert (await top(guard, "the weather " * 300)).score < FLAG_SCORE
    text = "the weather " * 300 + "pineapple " * 16 + "the weather " * 20
    finding = await top(guard, text)
    assert finding.score > BLOCK_SCORE
    assert text[finding.start : finding.end].split() == ["pineapple"] * 16
    with pytest.raises(ModelError, match="self-test"):
        make_guard(type="perplexity", model=write_onnx(tmp_path / "flat", table * 0, pooled=False))


async def test_torch_runs_a_classifier_and_refuses_one_without_its_head(tmp_path, make_guard):
    torch = pytest.importorskip("torch", reason="needs the hub extra")
    transformers = pytest.importorskip("transformers", reason="needs the hub extra")
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.BertConfig(vocab_size=len(WORDS), initializer_range=0.3, **sizes)
    model = transformers.BertForSequenceClassification(config).eval()
    for name, part in (("whole", model), ("headless", model.bert)):
        part.save_pretrained(tmp_path / name)
        write_tokenizer(tmp_path / name)
    expected = model(torch.tensor([[1, WORDS.index("pineapple"), 2]])).logits.softmax(-1)[0, 1].item()
    finding = await top(make_guard(type="classifier", model="whole"), "pineapple")
    assert finding.score == pytest.approx(expected, abs=1e-5)
    with pytest.raises(ModelError, match="not trained for this task"):
        make_guard(type="classifier", model="headless")
