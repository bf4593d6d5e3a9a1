"""Tags people's names and postal addresses: a small recurrent network over words, in ONNX Runtime."""

import gzip
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
import orjson
from tokenizers.models import WordPiece

from sluicegate.core import ModelError
from sluicegate.core.pausing import pause_point
from sluicegate.models.arrays import SHIPPED, Array

GRAPH, WORDS = "tagger.onnx", "tagger-words.json.gz"
TAGS = ("", "name", "address")
PADDING, UNKNOWN = "[PAD]", "[UNK]"
PIECES = 4  # of each word; its other features follow them
SHAPES = 64
# What the word lists say of a word, as bits.
GIVEN_NAME, FAMILY_NAME, COMMON_WORD = 1, 2, 4

# Scripts in which a name has no space after it.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_MARKS = "\u0300-\u036f\u0900-\u0963\u0981-\u0dff"
WORD_PATTERN = rf"(?:[^\W\d_{UNSPACED}]|[{_MARKS}])+|\d+|\n|\S"

_LONGEST_WORD = 32
_WINDOW, _MARGIN = 4096, 200  # characters


class WordFeatures:
    """Turns text into the network's input. Training uses it too."""

    def __init__(self, pieces: Sequence[str], listed: Mapping[str, int]) -> None:
        self.pieces, self.listed = pieces, listed
        self._model = WordPiece({piece: row for row, piece in enumerate(pieces)}, unk_token=UNKNOWN)
        self._word = re.compile(WORD_PATTERN)
        self._of_word = lru_cache(maxsize=30_000)(self._describe)

    def of(self, text: str) -> tuple[Array, Array]:
        """Each word's span, and its pieces, shape, listing and whether a space comes before it."""
        matches = list(self._word.finditer(text))
        spans = np.array([match.span() for match in matches], np.int64).reshape(-1, 2)
        described = b"".join([self._of_word(match[0][:_LONGEST_WORD]) for match in matches])
        features = np.frombuffer(described, np.int32).reshape(-1, PIECES + 3).copy()
        features[1:, -1] = spans[1:, 0] > spans[:-1, 1]
        return spans, features

    def _describe(self, word: str) -> bytes:
        written = self._model.tokenize("¶" if word == "\n" else word)
        # The pretrained pieces know a name by its capital, which people often leave out.
        titled = written if word.istitle() or not word.isalpha() else self._model.tokenize(word.title())
        rows = [piece.id for piece in titled]
        case = (word.islower(), word.istitle(), word.isupper(), word.isdigit(), word == "\n", True).index(
            True
        )
        shape = case * 10 + min(len(word), 9)
        pieces = written[0].id, rows[0], rows[1] if len(rows) > 2 else 0, rows[-1] if len(rows) > 1 else 0
        return np.array([*pieces, shape, self.listed.get(word.lower(), 0), 1], np.int32).tobytes()


class Tagger:
    def __init__(self, weights: Path = SHIPPED) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            words = orjson.loads(gzip.decompress((weights / WORDS).read_bytes()))
            self._session = onnxruntime.InferenceSession(weights / GRAPH, options, ["CPUExecutionProvider"])
        except Exception as error:  # the library raises plain exceptions
            raise ModelError(f"cannot load the tagger in {weights}: {error}") from error
        self._features = WordFeatures(words["pieces"], words["listed"])
        self.threshold: float = words["threshold"]

    def is_common_word(self, word: str) -> bool:
        return bool(self._features.listed.get(word.lower(), 0) & COMMON_WORD)

    def spans(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Each run of words that have one tag, with that tag."""
        last: tuple[int, int, str] | None = None
        previous_end = -1
        for before, start, end, tag in self._tagged_words(text):
            if last and last[2] == tag and before == previous_end:
                last = last[0], end, tag
            else:
                if last:
                    yield last
                last = start, end, tag
            previous_end = end
        if last:
            yield last

    def _tagged_words(self, text: str) -> Iterator[tuple[int, int, int, str]]:
        """Where the word before ends, and the word's own span and tag."""
        for offset in range(0, len(text), _WINDOW):
            first = max(offset - _MARGIN, 0)
            spans, features = self._features.of(text[first : offset + _WINDOW + _MARGIN])
            if len(spans):
                spans += first
                chances = self._session.run(None, {"words": features[None]})[0][0]
                inside = (spans[:, 0] >= offset) & (spans[:, 0] < offset + _WINDOW)
                for at in np.flatnonzero(inside & (chances[:, 0] < 1 - self.threshold)).tolist():
                    tag = TAGS[1 + int(chances[at, 2] > chances[at, 1])]
                    yield int(spans[at - 1, 1]), int(spans[at, 0]), int(spans[at, 1]), tag
            pause_point()


@cache
def shipped_tagger() -> Tagger:
    return Tagger()
