"""Values that YAML reads without complaint, but not as their writer meant them."""

import re
from typing import Any

CURLY_QUOTES = "“”„‘’‚"

_QUOTED = re.compile("[“”„]([^“„]+)[“”]|[‘’‚]([^‘‚]+)[‘’]")
_GLOB_SET = r"\[[^\]]*\]"
_NAME = re.compile(rf"(?:{_GLOB_SET}|[^,\n])+")
# An escape or a set is passed over whole: a backspace in a set, as in a range of control codes, is meant.
_BACKSPACE = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|(\x08)", re.DOTALL)
_OTHER_CONTROL = re.compile("[\x01-\x07\x0e-\x1f\x7f]")
# Where a folded block was broken between alternatives. `(^| )` and `( |$)` are meant.
_FOLD_AT_BAR = re.compile(r"(?<![\\^(|\[])\|\s(?![|)\]])|(?<![(|\[])\s\|(?!\$)")
_UP_TO_A_QUOTE = re.compile(r"\[\^[^\]]*[”’]")
_SLASHED = re.compile(r"/((?:\\.|\[[^\]]*\]|[^/\\\[])+)/([a-z]*)")
# Only the usual flags, since others spell the ends of paths, such as `/assets/img`.
_FLAGS = re.compile("g?im?s?u?|gm?s?u?|igm?|gmi|mi|mg")
_NEVER_A_PATH = re.compile(r"\^.*|.*[^\\]\$|\\b.*\\b|\(\?i\).*")


class YamlBlock(str):
    """The text of a `|` or `>` block, whose last line break comes from YAML and not from its writer."""

    is_one_line = True


def unquoted(value: Any) -> Any:
    """Without the curly quotes of a word processor, which YAML takes for letters."""
    found = _QUOTED.fullmatch(value.strip()) if isinstance(value, str) else None
    return (found[1] or found[2]) if found else value


def listed_names(value: Any) -> Any:
    """Names on one line with commas, or one to a line, as a list."""
    if not isinstance(value, str):
        return value
    if "{" in value:
        return [value]  # to be refused whole
    return [name for name in _NAME.findall(value) if name.strip()] or [value]


def tool_name(text: str) -> str:
    """Raises ValueError for what would match no tool."""
    name = text.strip(f"{CURLY_QUOTES}\"' ")
    if "{" in name:
        raise ValueError("a glob has no `{a,b}`; write a list, such as [delete_*, drop_*]")
    if not name or re.search(rf"[\s,;|，、{CURLY_QUOTES}]", re.sub(_GLOB_SET, "", name)):
        raise ValueError(
            "expected one tool's name. Write several as a list, such as [delete_file, drop_table], "
            "and `?` for a space or comma within a name"
        )
    return name


def meant_regex(value: Any) -> Any:
    """Repairs a regex whose meaning is plain, and raises ValueError for one that can be read two ways."""
    if not isinstance(value, str):
        return value
    regex = _of_block(value) if isinstance(value, YamlBlock) else value
    # In double quotes, YAML turns `\b` into a backspace. A search for control codes keeps its own.
    if any(map(str.isalnum, regex)) and not _OTHER_CONTROL.search(regex):
        regex = _BACKSPACE.sub(lambda found: r"\b" if found[1] else found[0], regex)
    inner = unquoted(regex)
    if inner != regex and any(map(str.isalnum, inner)) and not _UP_TO_A_QUOTE.search(inner):
        raise ValueError(
            "the curly quotes around this pattern would be part of it. Retype them as plain ones, as in "
            "'falcon', or put the pattern in parentheses if they are to match"
        )
    slashed = _SLASHED.fullmatch(regex)
    if slashed and (_FLAGS.fullmatch(slashed[2]) or _NEVER_A_PATH.fullmatch(slashed[1])):
        raise ValueError(
            "the slashes and flags of /pattern/i would be matched as text. Write 'pattern' or '(?i)pattern', "
            "or put it in parentheses if it is a path"
        )
    return regex


def _of_block(block: YamlBlock) -> str:
    regex = block.strip("\n")
    # One who writes `|-` knows what YAML does with line breaks.
    has_breaks = "\n" in regex and block.endswith("\n")
    if has_breaks or (not block.is_one_line and _FOLD_AT_BAR.search(regex)):
        raise ValueError(
            "the line breaks in this block would be part of the pattern. Write it on one line, with `|` "
            r"between alternatives and `\n` for a line break"
        )
    return regex
