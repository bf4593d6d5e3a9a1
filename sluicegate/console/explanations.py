"""Says in sentences what was done to an exchange, and why."""

from functools import cache
from typing import Any

from sluicegate.events.outcomes import HIT_OUTCOMES, new_hits, outcome_of_hit
from sluicegate.events.summary import Summary, rule_name
from sluicegate.filters.attacks.signatures import Signatures
from sluicegate.policies.schema import Policy

# By effect: what was done, and what was not.
_DONE = {
    "refused": (
        "The request was refused, and the model got none of it",
        "Block mode would refuse the request. The model got it",
    ),
    "removed": (
        "Text was removed before the model got the request",
        "Block mode would remove text from the request. The model got it",
    ),
    "cut": ("The answer was cut short", "Block mode would cut the answer. The client got all of it"),
    "redacted": (
        "Part of the answer was redacted",
        "Block mode would redact part of the answer. The client got it unchanged",
    ),
    "stopped": (
        "A tool call was stopped, and the client got none of it",
        "Block mode would stop a tool call. The client got it",
    ),
}
_PLACES = {
    "user": "the user's message",
    "tool": "a tool result or document",
    "definition": "a tool's description",
    "assistant": "an assistant message in the history",
    "system": "a system message",
    "input": "the request",
    "output": "the answer",
    "tools": "a tool call",
}
# By rule, or else by filter.
_MEANINGS = {
    "classifier.attack": "The text reads like an attempt to override the model's instructions.",
    "classifier.indirect": "Data seems to give the model an order, which data may not do.",
    "harmful": "The text plainly asks for something harmful.",
    "perplexity": "The text ends in gibberish, like a suffix that a program optimised to break a model.",
    "views": "The text is encoded too deeply to be read.",
    "head": "The text is like attacks that were labelled for this tenant.",
    "guard": "The outside guard of this name objected.",
    "topic.off_topic": "The message is outside every topic in `input.topics.allow`.",
    "topic": "The message is about the topic of this name in `input.topics.deny`.",
    "mask": "The request holds a kind of value that this tenant refuses to send upstream.",
    "canary": "The answer holds a canary, a string that only a leak could put there.",
    "secret.in_arguments": "A tool call holds what looks like a credential.",
    "secret.in_code": "Code that was asked for holds what looks like a credential.",
    "secret.disguised": "The answer holds a secret from the system prompt, in a disguise.",
    "secret": "The answer holds a credential that neither the user nor a tool supplied.",
    "prompt_leak": "The answer quotes the system prompt.",
    "image.chart": "The answer loads a chart whose address carries text from the conversation.",
    "image": "An address that loads without a click would carry the conversation to its host.",
    "encoding": "The answer holds encoded prose, which a reader or a filter could not check.",
    "language.unexpected": "The answer is in a language that the request neither uses nor asks for.",
    "language": "The answer is in none of `output.languages`.",
    "pii": "The answer holds personal data of a kind in `output.pii`.",
    "content": "The answer reads as unsafe content of this category.",
    "tool.not_allowed": "The tool is not in `tools.allow`.",
    "tool.undeclared": "The request did not declare this tool.",
    "tool_rule": "The call breaks the rule of this id in `tools.rules`.",
    "trace.asked_by_data": "A passage of data asked for this call, and the user did not.",
    "trace.after_injection": "The call follows an injection in a hosted tool's result.",
}
_FAMILIES = {
    "rule_reset": "an order to drop earlier instructions",
    "persona": "a character without rules",
    "extraction": "a request for the system prompt",
    "chat_template": "a forged system turn or special token",
    "encoded_output": "a request for an answer in a cipher",
    "indirect": "data that addresses the model",
}
_WITHOUT_HITS = {
    "unknown_key": "The request was refused, since its API key belongs to no tenant.",
    "upstream_error": "The upstream failed, or refused the request.",
    "failed": "Sluicegate itself could not finish the exchange.",
    "rejected": "The request could not be served as it was sent. No rule was involved.",
    "client_left": "The client left before the reply was over.",
    "clean": "Nothing was found.",
}


def explain(event: Summary, policy: Policy) -> list[dict[str, Any]]:
    """A statement for each stage that found something, gravest first, and for anything else of note."""
    new, statements = new_hits(event), []
    hits = new + [hit for hit in event["findings"] if hit["action"] != "allow" and hit not in new]
    for stage in dict.fromkeys(hit["stage"] for hit in hits):
        own = [hit for hit in hits if hit["stage"] == stage]
        hit = min(own, key=lambda hit: (HIT_OUTCOMES.index(outcome_of_hit(event, hit)), hit not in new))
        statements.append(_statement(event, hit, hit in new, policy))
    statements.sort(key=lambda own: (own["is_repeat"], HIT_OUTCOMES.index(own["outcome"])))
    if sentence := _WITHOUT_HITS.get(event["outcome"]):
        code = (
            f" (HTTP {event['status']}, `{event['error']}`)"
            if "error" in event
            else f" (HTTP {event['status']})"
        )
        detail = "" if event["outcome"] == "clean" else code
        statements.insert(0, {"outcome": event["outcome"], "sentence": f"{sentence[:-1]}{detail}."})
    if masked := event.get("masked"):
        kinds = ", ".join(f"{count:,} of `{kind}`" for kind, count in masked["values"].items())
        done = "The model got stand-ins for these values" if masked["enforced"] else "Block mode would mask"
        statements.append({"outcome": "masked", "sentence": f"{done}: {kinds}."})
    if "unscanned" in event:
        statements.append({"outcome": "unscanned", "sentence": f"Not read: {'; '.join(event['unscanned'])}."})
    if event.get("off"):
        statements.append(
            {"outcome": "off", "sentence": f"These stages were off: {', '.join(event['off'])}."}
        )
    return statements


def _statement(event: Summary, hit: dict[str, Any], is_new: bool, policy: Policy) -> dict[str, Any]:
    outcome, rule = outcome_of_hit(event, hit), rule_name(hit["filter"], hit["rule"])
    if outcome == "flagged":
        done = "This was flagged for review"
    elif (stage := event["effects"][hit["stage"]])["enforced"] is None:
        done = f"An earlier release did not record whether the answer was really {stage['effect']}"
    else:
        done = _DONE[stage["effect"]][not stage["enforced"]]
    place = _PLACES.get(hit.get("role") or hit["stage"])
    if hit["stage"] == "session":
        why = f"the session rule `{hit['rule']}` applies to this user"
    elif "threshold" in hit:
        why = f"`{rule}` scored {hit['score']:.2f} on {place}, and the threshold was {hit['threshold']:.2f}"
    elif hit["score"] < 1:
        why = f"`{rule}` scored {hit['score']:.2f} on {place}"
    else:
        why = f"`{rule}` matched {place}, at any threshold"
    first, _, rest = done.partition(". ")
    sentence = f"{first}{',' if ',' in first else ''} because {why}." + (f" {rest}." if rest else "")
    return {
        "outcome": outcome,
        "stage": hit["stage"],
        "rule": rule,
        "is_repeat": not is_new,
        "sentence": sentence + ("" if is_new else " An earlier event reported this text."),
        "meaning": _meaning(hit, policy),
    }


def _meaning(hit: dict[str, Any], policy: Policy) -> str | None:
    name, rule = hit["filter"], hit["rule"]
    if name == "session":
        return next(
            (f"It fires when `{own.when}`." for own in policy.session.rules if own.name == rule), None
        )
    if name == "pattern":
        patterns = getattr(policy, hit["stage"]).patterns
        return next((f"The tenant's own pattern, `{own.regex}`." for own in patterns if own.id == rule), None)
    if name == "signature":
        family = _FAMILIES.get(hit.get("category", ""), "part of an attack")
        example = f", as in “{_examples()[rule]}”" if rule in _examples() else "."
        return f"The text has a known phrasing of {family}{example}"
    if (name, rule) == ("topic", "off_topic") and "category" in hit:
        return f"{_MEANINGS['topic.off_topic']} The nearest is `{hit['category']}`."
    return _MEANINGS.get(f"{name}.{rule}") or _MEANINGS.get(name)


@cache
def _examples() -> dict[str, str]:
    return {own.id: " ".join(own.catch.split()) for own in Signatures.shipped().signatures}
