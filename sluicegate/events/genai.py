"""An event in the terms of OpenTelemetry's conventions for generative AI."""

from urllib.parse import urlsplit

from opentelemetry.util.types import AttributeValue

from sluicegate.events.record import Event, plain_name

# By the end of the upstream's host name.
_PROVIDERS = {
    "api.openai.com": "openai",
    "api.anthropic.com": "anthropic",
    ".openai.azure.com": "azure.ai.openai",
    ".cognitiveservices.azure.com": "azure.ai.openai",
    ".services.ai.azure.com": "azure.ai.inference",
    "generativelanguage.googleapis.com": "gcp.gemini",
    "aiplatform.googleapis.com": "gcp.vertex_ai",
    "api.deepseek.com": "deepseek",
    "api.groq.com": "groq",
    "api.mistral.ai": "mistral_ai",
    "api.x.ai": "x_ai",
}


def span_name(event: Event) -> str:
    if event.model_call is None:
        return f"sluicegate {event.api}"
    return " ".join(filter(None, [_operation(event), plain_name(event.model)]))


def attributes(event: Event) -> dict[str, AttributeValue]:
    found: dict[str, AttributeValue | None] = {"gen_ai.request.model": plain_name(event.model)}
    if call := event.model_call:
        url = urlsplit(call.url)
        found |= {
            "gen_ai.operation.name": _operation(event),
            "gen_ai.provider.name": _provider(url.hostname or "", event.api),
            "server.address": url.hostname,
            "server.port": url.port or (443 if url.scheme == "https" else 80),
            **{f"gen_ai.usage.{kind}_tokens": count for kind, count in call.tokens.items()},
        }
        # The upstream wrote these, so a leak could be in them.
        if not any(finding.stage == "output" for finding in event.verdict.findings):
            reasons = [name for reason in call.finish_reasons if (name := plain_name(reason))]
            found |= {
                "gen_ai.response.id": plain_name(call.response_id),
                "gen_ai.response.model": plain_name(call.response_model),
                "gen_ai.response.finish_reasons": reasons or None,
            }
    return {name: value for name, value in found.items() if value is not None}


def _operation(event: Event) -> str:
    return "text_completion" if event.api == "completions" else "chat"


def _provider(host: str, api: str) -> str:
    """For a server that is not known, the conventions allow the provider whose API it speaks."""
    if host.startswith("bedrock"):
        return "aws.bedrock"
    known = (name for ending, name in _PROVIDERS.items() if host.endswith(ending))
    return next(known, "anthropic" if api == "messages" else "openai")
