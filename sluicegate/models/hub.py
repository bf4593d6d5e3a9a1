"""Other people's models, by hub name or folder, in ONNX Runtime or torch."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from sluicegate.core import ModelError
from sluicegate.models.arrays import Array
from sluicegate.models.providers import usable_providers

AutoClass = Literal["AutoModel", "AutoModelForCausalLM", "AutoModelForSequenceClassification"]
Run = Callable[[Array], Array]  # one row of token ids in, the model's first output out

_ONNX_FILES = ("model.onnx", "onnx/model.onnx")
_SMALL_FILES = ("*.json", "*.txt", "*.model")


@dataclass(frozen=True)
class ModelSource:
    model: str
    revision: str | None = None
    runtime: Literal["auto", "onnx", "torch"] = "auto"
    onnx_file: str | None = None
    providers: tuple[str, ...] = ("CPUExecutionProvider",)
    device: str = "cpu"
    trust_remote_code: bool = False

    @property
    def onnx_files(self) -> tuple[str, ...]:
        if self.runtime == "torch":
            return ()
        return (self.onnx_file,) if self.onnx_file else _ONNX_FILES

    def fetch(self) -> Path:
        """The model's folder, with all but torch's weights, which transformers fetches itself."""
        if Path(self.model).is_dir():
            return Path(self.model)
        from huggingface_hub import snapshot_download, utils

        utils.disable_progress_bars()  # they would break up the log
        wanted = [*_SMALL_FILES, *(f"{name}*" for name in self.onnx_files)]  # a graph may have data beside it
        return Path(snapshot_download(self.model, revision=self.revision, allow_patterns=wanted))


class TokenWindow(NamedTuple):
    """One window of tokens, as long as the model takes."""

    ids: list[int]
    offsets: list[tuple[int, int]]  # of the text's own tokens
    first: int  # where those begin among the ids

    @property
    def span(self) -> tuple[int, int]:
        return self.offsets[0][0], self.offsets[-1][1]


class HubModel:
    def __init__(self, source: ModelSource, kind: AutoClass, window: int, prefix: str = "") -> None:
        """`window` is the most tokens to read at once, and `prefix` goes in front of each piece."""
        self.name = source.model
        try:
            self._folder = source.fetch()
            if not (self._folder / "config.json").is_file():
                raise ModelError("it has no config.json")
            self.config = self.settings("config.json")
            graph = _onnx_graph(source, self._folder)
            self._run = _in_onnx(graph, source.providers) if graph else _in_torch(source, kind)
            self._tokenizer = _tokenizer(self._folder)
            self._opening, self._closing = _frame(self._tokenizer, prefix)
            positions = self.config.get("max_position_embeddings") or self.config.get("n_positions") or window
            longest = self.settings("tokenizer_config.json").get("model_max_length") or window
            self._room = int(min(window, positions, longest)) - len(self._opening) - len(self._closing)
            self.run(self.pieces("a " * window)[0])  # fail now if it cannot read a full window
        except Exception as error:  # the libraries raise many kinds, some of them plain
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise ModelError(f"cannot load the model {source.model}: {cause}") from error

    def settings(self, name: str) -> dict[str, Any]:
        """One of the model's JSON files, or nothing if it has none."""
        path = self._folder / name
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}

    def pieces(self, text: str) -> list[TokenWindow]:
        """Cover a text with windows that overlap by an eighth or more. The last one is full too."""
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        ids, offsets, room = encoding.ids, encoding.offsets, self._room
        last = max(len(ids) - room, 0)
        parts = [slice(start, start + room) for start in [*range(0, last, room - room // 8), last] if ids]
        opening, closing = self._opening, self._closing
        return [TokenWindow([*opening, *ids[part], *closing], offsets[part], len(opening)) for part in parts]

    def run(self, piece: TokenWindow) -> Array:
        return self._run(np.array([piece.ids], np.int64))


def _frame(tokenizer: Tokenizer, prefix: str) -> tuple[list[int], list[int]]:
    """The tokens that go before a text, and after it."""
    framed = tokenizer.encode("a")
    own = [at for at, special in enumerate(framed.special_tokens_mask) if not special]
    prefixed = tokenizer.encode(prefix.strip(), add_special_tokens=False).ids
    return framed.ids[: own[0]] + prefixed, framed.ids[own[-1] + 1 :]


def _onnx_graph(source: ModelSource, folder: Path) -> Path | None:
    found = [folder / name for name in source.onnx_files if (folder / name).is_file()]
    if not found and source.onnx_files and (source.runtime == "onnx" or source.onnx_file):
        raise ModelError(f"it has no {' or '.join(source.onnx_files)}")
    return found[0] if found else None


def _in_onnx(graph: Path, providers: tuple[str, ...]) -> Run:
    usable = usable_providers(providers)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a thread pool would not survive the fork into workers
    session = onnxruntime.InferenceSession(graph, options, usable)
    wanted = {entry.name: np.int32 if "int32" in entry.type else np.int64 for entry in session.get_inputs()}

    def run(ids: Array) -> Array:
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(ids.size)[None],
        }
        feed = {name: value.astype(wanted[name]) for name, value in inputs.items() if name in wanted}
        return np.asarray(session.run(None, feed)[0][0], np.float32)

    return run


def _transformers() -> Any:
    if not (find_spec("torch") and find_spec("transformers")):
        raise ModelError("without an ONNX file and a tokenizer.json it needs the `hub` extra")
    import transformers

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    return transformers


def _in_torch(source: ModelSource, kind: AutoClass) -> Run:
    loader = getattr(_transformers(), kind)
    import torch

    torch.set_num_threads(1)
    model, report = loader.from_pretrained(
        source.model,
        revision=source.revision,
        trust_remote_code=source.trust_remote_code,
        dtype=torch.float32,
        output_loading_info=True,
    )
    # Transformers fills missing weights at random, which would give a guard that only seems to work.
    if missing := sorted(key for key in report["missing_keys"] if kind != "AutoModel" or "pooler" not in key):
        raise ModelError(f"it was not trained for this task: it lacks {missing[0]}")
    model.to(source.device).eval()

    def run(ids: Array) -> Array:
        with torch.inference_mode():
            tokens = torch.from_numpy(ids).to(source.device)
            return np.asarray(model(input_ids=tokens, attention_mask=torch.ones_like(tokens))[0][0].cpu())

    return run


def _tokenizer(folder: Path) -> Tokenizer:
    if (path := folder / "tokenizer.json").is_file():
        tokenizer = Tokenizer.from_file(str(path))
    else:
        tokenizer = _transformers().AutoTokenizer.from_pretrained(folder).backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "[SEP]" in traffic is text
    return tokenizer
