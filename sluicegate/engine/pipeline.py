"""A tenant's policy, compiled into the detectors that carry it out."""

from dataclasses import dataclass, field
from itertools import count
from typing import Self
from weakref import WeakValueDictionary

from sluicegate.core import PolicyError
from sluicegate.engine.masking import masker_for
from sluicegate.filters.actions import CallFilter
from sluicegate.filters.attacks.extent import OrderModel
from sluicegate.filters.attacks.prompt_classifier import PromptClassifier
from sluicegate.filters.attacks.signatures import Signatures
from sluicegate.filters.attacks.tenant_head import TenantHead
from sluicegate.filters.base import PromptFilter
from sluicegate.filters.content.answer_classifier import AnswerClassifier
from sluicegate.filters.external import Guard, build_guard
from sluicegate.filters.external.asking import TenantGuard
from sluicegate.filters.external.settings import GuardSettings
from sluicegate.filters.output import OutputFilters
from sluicegate.filters.topics.matching import Topics
from sluicegate.filters.topics.settings import FILTER as TOPIC
from sluicegate.models.arrays import SHIPPED
from sluicegate.models.bundle import verified
from sluicegate.models.providers import usable_providers
from sluicegate.policies.decision import Decider
from sluicegate.policies.schema import Policy, ServerSettings
from sluicegate.text.views import reveal

_serials = count()


@dataclass(frozen=True)
class Detectors:
    """What every tenant shares. Loading runs the models' self-tests."""

    signatures: Signatures
    prompts: PromptClassifier
    answers: AnswerClassifier
    orders: OrderModel = field(default_factory=OrderModel.load)

    @classmethod
    def load(cls, server: ServerSettings | None = None) -> Self:
        server = server or ServerSettings()
        providers = usable_providers(server.onnx_providers)
        weights = verified(server.weights) if server.weights else SHIPPED
        reveal(["Its tables are built on first use."])
        prompts = PromptClassifier.load(weights, providers=providers)
        answers = AnswerClassifier.load(weights, providers=providers)
        return cls(Signatures.shipped(), prompts, answers, OrderModel.load(weights))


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
        self.tools = Decider(policy, "tools")
        self.call_filter = CallFilter(policy.tools)
        self.allow = policy.input.allow
        # `scan` acts as block mode would, whatever the tenant's own mode.
        self.enforced = policy.in_mode("block")
        self.output_enforced = policy.in_mode("block", ("output",))
        self.masker = masker_for(policy)
        try:
            built = policy.input.built_filters()
            self.filters: list[PromptFilter] = list(built.values())
            self.head: TenantHead | None = built.get("head")
            has_topics = policy.input.topics and TOPIC not in self.input.disabled
            self.topics = Topics(policy.input.topics) if has_topics else None
            self.input_guards = [tenant_guard(settings) for settings in policy.input.guards]
            self.output_guards = [tenant_guard(settings) for settings in policy.output.guards]
            self.output_filters = OutputFilters(policy.output, detectors.answers.rescan, self.output.disabled)
        except ValueError as error:
            raise PolicyError(f"tenant {policy.name!r}: {error}") from error
