"""The `input` and `output` sections."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from sluicegate.core import Action
from sluicegate.core.setting_types import Many, Mode, Name, PolicyPath, Score, SearchRegex, Section, Text
from sluicegate.core.settings import refuse_repeats, unknown
from sluicegate.filters.external.settings import GuardSettings
from sluicegate.filters.masking.recognisers import MASK_KINDS, MaskKind
from sluicegate.filters.output import OUTPUT_FILTERS, PiiKind, as_output_filter
from sluicegate.filters.registry import (
    INPUT_FILTERS,
    Registration,
    as_input_filter,
    check_actions,
    third_party,
)
from sluicegate.filters.topics.settings import TopicSettings
from sluicegate.models.tasks import HarmCategory

Sensitivity = Literal["low", "balanced", "high"]

MIN_CANARY_LETTERS = 6
MAX_MARKER_CHARS = 300
# What YAML makes of a list that is written on one line, or whose second item is indented too far.
_LIST_SEPARATOR = re.compile(r"[,;|\n，；、]|\s-")
_CODE_WORD = re.compile(r"\d|\w[-_]\w")


def _is_long_enough(canary: str) -> bool:
    return sum(map(str.isalnum, canary)) >= MIN_CANARY_LETTERS


def _checked_canary(canary: str) -> str:
    codes = [word for word in canary.split() if _is_long_enough(word) and _CODE_WORD.search(word)]
    if _LIST_SEPARATOR.search(canary) or len(codes) > 1:
        raise ValueError(
            "this looks like several canaries in one value, which would protect none of them. Write a list, "
            "such as [FIRST-ONE, SECOND-ONE]. If it is one, leave out the separators: only letters and "
            "digits are compared"
        )
    if not _is_long_enough(canary):
        raise ValueError(f"a canary needs {MIN_CANARY_LETTERS} letters or digits, or clean text will match")
    return canary


def _checked_tag(tag: str) -> str:
    if not re.fullmatch(r"[^\W\d][\w.:-]*", tag):
        raise ValueError("write one tag's name without its brackets, such as `document`, or a list of them")
    return tag


def _checked_kind(kind: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,31}", kind):
        raise ValueError(
            "name a kind with at most 32 small letters, digits and underscores, as in `employee_id`"
        )
    return kind


def _checked_marker(marker: str) -> str:
    if not marker.strip().isprintable() or len(marker) > MAX_MARKER_CHARS:
        raise ValueError(f"a marker is one line of at most {MAX_MARKER_CHARS} characters")
    return marker.strip()


class Thresholds(Section):
    flag: Score | None = None
    """The score from which a finding is recorded. Unset, `sensitivity` sets it."""
    block: Score | None = None
    """The score from which a finding is enforced. Unset, `sensitivity` sets it."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.flag is not None and self.block is not None and self.flag > self.block:
            raise ValueError("`flag` must not be above `block`")
        return self


class Pattern(Section):
    id: Text
    """The rule's name in findings."""
    regex: SearchRegex
    """RE2 syntax, matched in any case."""
    action: Literal["flag", "redact", "block"] = "block"
    """What a match does. In a tool result, `block` takes out its sentences, and `redact` the whole text."""


class StageSettings(Section):
    built_in: ClassVar[Mapping[str, Registration]]
    adapt: ClassVar[Callable[[str, Any], Any]]

    mode: Mode | None = None
    """This stage's own mode. Unset, it follows the tenant's."""
    sensitivity: Sensitivity | None = None
    """This stage's own preset. Unset, it follows the tenant's."""
    thresholds: Thresholds = Thresholds()
    """Exact thresholds, as `sluicegate calibrate` prints them."""
    category_thresholds: dict[HarmCategory, Thresholds] = Field(default_factory=dict)
    """Thresholds of their own for harm categories, such as `{self_harm: {block: 0.6}}`. A category with
    `block` blocks from that score, unless `actions` says otherwise."""
    actions: dict[str, Action] = Field(default_factory=dict)
    """The strongest action for a `filter` or a `filter.rule`: `allow`, `flag`, `redact` or `block`."""
    patterns: tuple[Pattern, ...] = ()
    """The tenant's own patterns."""
    guards: tuple[GuardSettings, ...] = ()
    """Outside classifiers to ask as well."""
    filters: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Third-party filters by entry-point name, each with its options."""

    @field_validator("patterns")
    @classmethod
    def _named_once(cls, patterns: tuple[Pattern, ...]) -> tuple[Pattern, ...]:
        """Actions go by id, so one pattern would take the other's."""
        refuse_repeats("patterns", [pattern.id for pattern in patterns])
        return patterns

    @field_validator("filters")
    @classmethod
    def _installed(cls, filters: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        for name in filters:
            if name in cls.built_in:
                raise ValueError(f"{name!r} is a built-in filter, which needs no entry here")
            third_party(name, cls.adapt)
        return filters

    @model_validator(mode="after")
    def _known_actions(self) -> Self:
        check_actions(self, self.registered)
        return self

    @property
    def registered(self) -> Mapping[str, Registration]:
        return {**self.built_in, **{name: third_party(name, type(self).adapt) for name in self.filters}}

    def built_filters(self, without: Collection[str] = ()) -> dict[str, Any]:
        """What each registration builds from these settings. Raises ValueError."""
        return {
            name: built
            for name, own in self.registered.items()
            if name not in without and own.build and (built := own.build(self)) is not None
        }


class InputSettings(StageSettings):
    built_in = INPUT_FILTERS
    adapt = as_input_filter

    tool_thresholds: Thresholds = Thresholds()
    """Thresholds for tool results, documents and tool descriptions."""
    allow: Many[Name] = ()
    """Phrases that are no attack here. Each excuses only its own span, in any case."""
    system_prompt: Literal["trusted", "untrusted"] = "trusted"
    """`untrusted` scans the system prompt as a document, for apps that paste retrieved text there."""
    history: Literal["redact", "block"] = "redact"
    """What a blocking hit outside the user's last text does: remove the attack, or refuse the request."""
    tool_descriptions: Literal["clean", "flag", "block"] = "clean"
    """What a blocking hit in a tool's description or schema does: remove the order, only flag, or refuse."""
    document_tags: Many[Annotated[str, AfterValidator(_checked_tag)]] = ()
    """Text inside these tags, such as `document` for `<document>`, is data in a message of any role."""
    removal_marker: Annotated[Text, AfterValidator(_checked_marker)] | None = None
    """One line that stands where text was removed from a request. Unset, it names Sluicegate."""
    refusal_message: Text | None = None
    """Answer a blocked request with 200 and this message, instead of 400."""
    head: PolicyPath | None = None
    """The tenant's own head, as `sluicegate learn` writes it."""
    topics: TopicSettings = TopicSettings()
    """The subjects that users may, and may not, write about."""
    mask: Many[MaskKind] = ()
    """Kinds of data that the provider gets stand-ins for. The answer gets the real values back."""
    mask_patterns: dict[Annotated[str, AfterValidator(_checked_kind)], SearchRegex] = Field(
        default_factory=dict
    )
    """Further kinds to mask, each a name and its pattern: RE2 syntax, matched in any case."""
    mask_allow: Many[Name] = ()
    """Values that are never masked, in any case. `*` stands for any text, as in `*@acme.example`."""
    mask_refuse: Many[Name] = ()
    """Kinds that get a request refused when the user has just written one. Elsewhere they are masked."""

    @model_validator(mode="after")
    def _refuses_known_kinds(self) -> Self:
        for kind in self.mask_refuse:
            if kind not in (kinds := (*MASK_KINDS, *self.mask_patterns)):
                raise ValueError(f"`mask_refuse`: {unknown('kind', kind, kinds)}")
        return self

    @property
    def masked_kinds(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.mask, *self.mask_patterns, *self.mask_refuse)))


class OutputSettings(StageSettings):
    built_in = OUTPUT_FILTERS
    adapt = as_output_filter

    canaries: Many[Annotated[Text, AfterValidator(_checked_canary)]] = ()
    """Strings that must never appear in an answer, in any disguise."""
    inject_canary: bool = False
    """Plant a canary in the system prompt. The same prompt gets the same one."""
    secret_prompt: bool = False
    """Guard the system prompt's reference text too, and not only its instructions."""
    languages: Many[Name] = ()
    """The only languages allowed in answers, as ISO 639-1 codes."""
    pii: Many[PiiKind] = ()
    """Kinds of personal data to redact."""
    image_hosts: Many[Name] = ()
    """Hosts that images and other embeds may send conversation text to. `*.example.com` covers subdomains."""
    refusal_message: Text | None = None
    """End a cut answer, or one whose tool call was stopped, with this text and an ordinary ending."""
