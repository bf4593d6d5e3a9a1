"""The types of value that settings share."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    GetJsonSchemaHandler,
    StringConstraints,
    ValidationInfo,
)
from pydantic_core import CoreSchema

from sluicegate.core.errors import PolicyError
from sluicegate.core.patterns import checked_pattern, valid_pattern
from sluicegate.core.settings import Section
from sluicegate.core.slips import listed_names, meant_regex, tool_name, unquoted

__all__ = [
    "BaseUrl",
    "HttpUrl",
    "Many",
    "Mode",
    "Name",
    "PolicyPath",
    "Regex",
    "Score",
    "SearchRegex",
    "Seconds",
    "Section",
    "Text",
    "ToolNames",
    "as_list",
    "beside_policy",
    "http_url",
    "without_password",
]

T = TypeVar("T")


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


class _OneOrMany:
    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        array = handler(schema)
        return {"anyOf": [array, array["items"]]}


def _mode(value: Any) -> Any:
    return "off" if value is False else str(value).lower()


def beside_policy(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / os.path.expanduser(path)


def http_url(url: str) -> str:
    """Raises PolicyError, which does not quote the URL, since it may be a secret."""
    with suppress(ValueError):
        parts = urlsplit(url := url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise PolicyError("expected a URL that starts with https:// or http://, with any port from 1 to 65535")


def _as_base(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(path=parts.path.rstrip("/"), fragment="").geturl()


def without_password(url: str) -> str:
    if "@" in urlsplit(url).netloc:
        raise ValueError("a user or password in the URL would clash with the API key; use `api_key_env`")
    return url


HttpUrl = Annotated[str, AfterValidator(http_url)]
BaseUrl = Annotated[HttpUrl, AfterValidator(_as_base)]
Mode = Annotated[Literal["block", "log", "off"], BeforeValidator(_mode)]
Score = Annotated[float, Field(ge=0, le=1)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Seconds = Annotated[float, Field(gt=0)]
Many = Annotated[tuple[T, ...], BeforeValidator(as_list), _OneOrMany()]
Name = Annotated[Text, BeforeValidator(unquoted)]  # text that is compared, and not shown
ToolNames = Annotated[Many[Annotated[Text, AfterValidator(tool_name)]], BeforeValidator(listed_names)]
Regex = Annotated[str, BeforeValidator(meant_regex), AfterValidator(valid_pattern)]
SearchRegex = Annotated[Regex, AfterValidator(checked_pattern)]
PolicyPath = Annotated[Path, AfterValidator(beside_policy)]
