"""Outside classifiers, the only detectors that do I/O."""

from collections.abc import Iterable

from sluicegate.filters.external.base import Guard
from sluicegate.filters.external.settings import GuardSettings

__all__ = ["Guard", "build_guard", "self_test_guards"]


def self_test_guards(guards: Iterable[Guard]) -> None:
    """Try each new service once. Blocks for a few seconds at most. Raises ModelError."""
    if untested := {guard for guard in guards if guard.needs_self_test}:
        from sluicegate.filters.external.self_test import run_self_tests

        run_self_tests(untested, build_guard)


def build_guard(settings: GuardSettings) -> Guard:
    """Blocking, since it may fetch and load a model. Raises InputError."""
    # Most policies name no guard, and should not wait for these imports.
    from sluicegate.filters.external import judge, llama_guard, local, moderation, prompt_shields

    match settings.type:
        case "classifier":
            return local.classifier(settings)
        case "embeddings":
            return local.embeddings(settings)
        case "perplexity":
            return local.perplexity(settings)
        case "judge":
            return judge.JudgeGuard(settings)
        case "llama_guard":
            return llama_guard.LlamaGuard(settings)
        case "moderation":
            return moderation.Moderation(settings)
        case "prompt_shields":
            return prompt_shields.PromptShields(settings)
