"""A bundle is a folder of weights that were fitted together, with a manifest that says how."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from pydantic import TypeAdapter

from sluicegate.core import ModelError
from sluicegate.models.calibration import FILE as CALIBRATION
from sluicegate.models.encoder import GRAPH, TOKENIZER, WINDOW
from sluicegate.models.json_files import load_json
from sluicegate.models.ngram_model import ANSWER_MODEL_FILE, PROMPT_MODEL_FILE

MANIFEST = "manifest.json"
FILES = (PROMPT_MODEL_FILE, ANSWER_MODEL_FILE, GRAPH, TOKENIZER, CALIBRATION, "perplexity.npz", "orders.npz")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Manifest:
    corpus: str  # a SHA-256 over the training files
    start: str  # the hub model that training began from, or the SHA-256 of that bundle's encoder
    seed: int
    stages: tuple[str, ...] = ()  # those that have finished
    files: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each
    window: int = WINDOW  # tokens
    version: Literal[1] = 1

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        try:
            path.stat()
        except OSError as error:
            raise ModelError(f"{folder} is no bundle of weights: {MANIFEST}: {error.strerror}") from None
        return load_json(path, cls)

    def save(self, folder: Path) -> None:
        """With the hashes of the files that are there now."""
        files = {name: sha256(folder / name) for name in FILES if (folder / name).exists()}
        content = TypeAdapter(type(self)).dump_json(replace(self, files=files), indent=2)
        (folder / MANIFEST).write_bytes(content + b"\n")


def verified(folder: Path) -> Path:
    """Thresholds hold only for the models that they were set on, so a bundle of mixed parts is refused."""
    manifest = Manifest.load(folder)
    if manifest.window != WINDOW:
        raise ModelError(f"{folder} was trained on windows of {manifest.window} tokens, and not {WINDOW}")
    if "thresholds" not in manifest.stages:
        raise ModelError(f"{folder} has no thresholds yet; run `sluicegate train` on it again to finish")
    for name in FILES:
        try:
            found = sha256(folder / name)
        except OSError as error:
            raise ModelError(f"cannot read {folder / name}: {error.strerror}") from None
        if found != manifest.files.get(name):
            raise ModelError(f"{folder / name} is not the file that {MANIFEST} lists")
    return folder
