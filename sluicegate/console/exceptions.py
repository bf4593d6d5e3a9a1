"""The changes of policy that would let a false alarm through, narrowest first."""

import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from sluicegate.console.pasting import Destination
from sluicegate.console.visit import Backend
from sluicegate.core import Action
from sluicegate.events.outcomes import new_hits
from sluicegate.events.store import Search
from sluicegate.events.store.passages import Passage
from sluicegate.events.summary import Summary, rule_name
from sluicegate.policies.schema import Policy
from sluicegate.policies.schema.session import SHIPPED_RULES
from sluicegate.text.sentences import sentence_spans

MAX_PHRASE = 300
MAX_PHRASES = 5
MAX_JUDGED_CHARS = 100_000
# Of other events, this many groups are looked at. Those that need their text judged again cost far more.
MAX_GROUPS, MAX_GROUPS_WITH_TEXT = 5000, 50

Hit = dict[str, Any]

_HOST = re.compile(r"//(?:[^/\s@]*@)?([a-z0-9.-]+\.[a-z]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Remedy:
    title: str
    settings: dict[str, dict[str, Any]]  # by section
    candidates: Search  # the events that it may change
    action: Callable[[Hit, Passage | None], Awaitable[Action]]  # what a hit would then do
    needs_text: bool = False


async def offers(backend: Backend, event: Summary, destination: Destination) -> list[dict[str, Any]]:
    """The first narrow remedy that works on this event, if one does, and the one for its whole rules."""
    policy, hits = backend.policy_of(event["tenant"]), _causes(event)
    remedies = []
    if hits and policy.name == event["tenant"]:
        passages = await backend.run(backend.store.passages, event["request_id"]) or []
        for remedy in _narrow_remedies(backend, policy, hits, passages):
            if _applied(policy, remedy.settings) and await _changes(backend, remedy, event):
                remedies.append(remedy)
                break
        if _applied(policy, (wide := _for_whole_rules(policy, hits)).settings):
            remedies.append(wide)
    return [
        {"title": own.title, "yaml": destination.yaml(own.settings)}
        | await _count(backend, own, event["tenant"])
        for own in remedies
    ]


def _causes(event: Summary) -> list[Hit]:
    """The hits with the strongest action. Beside others, a session rule's flag only echoes them."""
    hits = new_hits(event)
    hits = [hit for hit in hits if (hit["stage"], hit["action"]) != ("session", "flag")] or hits
    strongest = max((Action(hit["action"]).rank for hit in hits), default=0)
    return [hit for hit in hits if Action(hit["action"]).rank == strongest]


def _applied(policy: Policy, settings: dict[str, dict[str, Any]]) -> Policy | None:
    """None if the policy would refuse the settings, as for a rule that is no longer there."""
    sections = {}
    for name, changes in settings.items():
        section = getattr(policy, name)
        merged = _laid_over(section.model_dump(by_alias=True, exclude_unset=True), changes)
        try:
            sections[name] = section.model_validate(merged)
        except ValidationError:
            return None
    return policy.model_copy(update=sections)


def _laid_over(base: Any, changes: Any) -> Any:
    if not isinstance(changes, dict):
        return changes
    return base | {key: _laid_over(base.get(key, {}), value) for key, value in changes.items()}


async def _changes(backend: Backend, remedy: Remedy, event: Summary) -> bool:
    passages = await backend.run(backend.store.passages, event["request_id"]) if remedy.needs_text else None
    for hit in _causes(event):
        if (await remedy.action(hit, _passage_of(hit, passages or []))).rank >= Action(hit["action"]).rank:
            return False
    return True


async def _count(backend: Backend, remedy: Remedy, tenant: str) -> dict[str, Any]:
    most = MAX_GROUPS_WITH_TEXT if remedy.needs_text else MAX_GROUPS
    changed, is_partial = {}, False
    for review in ("open", "right", "wrong"):
        search = replace(remedy.candidates, tenants=[tenant], review=review)
        groups = await backend.run(backend.store.groups, most, 0, search)
        changed[review] = sum([own["alike"] for own in groups if await _changes(backend, remedy, own)])
        is_partial |= len(groups) == most
    return {"changes": sum(changed.values()), "labelled_right": changed["right"], "is_partial": is_partial}


def _passage_of(hit: Hit, passages: list[Passage]) -> Passage | None:
    return next(
        (own for own in passages if (own["stage"], own["index"]) == (hit["stage"], hit.get("index"))), None
    )


def _span(hit: Hit, passage: Passage) -> slice:
    return slice(*(max(hit[edge] - passage["offset"], 0) for edge in ("start", "end")))


def _narrow_remedies(
    backend: Backend, policy: Policy, hits: list[Hit], passages: list[Passage]
) -> Iterator[Remedy]:
    hit, passage = hits[0], _passage_of(hits[0], passages)
    rule, category = rule_name(hit["filter"], hit["rule"]), hit.get("category")
    if rule == "tool.not_allowed" and category:
        yield _listing(policy, "tools", "allow", rule, category, f"Allow the tool `{category}`")
    elif rule == "language.forbidden" and category:
        yield _listing(policy, "output", "languages", rule, category, f"Allow answers in `{category}`")
    elif hit["filter"] == "image" and passage and (host := _host(hit, passage)):
        yield _listing(policy, "output", "image_hosts", rule, host, f"Let answers load from `{host}`")
    elif hit["stage"] == "input" and passage:
        for phrases in _phrases(hits, passage):
            if rule == "topic.off_topic" and category in policy.input.topics.allow:
                examples = {category: [*policy.input.topics.allow[category], " ".join(phrases)]}
                title = f"Add this message to the examples of `{category}`"
                yield _rejudging(backend, policy, title, {"topics": {"allow": examples}}, Search(rule=rule))
            allowed = {"allow": list(dict.fromkeys([*policy.input.allow, *phrases]))}
            title = "Excuse these words, and go on checking the rest"
            yield _rejudging(backend, policy, title, allowed, Search(stage="input", words=phrases[0]))


def _host(hit: Hit, passage: Passage | None) -> str | None:
    found = _HOST.search(passage["text"][_span(hit, passage)]) if passage else None
    return found[1].lower() if found else None


def _listing(policy: Policy, section: str, key: str, rule: str, value: str, title: str) -> Remedy:
    """Adds a value to one of the policy's lists."""
    is_host = key == "image_hosts"

    async def action(hit: Hit, passage: Passage | None) -> Action:
        own = _host(hit, passage) if is_host else hit.get("category")
        return Action(
            "allow" if (rule_name(hit["filter"], hit["rule"]), own) == (rule, value) else hit["action"]
        )

    values = list(dict.fromkeys([*(getattr(getattr(policy, section), key) or ()), value]))
    return Remedy(
        title, {section: {key: values}}, Search(rule=rule, words=value if is_host else None), action, is_host
    )


def _phrases(hits: list[Hit], passage: Passage) -> Iterator[list[str]]:
    """The longer a phrase, the less else it excuses. So first all that the hits cover, then less."""
    text = passage["text"]
    spans = [_span(hit, passage) for hit in hits if _passage_of(hit, [passage])]
    removed = [_span({"start": start, "end": end}, passage) for start, end, _ in passage.get("removed", ())]
    sentences = list(sentence_spans(text))
    shortest = min(spans, key=lambda span: span.stop - span.start)
    for wanted in (spans, removed, [shortest]):
        own = [(a, b) for a, b in sentences if any(span.start < b and a < span.stop for span in wanted)]
        if own and own[-1][1] - own[0][0] <= MAX_PHRASE:
            own = [(own[0][0], own[-1][1])]
        phrases = [" ".join(text[start:end].split()) for start, end in own]
        # What is masked is not what the user will write again.
        if 0 < len(phrases) <= MAX_PHRASES and all(
            len(own) <= MAX_PHRASE and "****" not in own for own in phrases
        ):
            yield phrases


def _rejudging(
    backend: Backend, policy: Policy, title: str, change: dict[str, Any], candidates: Search
) -> Remedy:
    """A change to `input` whose effect only the detectors can tell."""
    settings = {"input": change}
    variant, actions = _applied(policy, settings), dict[tuple[str, str], Action]()

    async def action(hit: Hit, passage: Passage | None) -> Action:
        if not (variant and passage and hit["stage"] == "input" and len(passage["text"]) <= MAX_JUDGED_CHARS):
            return Action(hit["action"])
        role = "tool" if hit.get("role", passage["role"]) in ("tool", "definition") else "user"
        if (key := (role, passage["text"])) not in actions:
            verdict = (await backend.engine.judge(variant, {"text": passage["text"], "role": role})).verdict
            actions[key] = next(
                (own.action for own in verdict.findings if own.stage == "input"), Action.ALLOW
            )
        return actions[key]

    return Remedy(title, settings, candidates, action, needs_text=True)


def _for_whole_rules(policy: Policy, hits: list[Hit]) -> Remedy:
    lowered = Action.ALLOW if hits[0]["action"] == "flag" else Action.FLAG
    rules = dict.fromkeys((hit["stage"], hit["filter"], hit["rule"]) for hit in hits)
    settings: dict[str, dict[str, Any]] = {}
    for stage, name, rule in rules:
        if stage != "session":
            settings.setdefault(stage, {"actions": {}})["actions"][f"{name}.{rule}"] = lowered.value
    if session := {rule for stage, _, rule in rules if stage == "session"}:
        settings["session"] = {"rules": _session_rules(policy, session, "flag" if lowered.rank else "off")}

    async def action(hit: Hit, _passage: Passage | None) -> Action:
        return lowered if (hit["stage"], hit["filter"], hit["rule"]) in rules else Action(hit["action"])

    names = [rule_name(name, rule) for _, name, rule in rules]
    title = f"{'Only flag' if lowered.rank else 'Turn off'} `{'`, `'.join(names)}`, on any text"
    return Remedy(title, settings, Search(rule=names[0]) if len(names) == 1 else Search(), action)


def _session_rules(policy: Policy, names: set[str], action: str) -> list[dict[str, Any]]:
    """The tenant's whole list, since a list replaces the one before it."""
    rules = []
    for rule in policy.session.rules:
        shipped = SHIPPED_RULES.get(rule.name, {})
        own = {
            key: value
            for key, value in rule.model_dump(exclude_unset=True).items()
            if shipped.get(key) != value
        }
        own |= {"action": action} if rule.name in names else {}
        rules += [own] if len(own) > 1 else []
    return rules
