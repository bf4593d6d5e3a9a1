"""The watchers that read an answer for leaks."""

from collections.abc import Callable, Collection, Sequence
from functools import cache

from sluicegate.filters.base import AnswerContext, Field, Watcher
from sluicegate.filters.content import language_id
from sluicegate.filters.content.language import LanguageWatcher, allowed_languages
from sluicegate.filters.content.pattern import Patterns, PatternWatcher
from sluicegate.filters.leaks import encoding, image, rot13, secret
from sluicegate.filters.leaks.canary import CanaryWatcher, compiled_canaries
from sluicegate.filters.leaks.encoding import EncodingWatcher
from sluicegate.filters.leaks.hidden import HiddenText
from sluicegate.filters.leaks.image import ImageWatcher, checked_hosts
from sluicegate.filters.leaks.masking import mask
from sluicegate.filters.leaks.pii import PiiWatcher, compiled_personal_data
from sluicegate.filters.leaks.prompt_leak import PromptLeakWatcher, system_prompt
from sluicegate.filters.leaks.rot13 import Rot13Watcher
from sluicegate.filters.leaks.secret import (
    DisguisedSecretWatcher,
    Secrets,
    SecretWatcher,
    entrusted_credentials,
)
from sluicegate.text.matching import PatternSet

__all__ = ["OutputFilters", "mask"]

_SECRET, _IMAGE, _ENCODING, _ROT13 = range(4)


@cache
def _triggers() -> PatternSet:
    """For each of these watchers, what a text must hold for it to find anything."""
    return PatternSet(("|".join(secret.SHAPES.regexes), image.TRIGGER, encoding.TRIGGER, rot13.TRIGGER))


class OutputFilters:
    """One policy's output settings, compiled. Raises ValueError for a setting that cannot work.

    `rescan` scores decoded text for its content. `without` names the filters that are turned off.
    """

    def __init__(
        self,
        *,
        canaries: Sequence[str] = (),
        secret_prompt: bool = False,
        languages: Sequence[str] = (),
        pii: Sequence[str] = (),
        image_hosts: Sequence[str] = (),
        patterns: Sequence[tuple[str, str]] = (),
        rescan: Callable[[str], float],
        without: Collection[str] = (),
    ) -> None:
        self.canaries = tuple(canaries)
        self.secret_prompt = secret_prompt
        self.languages = allowed_languages(languages)
        personal_data = compiled_personal_data(frozenset(pii)) if pii else None
        self.personal_data = None if "pii" in without else personal_data
        self.image_hosts = checked_hosts(image_hosts)
        self.patterns = Patterns(patterns) if patterns and "pattern" not in without else None
        self.rescan = rescan
        if "language" not in without:
            language_id.model()
        self.without = frozenset(without)
        self.has_triggers = not self.without >= {"secret", "image", "encoding"}

    def prepare(self, context: AnswerContext) -> "PreparedFilters":
        """Does all the work that grows with the request. Any thread may call it."""
        return PreparedFilters(self, context)


class PreparedFilters:
    """The output filters of one request, shared by all the texts of its answer."""

    def __init__(self, filters: OutputFilters, context: AnswerContext) -> None:
        self._filters, self._context, without = filters, context, filters.without
        names = (*filters.canaries, context.planted_canary) if context.planted_canary else filters.canaries
        self._canaries = compiled_canaries(names) if names and "canary" not in without else None
        has_secrets = (context.system or context.secrets) and "secret" not in without
        self._entrusted = entrusted_credentials(context) if has_secrets else None
        is_guarded = context.system and "prompt_leak" not in without
        self._system_prompt = system_prompt(context.system) if is_guarded else None

    def watchers(self, field: Field, whole: str | None = None) -> list[Watcher]:
        """The most certain come first, since a cut is named after the first watcher that sees it.

        Given the whole text, the line starts at the first watcher that may find something in it.
        """
        filters, context, canaries = self._filters, self._context, self._canaries
        without, text, busy = filters.without, whole or "", whole is None
        fired = _triggers().matching(text) if text and filters.has_triggers else ()
        secrets = Secrets(context, field)
        watchers: list[Watcher] = []
        if canaries and (busy := busy or canaries.may_be_in(text)):
            watchers.append(CanaryWatcher(canaries))
        if "secret" not in without:
            if busy := busy or _SECRET in fired:
                watchers.append(SecretWatcher(secrets))
            if (entrusted := self._entrusted) and (busy := busy or entrusted.may_be_in(text)):
                watchers.append(DisguisedSecretWatcher(entrusted))
        if (patterns := filters.patterns) and (busy := busy or patterns.shapes.whole.occurs_in(text)):
            watchers.append(PatternWatcher(patterns))
        if (personal_data := filters.personal_data) and (busy := busy or personal_data.may_be_in(text)):
            watchers.append(PiiWatcher(personal_data))
        if "image" not in without and (busy := busy or _IMAGE in fired):
            watchers.append(ImageWatcher(context, filters.image_hosts, secrets.supplied))
        if "encoding" not in without and (busy or _ENCODING in fired or _ROT13 in fired):
            hidden = HiddenText(context, field, canaries, secrets, filters.rescan)
            if busy or _ENCODING in fired:
                watchers.append(EncodingWatcher(hidden))
            watchers.append(Rot13Watcher(hidden))
        if self._system_prompt:
            watchers.append(PromptLeakWatcher(context, self._system_prompt, filters.secret_prompt))
        # Models reason in a language of their own choosing, and tools take code.
        if field in (Field.CONTENT, Field.REFUSAL) and "language" not in without:
            watchers.append(LanguageWatcher(context, filters.languages))
        return watchers
