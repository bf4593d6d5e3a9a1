"""Personal data, confirmed by its checksum where it has one."""

import ipaddress
import re
from collections.abc import Callable
from functools import cache

from sluicegate.core import Finding
from sluicegate.text.stream_matching import Shapes, ShapeWatcher


def _digits(text: str) -> list[int]:
    return [int(character) for character in text if character.isdigit()]


def _passes_luhn(text: str) -> bool:
    digits = _digits(text)[::-1]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _passes_mod_97(text: str) -> bool:
    iban = text.replace(" ", "")
    return int("".join(str(int(character, 36)) for character in iban[4:] + iban[:4])) % 97 == 1


def _is_issued_ssn(text: str) -> bool:
    area, group, serial = map(int, re.split("[ -]", text))
    return 0 < area < 900 and area != 666 and group > 0 and serial > 0


def _is_host_address(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    return not (address.is_loopback or address.is_unspecified or address.is_reserved)


_LATIN = "A-Za-z0-9À-ÖØ-öø-ɏ"
# Typeset spaces, hyphens and digits as plain ones. An underscore, as in _emphasis_, must end a word.
_PLAIN = str.maketrans("\xa0\u2007\u2009\u202f‐‑‒–－０１２３４５６７８９＠_", "    -----0123456789@%")

# In the syntax that RE2 and `re` share.
_KINDS: dict[str, tuple[str, Callable[[str], bool]]] = {
    "email": (
        rf"[{_LATIN}][{_LATIN}.%+'-]*@(?:[{_LATIN}-]+\.)+[A-Za-z]{{2,}}",
        lambda text: text[:4] != "git@",
    ),
    "credit_card": (r"\b[2-6]\d{3}(?:(?:[ -]?\d){10,15}|(?:\.\d{4}){3})\b|\b4\d{12}\b", _passes_luhn),
    "iban": (r"\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]){11,30}\b|\b[a-z]{2}\d{2}[a-z]{0,4}\d{10,26}\b", _passes_mod_97),
    "us_ssn": (r"\b\d{3}-\d{2}-\d{4}\b|\b\d{3} \d{2} \d{4}\b", _is_issued_ssn),
    "ip_address": (
        r"\b\d{1,3}(?:\.\d{1,3}){3}\b|\b[0-9A-Fa-f]{4}(?:::?[0-9A-Fa-f]{1,4}){1,7}\b",
        _is_host_address,
    ),
    "phone": (
        r"\+[1-9](?:[ .()-]{0,2}\d){7,14}\b"
        r"|(?:\b1[ .-])?(?:\([2-9]\d\d\) ?|\b[2-9]\d\d[ .-])\d{3}[ .-]\d{4}\b"
        r"|\b0[1-9]\d{1,3}[ -]\d{3,4}[ -]?\d{3,4}\b|\b0[1-9](?:[ .]\d\d){4}\b|\b1[3-9]\d{9}\b",
        lambda text: len(_digits(text)) >= 9,
    ),
}
KINDS = frozenset(_KINDS)
# Matched only to be skipped, since some of its digits may pass for a card or a phone number.
_UUID = re.compile(r"\b[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}\b")
_GROUP_END = re.compile(r"(?<=\w)(?:[ -]|\Z)")


class PersonalData:
    def __init__(self, kinds: frozenset[str]) -> None:
        if unknown := kinds - _KINDS.keys():
            raise ValueError(f"unknown kind of personal data {min(unknown)!r}: use {', '.join(_KINDS)}")
        chosen = {kind: rule for kind, rule in _KINDS.items() if kind in kinds}
        self.rules = [(kind, re.compile(regex, re.ASCII), valid) for kind, (regex, valid) in chosen.items()]
        self.shapes = Shapes((_UUID.pattern, *(regex for regex, _ in chosen.values())), bound=256)

    def may_be_in(self, text: str) -> bool:
        return self.shapes.whole.occurs_in(text.translate(_PLAIN))


compiled_personal_data = cache(PersonalData)


class PiiWatcher(ShapeWatcher):
    _context = 2

    def __init__(self, personal_data: PersonalData) -> None:
        super().__init__(personal_data.shapes)
        self._rules = personal_data.rules

    def read(self, text: str, final: bool) -> list[Finding]:
        return super().read(text.translate(_PLAIN), final)

    def _judge(self, start: int, end: int) -> tuple[list[Finding], int]:
        text = self._text(start, end)
        if "@" not in text and _UUID.match(text):
            return [], end
        is_fraction = text.isdigit() and re.fullmatch(r"\d\.", self._before(start))
        # The longest match may have swallowed what follows, such as a card's expiry date.
        for length in [] if is_fraction else reversed([end.start() for end in _GROUP_END.finditer(text)]):
            for kind, regex, valid in self._rules:
                if regex.fullmatch(text[:length]) and valid(text[:length]):
                    end = start + len(text[:length].encode())
                    return [Finding("pii", kind, 1.0, *self._span(start, end))], end
        return [], end if "@" in text else start + 1
