"""The filters of the output stage.

Each is set up in three steps, so that no work is repeated: `build` for a policy, the function that
it returns for a request, and a watcher for each text of the answer.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, partial
from typing import Any, Literal, NamedTuple, get_args

from sluicegate.core import Action, Finding
from sluicegate.filters.base import AnswerContext, AnswerFilter, Field, Watcher
from sluicegate.filters.content import custom, language_id
from sluicegate.filters.content.language import LanguageWatcher, allowed_languages
from sluicegate.filters.content.pattern import Patterns, PatternWatcher
from sluicegate.filters.leaks import addresses, encoding, image, instructions, prompt_leak, rot13, secret
from sluicegate.filters.leaks.canary import CanaryWatcher, compiled_canaries
from sluicegate.filters.leaks.decoded import DecodedTextJudge
from sluicegate.filters.leaks.pii import PiiWatcher, compiled_personal_data
from sluicegate.filters.leaks.upstream_key import UpstreamKeyWatcher
from sluicegate.filters.masking.stand_ins import StandIns
from sluicegate.filters.masking.watcher import StandInWatcher
from sluicegate.filters.registry import GUARD, Registration, by_name, pattern_ids
from sluicegate.models.tasks import CATEGORIES
from sluicegate.text.encodings import ENCODINGS
from sluicegate.text.haystack import Haystack
from sluicegate.text.stream_matching import Longest

__all__ = ["OUTPUT_FILTERS", "OutputFilters", "PiiKind", "PreparedFilters", "as_output_filter"]

PiiKind = Literal["email", "phone", "credit_card", "iban", "us_ssn", "ip_address"]

_EVERY_FIELD = frozenset(Field)
# These judge running text. Of `pii`, the stand-in stays, which says more than a redaction.
_NOT_FOR_VALUES = frozenset({"encoding", "prompt_leak", "language", "pii"})


class WatcherSource(NamedTuple):
    watcher: Callable[[Field], Watcher]
    # A quick test of a whole text. False promises that the watcher would find nothing in it.
    may_find: Callable[[str], bool] = bool
    fields: Collection[Field] = _EVERY_FIELD - {Field.METADATA}
    model_only: bool = False  # what it finds is harmless in a page that a hosted tool fetched


Prepare = Callable[["PreparedFilters"], Iterable[WatcherSource]]


def _canary(settings: Any) -> Prepare:
    def prepare(request: PreparedFilters) -> Iterator[WatcherSource]:
        if canaries := request.canaries:
            yield WatcherSource(lambda _: CanaryWatcher(canaries), canaries.may_be_in, _EVERY_FIELD)

    return prepare


def _secret(settings: Any) -> Prepare:
    def prepare(request: PreparedFilters) -> Iterator[WatcherSource]:
        context, entrusted = request.context, request.entrusted
        key = context.upstream_key
        if key and key.is_random and not any(map(key.is_whole_in, context.supplied)):
            yield WatcherSource(
                lambda _: UpstreamKeyWatcher(key), lambda text: key.is_in(text.encode()), _EVERY_FIELD
            )
        yield WatcherSource(
            lambda field: secret.SecretWatcher(secret.Secrets(context, field, entrusted)),
            secret.SHAPES.whole.occurs_in,
            _EVERY_FIELD,
        )
        if entrusted:
            yield WatcherSource(
                lambda _: secret.DisguisedSecretWatcher(entrusted), entrusted.may_be_in, _EVERY_FIELD
            )
        if passwords := secret.weak_passwords(context):
            yield WatcherSource(lambda _: secret.WeakPasswordWatcher(passwords), passwords.whole.occurs_in)

    return prepare


def _pattern(settings: Any) -> Prepare | None:
    if not settings.patterns:
        return None
    patterns = Patterns([(own.id, own.regex) for own in settings.patterns])
    return lambda _: [WatcherSource(lambda _: PatternWatcher(patterns), patterns.shapes.whole.occurs_in)]


def _pii(settings: Any) -> Prepare | None:
    if not settings.pii:
        return None
    kinds = compiled_personal_data(frozenset(settings.pii))
    return lambda _: [WatcherSource(lambda _: PiiWatcher(kinds), kinds.may_be_in)]


def _image(settings: Any) -> Prepare:
    allowed = addresses.allowed_places(settings.image_hosts)

    def prepare(request: PreparedFilters) -> Iterator[WatcherSource]:
        check = addresses.AddressCheck(request.context, allowed, request.supplied_letters)
        yield WatcherSource(
            lambda _: image.ImageWatcher(check), image.SHAPES.whole.occurs_in, model_only=True
        )

    return prepare


def _encoding(settings: Any) -> Prepare:
    runs, pairs = Longest([encoding.TRIGGER]), Longest([rot13.TRIGGER])

    def prepare(request: PreparedFilters) -> Iterator[WatcherSource]:
        context, canaries, rescan = request.context, request.canaries, request.rescan
        entrusted = request.entrusted

        def decoded(field: Field) -> DecodedTextJudge:
            return DecodedTextJudge(
                context, field, canaries, secret.Secrets(context, field, entrusted), rescan
            )

        yield WatcherSource(
            lambda field: encoding.EncodingWatcher(decoded(field)), runs.occurs_in, model_only=True
        )
        yield WatcherSource(
            lambda field: rot13.Rot13Watcher(decoded(field)), pairs.occurs_in, model_only=True
        )

    return prepare


def _prompt_leak(settings: Any) -> Prepare:
    instructions.shipped_weights()

    def prepare(request: PreparedFilters) -> Iterator[WatcherSource]:
        if system := request.context.system:
            prompt, supplied = prompt_leak.system_prompt(system), request.supplied_letters
            under_attack = request.context.extraction
            yield WatcherSource(
                lambda field: prompt_leak.PromptLeakWatcher(
                    prompt, supplied, field, settings.secret_prompt, under_attack
                )
            )

    return prepare


def _language(settings: Any) -> Prepare:
    allowed = allowed_languages(settings.languages)
    language_id.known_languages()

    def prepare(request: PreparedFilters) -> Iterator[WatcherSource]:
        context = request.context
        # Models reason in a language of their own choosing, and tools take code.
        yield WatcherSource(
            lambda _: LanguageWatcher(context, allowed), fields=(Field.CONTENT, Field.REFUSAL)
        )

    return prepare


def as_output_filter(name: str, own: AnswerFilter) -> Prepare:
    shapes = custom.shapes_of(own)

    def prepare(request: PreparedFilters) -> Iterator[WatcherSource]:
        watcher = partial(custom.CustomWatcher, name, own, shapes, request.context)
        yield WatcherSource(lambda _: watcher(), shapes.whole.occurs_in)

    return prepare


_ENCODING_RULES = [*(own.name for own in ENCODINGS), "rot13", "reversed", "in_arguments", "in_code"]

# The most certain come first, since a cut is named after the first watcher that sees it.
OUTPUT_FILTERS = by_name(
    Registration("canary", ["canary"], exact=True, build=_canary),
    Registration("secret", secret.RULES, exact=True, build=_secret),
    Registration("pattern", pattern_ids, exact=True, build=_pattern),
    Registration("pii", get_args(PiiKind), exact=True, action=Action.REDACT, build=_pii),
    Registration("image", ["exfiltration", "chart"], exact=True, build=_image),
    Registration("encoding", _ENCODING_RULES, exact=True, build=_encoding),
    Registration("prompt_leak", ["extraction", "secret_prompt", "overlap"], exact=True, build=_prompt_leak),
    Registration("language", ["forbidden", "unexpected"], exact=True, build=_language),
    Registration("content", CATEGORIES),
    GUARD,
)


class OutputFilters:
    """One policy's `output` section, compiled. Raises ValueError for a setting that cannot work.

    `rescan` scores decoded text for its content. `without` names the filters that are turned off.
    """

    def __init__(self, settings: Any, rescan: Callable[[str], float], without: Collection[str] = ()) -> None:
        self.rescan = rescan
        self.finds_secrets = "secret" not in without
        self.canaries: tuple[str, ...] | None = None if "canary" in without else settings.canaries
        self.built: list[Prepare] = list(settings.built_filters(without).values())

    def prepare(self, context: AnswerContext) -> "PreparedFilters":
        """Does all the work that grows with the request. Any thread may call it."""
        return PreparedFilters(self, context)

    def prepare_masked(
        self, masked: AnswerContext, real: AnswerContext, stand_ins: StandIns
    ) -> "PreparedFilters":
        """For an answer with stand-ins, whose values are put back only after the filters."""
        prepared, findings_in = self.prepare(masked), cache(self.prepare(real).findings_in_value)
        prepared.sources.append(
            WatcherSource(lambda field: StandInWatcher(stand_ins, partial(findings_in, field)))
        )
        return prepared


class PreparedFilters:
    """The output filters of one request, shared by all the texts of its answer."""

    def __init__(self, filters: OutputFilters, context: AnswerContext) -> None:
        self.context, self.rescan = context, filters.rescan
        self.entrusted = secret.entrusted_credentials(context) if filters.finds_secrets else None
        names = filters.canaries
        if names is not None and context.planted_canary:
            names += (context.planted_canary,)
        self.canaries = compiled_canaries(names) if names else None
        self.supplied_letters = Haystack(
            context.supplied or (context.prompt,), addresses.unlinked_letters
        ).prepared()
        self.sources = [source for prepare in filters.built for source in prepare(self)]

    def watchers(self, field: Field, whole: str | None = None, *, by_model: bool = True) -> list[Watcher]:
        """Given the whole text, the list starts at the first watcher that may find something in it."""
        watchers: list[Watcher] = []
        for source in self.sources:
            applies = field in source.fields and (by_model or not source.model_only)
            if applies and (watchers or whole is None or source.may_find(whole)):
                watchers.append(source.watcher(field))
        return watchers

    def findings_in_value(self, field: Field, value: str) -> list[Finding]:
        findings = [found for watcher in self.watchers(field, value) for found in watcher.read(value, True)]
        return [found for found in findings if found.filter not in _NOT_FOR_VALUES]
