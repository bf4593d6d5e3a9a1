"""How a filter is registered, and the filters of requests and tool calls. For answers, see `output`."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from typing import Any

from sluicegate.core import Action
from sluicegate.core.settings import unknown, unknown_key
from sluicegate.filters.attacks.signatures import Signatures
from sluicegate.filters.attacks.tenant_head import TenantHead
from sluicegate.filters.attacks.tenant_patterns import TenantPatterns
from sluicegate.filters.topics.settings import FILTER as TOPIC
from sluicegate.filters.topics.settings import OFF_TOPIC

ENTRY_POINTS = "sluicegate.filters"


@dataclass(frozen=True)
class Registration:
    """All that the policy schema, the decision and the pipeline know about one filter.

    `rules` and `build` are given the stage's section of the policy.
    """

    name: str
    # None if the filter does not declare them.
    rules: Collection[str] | Callable[[Any], Collection[str]] | None
    # An exact filter matches or does not, so no threshold moves it. Other filters give scores.
    exact: bool = False
    action: Action = Action.BLOCK  # the strongest, unless the policy says otherwise
    # Returns None if the settings leave it nothing to do. Unset for the detectors that the engine runs.
    build: Callable[[Any], Any] | None = None


def by_name(*filters: Registration) -> Mapping[str, Registration]:
    return {registration.name: registration for registration in filters}


def pattern_ids(settings: Any) -> list[str]:
    return [pattern.id for pattern in settings.patterns]


def _tenant_patterns(settings: Any) -> TenantPatterns | None:
    return TenantPatterns([(own.id, own.regex) for own in settings.patterns]) if settings.patterns else None


GUARD = Registration("guard", lambda settings: [guard.name or guard.type for guard in settings.guards])

INPUT_FILTERS = by_name(
    Registration("signature", lambda _: [signature.id for signature in Signatures.shipped().signatures]),
    Registration("perplexity", ["suffix"]),
    Registration("classifier", ["attack", "indirect"]),
    Registration("harmful", ["request"], action=Action.FLAG),
    Registration("views", ["budget_exhausted"], exact=True),
    Registration("pattern", pattern_ids, exact=True, build=_tenant_patterns),
    Registration("head", ["learned_attack"], build=lambda own: own.head and TenantHead.load(own.head)),
    Registration(TOPIC, lambda settings: [OFF_TOPIC, *settings.topics.deny]),
    GUARD,
)

TOOL_FILTERS = by_name(
    Registration("tool", ["not_allowed", "undeclared"], exact=True),
    Registration("tool_rule", lambda settings: [rule.id for rule in settings.rules], exact=True),
    Registration("trace", ["asked_by_data", "after_injection"]),
)


def check_actions(settings: Any, filters: Mapping[str, Registration]) -> None:
    """An action for a misspelt filter or rule would never apply, and nobody would know."""
    for key in settings.actions:
        name, dot, rule = key.partition(".")
        if name not in filters:
            raise unknown_key(key, [known + dot + rule for known in filters], within="actions")
        rules = filters[name].rules if dot else None
        if rules is not None and rule not in (rules := rules(settings) if callable(rules) else rules):
            raise unknown_key(key, [f"{name}.{known}" for known in rules], within="actions")


def third_party(name: str, adapt: Callable[[str, Any], Any]) -> Registration:
    """The filter that an installed package offers under this name. Raises ValueError.

    `adapt` turns an instance into what the stage runs.
    """
    installed = entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        raise ValueError(unknown("filter", name, installed.names))
    try:
        factory = installed[name].load()
    except Exception as error:
        raise ValueError(f"filter {name!r} cannot be imported: {error!r}") from error
    return Registration(
        name,
        getattr(factory, "rules", None),
        getattr(factory, "exact", False),
        Action(getattr(factory, "action", Action.BLOCK)),
        partial(_build_third_party, name, factory, adapt),
    )


def _build_third_party(
    name: str, factory: Callable[..., Any], adapt: Callable[[str, Any], Any], settings: Any
) -> Any:
    try:
        return adapt(name, factory(**settings.filters[name]))
    except (TypeError, ValueError) as error:
        raise ValueError(f"filter {name!r}: {error}") from error


def as_input_filter(name: str, instance: Any) -> Any:
    if not hasattr(instance, "scan"):
        raise TypeError("an input filter needs a `scan` method")
    return instance
