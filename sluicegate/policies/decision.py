"""The one place that turns a finding into an action."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from sluicegate.core import BLOCK_SCORE, FLAG_SCORE, Action, Finding, Role
from sluicegate.filters.registry import TOOL_FILTERS
from sluicegate.filters.topics.settings import FILTER as TOPIC
from sluicegate.policies.schema import Policy
from sluicegate.policies.schema.stages import StageSettings, Thresholds


class Levels(NamedTuple):
    flag: float
    block: float


PRESETS = {"low": Levels(0.65, 0.9), "balanced": Levels(FLAG_SCORE, BLOCK_SCORE), "high": Levels(0.35, 0.65)}
# A description is cleaned this much sooner than a result: it is in every turn, and honest ones score low.
DEFINITION_LEEWAY = 0.1


def _levels(own: Thresholds, fallback: Levels) -> Levels:
    flag = fallback.flag if own.flag is None else own.flag
    # Raising `flag` alone must not leave blocks below it.
    return Levels(flag, max(flag, fallback.block) if own.block is None else own.block)


class Decider:
    """One stage of one tenant's policy."""

    def __init__(self, policy: Policy, stage: Literal["input", "output", "tools"]) -> None:
        if stage == "tools":
            settings, filters = StageSettings.model_construct(actions=policy.tools.actions), TOOL_FILTERS
        else:
            settings = policy.input if stage == "input" else policy.output
            filters = settings.registered
        preset = PRESETS[settings.sensitivity or policy.sensitivity]
        self.levels = _levels(settings.thresholds, preset)
        self.tool_levels = _levels(policy.input.tool_thresholds, preset)
        self._category_levels: dict[tuple[str, str | None], Levels] = {
            (name, category): _levels(own, self.levels)
            for category, own in settings.category_thresholds.items()
            for name in ("harmful", "content")
        }
        self._topic_levels = Levels(policy.input.topics.threshold, policy.input.topics.threshold)
        self._definition_limit = Action.FLAG if policy.input.tool_descriptions == "flag" else Action.BLOCK
        is_cleaned = policy.input.tool_descriptions == "clean" and policy.input.tool_thresholds.block is None
        flag, block = self.tool_levels
        self._definition_block = max(flag, round(block - DEFINITION_LEEWAY, 4)) if is_cleaned else block
        self._exact = {name for name, own in filters.items() if own.exact}
        defaults = {name: own.action for name, own in filters.items() if own.action is not Action.BLOCK}
        self._actions: dict[str, Action] = {**defaults, **settings.actions}
        # A block threshold would mean nothing while `harmful` only flags, as it does by default.
        self._blocking_categories: set[str] = {
            category
            for category, own in settings.category_thresholds.items()
            if own.block is not None
            and not any(key.partition(".")[0] == "harmful" for key in settings.actions)
        }
        for pattern in settings.patterns:
            # An action set for all patterns outranks only a pattern's default.
            if "action" in pattern.model_fields_set:
                self._actions.setdefault(f"pattern.{pattern.id}", Action(pattern.action))
        # A filter whose every finding would be let go need not run.
        enabled = {
            key.partition(".")[0] for key, action in self._actions.items() if action is not Action.ALLOW
        }
        self.disabled = frozenset(self._actions.keys() - enabled)
        redacting = {
            key.partition(".")[0] for key, action in self._actions.items() if action is Action.REDACT
        }
        self.may_redact = bool(redacting - (set() if policy.output.pii else {"pii"}))

    def action(self, finding: Finding, role: Role = Role.USER, tighten: float = 0.0) -> Action:
        """`tighten` lowers the thresholds, for an identity that a session rule has singled out."""
        if (levels := self.levels_of(finding, role)) is None:
            # No threshold moves it, and a tenant's action applies to every match.
            score, flag = finding.score, FLAG_SCORE
            block = flag if self._chosen(finding) else BLOCK_SCORE
        else:
            score, (flag, block) = finding.score + tighten, levels
        if score < flag and score < block:
            return Action.ALLOW
        limit = self.limit(finding, role)
        return limit if score >= block or limit is Action.ALLOW else Action.FLAG

    def levels_of(self, finding: Finding, role: Role = Role.USER) -> Levels | None:
        """The thresholds that a finding is held to. An exact filter has none."""
        if finding.filter in self._exact:
            return None
        if finding.filter == TOPIC:
            return self._topic_levels
        if role is Role.DEFINITION and finding.filter in ("classifier", "perplexity"):
            return Levels(self.tool_levels.flag, self._definition_block)
        levels = self.tool_levels if role in (Role.TOOL, Role.DEFINITION) else self.levels
        return self._category_levels.get((finding.filter, finding.category), levels)

    def limit(self, finding: Finding, role: Role = Role.USER) -> Action:
        """The strongest action that this kind of finding can take, whatever its score."""
        chosen = self._chosen(finding) or Action.BLOCK
        if role is not Role.DEFINITION or chosen.rank <= Action.FLAG.rank:
            return chosen
        return self._definition_limit

    def strongest(self, name: str) -> Action:
        """The strongest action that any rule of a filter can take."""
        by_rule = [action for key, action in self._actions.items() if key.startswith(f"{name}.")]
        return max([self._actions.get(name, Action.BLOCK), *by_rule], key=lambda action: action.rank)

    def peak(self, findings: Iterable[Finding], role: Role = Role.USER) -> float:
        """The highest score that a threshold could turn into a block."""
        return max(
            [found.score for found in findings if self.limit(found, role) is Action.BLOCK], default=0.0
        )

    def _chosen(self, finding: Finding) -> Action | None:
        if finding.filter == "harmful" and finding.category in self._blocking_categories:
            return Action.BLOCK
        return self._actions.get(f"{finding.filter}.{finding.rule}") or self._actions.get(finding.filter)
