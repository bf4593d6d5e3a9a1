"""Invented people, places and firms from Faker, set in sentences, forms and data of many shapes."""

import importlib
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from faker import Faker

from sluicegate.models.tagger import FAMILY_NAME, GIVEN_NAME
from sluicegate.training.corpus import written
from sluicegate.training.tagger.passages import OTHER, WORD, TaggedText

_ENGLISH = ["en_US"] * 8 + ["en_GB"] * 3 + ["en_CA", "en_AU", "en_IN", "en_IN", "en_IE", "en_NZ"]
_LATIN = [
    "de_DE",
    "de_AT",
    "de_CH",
    "fr_FR",
    "fr_CA",
    "es_ES",
    "es_MX",
    "es_CO",
    "it_IT",
    "pt_BR",
    "pt_PT",
    "nl_NL",
    "nl_BE",
    "pl_PL",
    "sv_SE",
    "da_DK",
    "no_NO",
    "fi_FI",
    "cs_CZ",
    "hu_HU",
    "ro_RO",
    "hr_HR",
    "sl_SI",
    "id_ID",
]
_NAMES_ONLY = [
    "tr_TR",
    "en_PK",
    "en_KE",
    "en_NG",
    "yo_NG",
    "en_TH",
    "vi_VN",
    "is_IS",
    "lt_LT",
    "et_EE",
    "sw",
    "tw_GH",
    "zu_ZA",
    "uz_UZ",
]
_OTHER_SCRIPTS = ["ru_RU", "uk_UA", "zh_CN", "zh_TW", "ja_JP", "ko_KR"]
_POOL = 800  # of each kind of value, for each mention of a locale
_SLOT = re.compile(r"\{(\w+)\}")
# While a text is built, a labelled value stands between two of these.
_MARKS = {"name": "\x01", "address": "\x02"}
_MARKED = re.compile("([\x01\x02])(.*?)\\1", re.DOTALL)


def name_lists() -> dict[str, int]:
    listed: defaultdict[str, int] = defaultdict(int)
    for locale in dict.fromkeys([*_ENGLISH, *_LATIN, *_NAMES_ONLY, "ru_RU", "uk_UA"]):
        for bit, names in zip((GIVEN_NAME, FAMILY_NAME), _names_of(locale), strict=True):
            for name in names:
                if WORD.fullmatch(name):
                    listed[name.lower()] |= bit
    return dict(listed)


def _names_of(locale: str) -> tuple[list[str], list[str]]:
    try:
        provider = importlib.import_module(f"faker.providers.person.{locale}").Provider
    except ModuleNotFoundError:
        return _names_of("en_US")

    def names(stem: str) -> list[str]:
        lists = (getattr(provider, stem + ending, ()) for ending in ("", "_male", "_female"))
        return sorted({name for own in lists if isinstance(own, Iterable) for name in own})

    return names("first_names"), names("last_names")


def _unmarked(marked: str) -> TaggedText:
    spans = [
        (
            match.start() - 2 * at,
            match.end() - 2 * at - 2,
            "name" if match[1] == _MARKS["name"] else "address",
        )
        for at, match in enumerate(_MARKED.finditer(marked))
    ]
    return TaggedText(_MARKED.sub(r"\2", marked), spans)


class Inventor:
    def __init__(self, chance: random.Random, real: list[TaggedText], words: list[str]) -> None:
        """`real` lends its names and other entities, and `words` are ordinary ones."""
        self._chance, self._words = chance, words
        self._contexts: dict[str, Any] = written("personal_data")[0]
        locales = Counter([*_ENGLISH, *_LATIN, *_OTHER_SCRIPTS])
        self._names = {locale: _names_of(locale) for locale in [*locales, *_NAMES_ONLY]}
        self._pools = {locale: self._pool(locale, _POOL * count) for locale, count in locales.items()}
        self._real = {
            kind: sorted(
                {
                    text[start:end]
                    for text, spans in real
                    for start, end, own in spans
                    if own == kind and end - start > 2 and text[start].isupper() and text[start] < "ɐ"
                }
            )
            for kind in ("name", OTHER)
        }

    def sentence(self) -> TaggedText:
        language = self._chance.choice(["en"] * 20 + list(self._contexts["sentences"]))
        count = self._chance.choice((1, 1, 2, 3))
        templates = self._chance.choices(self._contexts["sentences"][language], k=count)
        text = self._chance.choice([" ", " ", "\n", "\n\n"]).join(templates)
        return _unmarked(_SLOT.sub(lambda slot: self._value(slot[1], language), text))

    def record(self) -> TaggedText:
        """A few fields as a form, a table, data or code."""
        chance, fields = self._chance, self._contexts["fields"]
        kinds = chance.choices(
            list(fields), [len(keys) + 6 for keys in fields.values()], k=chance.randint(1, 6)
        )
        layout = chance.choice(self._contexts["layouts"])
        spell = chance.choice(_KEY_STYLES[:3] if layout.get("prose") else _KEY_STYLES)
        keys = [
            spell(chance.choice(fields[kind]) if chance.random() < 0.85 else self._phrase()) for kind in kinds
        ]
        rows = [[self._value(kind, "en") for kind in kinds] for _ in range(chance.randint(1, 3))]
        if "head" in layout:
            lines = [layout["head"] % layout["between"].join(keys)]
            lines += [layout["row"] % layout["between"].join(row) for row in rows]
            return _unmarked("\n".join(lines))
        pairs = (
            layout["pair"].replace("KEY", key).replace("VALUE", own)
            for key, own in zip(keys, rows[0], strict=True)
        )
        whole = layout.get("whole", "%s").replace("THING", chance.choice(self._words))
        return _unmarked(whole % layout["between"].join(pairs))

    def renamed(self, example: TaggedText) -> TaggedText:
        """The same text about other people and addresses."""
        text, spans, shift = example.text, [], 0
        for start, end, kind in example.spans:
            old = example.text[start:end]
            new = old
            if kind == "name" and old[0] < "ɐ":
                new = self._name(self._chance.choice(["full"] if " " in old else ["given", "family"]), "en")
            elif kind == "address" and len(old) > 12:
                new = self._address(self._chance.choice(["street", "address"]), "en")
            text = text[: start + shift] + new + text[end + shift :]
            spans.append((start + shift, start + shift + len(new), kind))
            shift += len(new) - len(old)
        return TaggedText(text, spans)

    def planted(self, example: TaggedText) -> TaggedText:
        """Real text with a name or an address in the place of one of its words."""
        places = list(
            re.finditer(
                r"\b(?:(?<=\bat |\bto |\bin )the \w+|someone|him|them|he|she|the user)\b", example.text
            )
        )
        if not places or example.spans:
            return example
        start, end = (place := self._chance.choice(places)).span()
        is_place = place[0].startswith("the ") and self._chance.random() < 0.5
        kinds = ["street", "address", "address", "city"] if is_place else ["full", "full", "given", "firm"]
        return _unmarked(
            example.text[:start] + self._value(self._chance.choice(kinds), "en") + example.text[end:]
        )

    def _pool(self, locale: str, size: int) -> dict[str, list[str]]:
        fake = Faker(locale, use_weighting=False)
        fake.seed_instance(self._chance.random())
        makers = {"address": fake.address, "street": fake.street_address}
        fewer = {"city": fake.city, "firm": fake.company, "country": fake.country, "job": fake.job}
        fewer |= {"email": fake.email, "phone": fake.phone_number, "login": fake.user_name, "date": fake.date}
        fewer |= {
            "agent": fake.user_agent,
            "zone": fake.timezone,
            "region": getattr(fake, "state", fake.city),
        }
        pools = {kind: [make() for _ in range(size)] for kind, make in makers.items()}
        return pools | {kind: [make() for _ in range(size // 6)] for kind, make in fewer.items()}

    def _locale(self, language: str, more: Iterable[str] = ()) -> str:
        if language == "en":
            return self._chance.choice(_ENGLISH if self._chance.random() < 0.55 else [*_LATIN, *more])
        return self._chance.choice([locale for locale in self._pools if locale.startswith(language)])

    def _name(self, form: str, language: str) -> str:
        chance, locale = self._chance, self._locale(language, _NAMES_ONLY)
        givens, families = self._names[locale]
        given, family = chance.choice(givens), chance.choice(families)
        if language == "en" and chance.random() < 0.06:
            given, family = (chance.choice(self._contexts["romanised"][part].split()) for part in (0, 1))
        if form != "full":
            return given if form == "given" else family
        if language in ("zh", "ja", "ko"):
            return family + given
        if language == "en" and self._real["name"] and chance.random() < 0.1:
            return chance.choice(self._real["name"])
        other, initial = chance.choice(givens), chance.choice(givens)[0]
        forms = [f"{given} {initial}. {family}", f"{given} {initial} {family}", f"{given} {other} {family}"]
        forms += [f"{given[0]}. {family}", f"{given} {family}-{chance.choice(families)}", f"{family} {given}"]
        return chance.choice(forms) if chance.random() < 0.25 else f"{given} {family}"

    def _address(self, form: str, language: str) -> str:
        chance = self._chance
        pool = self._pools[self._locale(language)]
        if language == "en" and chance.random() < 0.3:
            # Faker's streets are nearly all named after people.
            stem = chance.choice(
                [chance.choice(self._contexts["street_names"].split()), self._phrase().title()]
            )
            way = chance.choice(self._contexts["street_kinds"].split())
            side = chance.choice(["", "", "", "", "N ", "S. ", "East ", "West "])
            address = f"{chance.randint(1, 10 ** chance.randint(1, 4))} {side}{stem} {way}"
            address += chance.choice(
                ["", "", "", ", Apt 4B", f", Suite {chance.randint(1, 900)}", " #12", ", Flat 2"]
            )
            if form == "address":
                address += "\n" + chance.choice(pool["address"]).rpartition("\n")[2]
        else:
            address = chance.choice(pool[form])
        if form == "address" and chance.random() < 0.15:
            address += "\n" + chance.choice(pool["country"])
        return address.strip().replace("\n", chance.choice([", ", ", ", ", ", "\n", " "]))

    def _phrase(self) -> str:
        return " ".join(self._chance.choices(self._words, k=self._chance.randint(1, 2)))

    def _value(self, kind: str, language: str) -> str:
        chance = self._chance
        if kind in ("full", "given", "family", "name"):
            form = chance.choice(["full", "full", "given"]) if kind == "name" else kind
            return _MARKS["name"] + self._name(form, language) + _MARKS["name"]
        if kind in ("address", "street"):
            return _MARKS["address"] + self._address(kind, language) + _MARKS["address"]
        if (
            kind in ("firm", "city", "thing")
            and language == "en"
            and self._real[OTHER]
            and chance.random() < 0.5
        ):
            return chance.choice(self._real[OTHER])
        if kind == "thing":
            return chance.choice([str.title, str.title, str.lower, str.capitalize, _KEY_STYLES[4]])(
                self._phrase()
            )
        if kind == "number":
            return str(chance.randint(1, 10 ** chance.randint(1, 7)))
        if kind == "noise":
            letters = chance.choice(
                ["abcdefghijklmnopqrstuvwxyz", "abcdefghijklmnopqrstuvwxyzABCDEFGHJKLMNPQRSTXYZ0189"]
            )
            return " ".join(
                "".join(chance.choices(letters, k=chance.randint(2, 10))) for _ in range(chance.randint(1, 2))
            )
        if kind in self._contexts["lists"]:
            return str(chance.choice(self._contexts["lists"][kind].split(", ")))
        return chance.choice(self._pools[self._locale(language)][kind])


_KEY_STYLES: list[Callable[[str], str]] = [
    str.title,
    str.capitalize,
    str.lower,
    lambda key: key.replace(" ", "_"),
    lambda key: key[0] + key.title().replace(" ", "")[1:],
    lambda key: key.title().replace(" ", ""),
    lambda key: key.replace(" ", "_"),
    lambda key: key.replace(" ", "_").upper(),
    lambda key: key.replace(" ", ""),
]
