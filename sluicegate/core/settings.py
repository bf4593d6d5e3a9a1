"""The base of every group of settings."""

from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator
from pydantic_core import PydanticCustomError

_MOST_LISTED = 12


def closest(name: str, valid: Iterable[str]) -> str | None:
    """The valid name that this one is probably a slip for: misspelt, or cut short."""
    # A shared prefix, as in `content.hate`, would make any two names look alike.
    prefix, dot, own = name.lower().rpartition(".")
    known = {choice.lower(): choice for choice in valid}
    if siblings := [choice for choice in known if choice.startswith(prefix + dot)]:
        known = {choice.removeprefix(prefix + dot): known[choice] for choice in siblings}
    else:
        own = name.lower()
    matches = get_close_matches(own, known, n=1, cutoff=0.7)
    matches += [choice for choice in known if len(own) > 2 and choice.startswith(own)]
    return known[matches[0]] if matches else None


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that a name is not known, and suggest a close one, or list the choices if they are few."""
    choices = list(valid)
    if suggestion := closest(name, choices):
        return f"unknown {kind} {name!r}; did you mean {suggestion!r}?"
    listing = f"; expected one of: {', '.join(choices)}" if 0 < len(choices) <= _MOST_LISTED else ""
    return f"unknown {kind} {name!r}{listing}"


def refuse_repeats(kind: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise ValueError(f"two {kind} are named `{name}`")


def unknown_key(key: str, valid: Iterable[str], within: str | None = None) -> PydanticCustomError:
    """The key travels with the error, so that the loader can name its line."""
    path, choices = [within, key] if within else [key], list(valid)
    context = {"path": path, "text": unknown("key", key, choices), "suggestion": closest(key, choices)}
    return PydanticCustomError("unknown_key", "{text}", context)


class Section(BaseModel):
    """A key's docstring is its description, in the JSON Schema and in the reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            valid = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in valid:
                    raise unknown_key(str(key), valid)
        return data


def _variable_name(name: str) -> str:
    if not name.isidentifier():
        # Not quoted: it is probably the secret itself.
        raise ValueError("expected the name of an environment variable, not its value")
    return name


Variable = Annotated[str, AfterValidator(_variable_name)]
