"""Tenants' regular expressions, which run in linear time whatever they say."""

from functools import lru_cache
from typing import Any

import re2


@lru_cache(maxsize=4096)
def compile_pattern(regex: str) -> Any:
    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    return re2.compile(regex, options)


def valid_pattern(regex: str) -> str:
    try:
        compile_pattern(regex)
    except re2.error as error:
        raise ValueError(f"not a valid RE2 pattern: {error.args[0].decode()}") from None
    return regex


def checked_pattern(regex: str) -> str:
    """For a pattern that is searched for."""
    if compile_pattern(valid_pattern(regex)).search("") is not None:
        raise ValueError("this pattern matches empty text, so it would match everything")
    return regex
