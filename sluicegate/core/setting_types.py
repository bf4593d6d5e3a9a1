"""The types of value that settings share."""

import os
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

from sluicegate.core.settings import Section

__all__ = [
    "HttpUrl",
    "Many",
    "Mode",
    "PolicyPath",
    "Score",
    "Seconds",
    "Section",
    "Text",
    "as_list",
    "beside_policy",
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


def _http_url(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected a URL such as http://127.0.0.1:8000/v1")
    return parts._replace(path=parts.path.rstrip("/"), fragment="").geturl()


def without_password(url: str) -> str:
    if "@" in urlsplit(url).netloc:
        raise ValueError("a user or password in the URL would clash with the API key; use `api_key_env`")
    return url


HttpUrl = Annotated[str, AfterValidator(_http_url)]
Mode = Annotated[Literal["block", "log", "off"], BeforeValidator(_mode)]
Score = Annotated[float, Field(ge=0, le=1)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Seconds = Annotated[float, Field(gt=0)]
Many = Annotated[tuple[T, ...], BeforeValidator(as_list), _OneOrMany()]
PolicyPath = Annotated[Path, AfterValidator(beside_policy)]
