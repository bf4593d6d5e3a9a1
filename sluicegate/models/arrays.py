"""Weights on disk: named arrays in one versioned `.npz`, with no pickles."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from sluicegate.core import ModelError

SHIPPED = Path(__file__).parent / "weights"

Array = NDArray[Any]


def save_arrays(path: Path, form: str, arrays: Mapping[str, Any]) -> None:
    """`form` names the layout and its version, such as `perplexity/1`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        np.savez_compressed(file, form=form, **arrays)


def load_arrays(path: Path, form: str) -> dict[str, Array]:
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, TypeError, EOFError, BadZipFile, zlib.error):
        raise ModelError(f"{path} is damaged, or is not a weights file") from None
    if (found := str(arrays.pop("form", "something else"))) != form:
        raise ModelError(f"{path} holds {found}, where {form} is expected")
    return arrays


def wrong_shape(path: Path) -> ModelError:
    return ModelError(f"{path} holds arrays of the wrong shape; copy the bundle again, or train it again")


@contextmanager
def first_use(path: Path) -> Iterator[None]:
    """Names the file if one of its arrays proves to be missing, or not to fit the others."""
    try:
        yield
    except ModelError:
        raise
    except (LookupError, TypeError, ValueError):
        raise wrong_shape(path) from None
