"""A tenant's policy, compiled into the detectors that carry it out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points
from itertools import count
from typing import Any, Self, get_args
from weakref import WeakValueDictionary

from sluicegate.core import InputError, PolicyError
from sluicegate.core.settings import unknown
from sluicegate.filters.attacks.prompt_classifier import PromptClassifier
from sluicegate.filters.attacks.signatures import Signatures
from sluicegate.filters.attacks.tenant_head import TenantHead
from sluicegate.filters.attacks.tenant_patterns import TenantPatterns
from sluicegate.filters.base import PromptFilter
from sluicegate.filters.content.answer_classifier import AnswerClassifier
from sluicegate.filters.external import Guard, build_guard
from sluicegate.filters.external.settings import GuardSettings
from sluicegate.filters.leaks.secret import CREDENTIALS
from sluicegate.filters.output import OutputFilters
from sluicegate.models.providers import usable_providers
from sluicegate.models.tasks import CATEGORIES
from sluicegate.policies.decision import Decider
from sluicegate.policies.schema import Policy
from sluicegate.policies.schema.stages import PiiKind, StageSettings
from sluicegate.text.views import reveal

FILTER_ENTRY_POINTS = "sluicegate.filters"

_serials = count()


@dataclass(frozen=True)
class Detectors:
    """What every tenant shares. Loading runs the models' self-tests."""

    signatures: Signatures
    prompts: PromptClassifier
    answers: AnswerClassifier

    @classmethod
    def load(cls, providers: Sequence[str] = ("CPUExecutionProvider",)) -> Self:
        providers = usable_providers(providers)
        reveal(["Its tables are built on first use."])
        prompts = PromptClassifier.load(providers=providers)
        return cls(Signatures.shipped(), prompts, AnswerClassifier.load(providers=providers))


@dataclass(frozen=True)
class TenantGuard:
    guard: Guard
    fails_open: bool


class Pipeline:
    """Holds no reference to its policy, so that it is dropped along with it."""

    def __init__(self, policy: Policy, detectors: Detectors, guards: WeakValueDictionary[str, Guard]) -> None:
        """`guards` is shared among pipelines, so that a reload or a second tenant loads no model again."""

        def tenant_guard(settings: GuardSettings) -> TenantGuard:
            key = settings.model_dump_json()
            guard = guards[key] = guards.get(key) or build_guard(settings)
            return TenantGuard(guard, (settings.on_error or policy.on_error) == "allow")

        self.serial = next(_serials)
        self.detectors = detectors
        self.input = Decider(policy, "input")
        self.output = Decider(policy, "output")
        self.allow = policy.input.allow
        # `scan` acts as block mode would, whatever the tenant's own mode.
        self.enforced = policy.in_mode("block")
        self.output_enforced = policy.in_mode("block", ("output",))
        try:
            _check_rules(policy.input, signature=[own.id for own in detectors.signatures.signatures])
            _check_rules(
                policy.output,
                content=CATEGORIES,
                secret=[*CREDENTIALS, "in_arguments"],
                pii=get_args(PiiKind),
            )
            self.filters = [_third_party(name, options) for name, options in policy.input.filters.items()]
            if policy.input.patterns:
                self.filters.append(TenantPatterns(_patterns(policy.input)))
            self.head = TenantHead.load(policy.input.head) if policy.input.head else None
            if self.head:
                self.filters.append(self.head)
            self.input_guards = [tenant_guard(settings) for settings in policy.input.guards]
            self.output_guards = [tenant_guard(settings) for settings in policy.output.guards]
            self.output_filters = OutputFilters(
                canaries=policy.output.canaries,
                secret_prompt=policy.output.secret_prompt,
                languages=policy.output.languages,
                pii=policy.output.pii,
                image_hosts=policy.output.image_hosts,
                patterns=_patterns(policy.output),
                rescan=detectors.answers.rescan,
                without=self.output.disabled,
            )
        except ValueError as error:
            raise PolicyError(f"tenant {policy.name!r}: {error}") from error


def _check_rules(stage: StageSettings, **rules: Sequence[str]) -> None:
    """An action for a misspelt rule would never apply, and nobody would know."""
    rules["pattern"] = [pattern.id for pattern in stage.patterns]
    rules["guard"] = [guard.name or guard.type for guard in stage.guards]
    for key in stage.actions:
        name, _, rule = key.partition(".")
        if rule and name in rules and rule not in rules[name]:
            raise InputError(unknown("rule", key, [f"{name}.{known}" for known in rules[name]]))


def _patterns(stage: StageSettings) -> list[tuple[str, str]]:
    return [(pattern.id, pattern.regex) for pattern in stage.patterns]


def _third_party(name: str, options: dict[str, Any]) -> PromptFilter:
    installed = entry_points(group=FILTER_ENTRY_POINTS)
    if name not in installed.names:
        raise InputError(unknown("filter", name, installed.names))
    factory: Callable[..., PromptFilter] = installed[name].load()
    try:
        return factory(**options)
    except TypeError as error:
        raise InputError(f"filter {name!r}: {error}") from error
