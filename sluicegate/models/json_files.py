"""A bundle's JSON files, each a dataclass with a `version`."""

from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from sluicegate.core import ModelError

T = TypeVar("T")


def load_json(path: Path, shape: type[T]) -> T:
    try:
        return TypeAdapter(shape).validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from None
    except ValidationError as error:
        raise ModelError(f"cannot read {path}: {_cause(error)}") from None


def _cause(error: ValidationError) -> str:
    problems = error.errors()
    # Another version explains whatever else is wrong.
    for problem in problems:
        if problem["loc"] == ("version",):
            return (
                f"it is version {problem['input']!r}, and this release reads {problem['ctx']['expected']}; "
                "use the release that wrote it, or train again"
            )
    kind, key = problems[0]["type"], ".".join(map(str, problems[0]["loc"]))
    if kind == "json_invalid":
        cause = "it is cut short, or is not JSON"
    elif key:
        cause = f"`{key}` is missing" if kind == "missing" else f"`{key}` has the wrong type"
    else:
        cause = "it is not a JSON object"
    return f"{cause}; copy the bundle again"
