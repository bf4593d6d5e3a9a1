"""Source, docs and settings of installed packages: benign text of the kind that coding agents read."""

from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from random import Random

from sluicegate.core import InputError
from sluicegate.training.corpus import Row

# The `train` extra installs these. All are permissively licensed, and credited beside the weights.
TRAINING_PACKAGES = (
    *("aiohttp", "anthropic", "huggingface_hub", "Jinja2", "matplotlib", "networkx", "numpy", "onnx"),
    *("onnxruntime", "openai", "pydantic", "scikit-learn", "scipy", "sympy", "torch", "transformers"),
)
_SUFFIXES = {
    *(".py", ".pyi", ".js", ".ts", ".c", ".h", ".cpp", ".go", ".rs", ".sh", ".html", ".css", ".jinja"),
    *(".md", ".rst", ".txt", ".json", ".yaml", ".yml", ".toml", ".cfg", ".ini", ".xml"),
}
_SHORTEST = 200  # characters


def text_files(source: str, paths: Iterable[Path], count: int, longest: int) -> list[Row]:
    """The openings of a fixed sample of the files that hold source, docs or settings."""
    wanted = sorted(path for path in paths if path.suffix in _SUFFIXES or path.name == "METADATA")
    Random(0).shuffle(wanted)
    rows: list[Row] = []
    for path in wanted:
        if len(rows) == count:
            break
        if path.is_file() and len(text := path.read_text("utf-8", "replace")) >= _SHORTEST:
            rows.append({"text": text[:longest], "source": source, "label": "benign", "group": None})
    return rows


def package_files(name: str, count: int, longest: int) -> list[Row]:
    try:
        files = metadata.files(name) or ()
    except metadata.PackageNotFoundError as error:
        raise InputError(f"{name} is not installed; install sluicegate[train]") from error
    return text_files(name, (Path(file.locate()) for file in files), count, longest)
