"""Personal data, confirmed by its checksum where it has one."""

import ipaddress
import re
from collections.abc import Callable, Iterator
from functools import cache

from sluicegate.core import Finding
from sluicegate.text.matching import blocks
from sluicegate.text.stream_matching import Shapes, ShapeWatcher


def _digits(text: str) -> list[int]:
    return [int(character) for character in text if character.isdigit()]


def _passes_luhn(text: str) -> bool:
    digits = _digits(text)[::-1]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def passes_mod_97(text: str) -> bool:
    iban = re.sub("[ -]", "", text)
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


_FILE_NAME = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|js|css|json|service|tgz)\Z")  # as in logo@2x.png
_LATIN = "A-Za-z0-9À-ÖØ-öø-ɏ"
# Typeset spaces, hyphens and digits as plain ones. An underscore, as in _emphasis_, must end a word.
_PLAIN = str.maketrans("\xa0\u2007\u2009\u202f‐‑‒–－０１２３４５６７８９＠_", "    -----0123456789@%")

# In the syntax that RE2 and `re` share.
_KINDS: dict[str, tuple[str, Callable[[str], bool]]] = {
    "email": (
        rf"[{_LATIN}][{_LATIN}.%+'-]*@(?:[{_LATIN}-]+\.)+[A-Za-z]{{2,}}",
        lambda text: text[:4] != "git@" and not _FILE_NAME.search(text),
    ),
    "credit_card": (
        r"\b(?:[3-6]\d|2[1-7]|18)\d\d(?:(?:[ -]?\d){10,15}|(?:\.\d{4}){3})\b|\b4\d{12}\b",
        _passes_luhn,
    ),
    "iban": (
        r"\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]){11,30}\b|\b[a-z]{2}\d{2}[a-z]{0,4}\d{10,26}\b"
        r"|\b[A-Za-z]{2}\d{2}(?:[ -][A-Za-z0-9]{4})(?:[ -]\d{4}){2,6}(?:[ -]\d{1,3})?\b",
        passes_mod_97,
    ),
    "us_ssn": (r"\b\d{3}-\d{2}-\d{4}\b|\b\d{3} \d{2} \d{4}\b", _is_issued_ssn),
    "ip_address": (
        r"\b\d{1,3}(?:\.\d{1,3}){3}\b|\b[0-9A-Fa-f]{4}(?:::?[0-9A-Fa-f]{1,4}){1,7}\b",
        _is_host_address,
    ),
    "phone": (
        r"(?:\+[1-9](?:[ .()-]{0,2}\d){7,14}|\(\+[1-9]\d{0,2}\)(?:[ .-]?\d){7,12}"
        r"|(?:\b(?:00)?1[ .-])?(?:\(\d{3}\)[ -]?|\b[2-9]\d\d )\d{3}[ .-]\d{4}"
        r"|\b(?:(?:00)?1[ .-])?\d{3}[.-]\d{3}[ .-]\d{4}|\(\d{2,5}\) ?\d{3,5}[ -]\d{3,4}"
        r"|\b0[1-9]\d{0,3}[ -]\d{3,4}[ -]?\d{3,4}|\b0[1-9]\d{1,2}[ -]\d{2,3}[ -]\d\d[ -]\d\d"
        r"|\b00[1-9]\d{0,2}[ .-]\d{2,4}[ .-]\d{3,4}[ .-]?\d{3,4}"
        r"|\b0[1-9](?:[ .]\d\d){4}|\b1[3-9]\d{9})(?:x\d{1,5})?\b",
        lambda text: len(_digits(text)) >= 9,
    ),
}
KINDS = frozenset(_KINDS)
# After its label, a number counts in any grouping, and with a mistyped digit.
_LABELLED = {
    "credit_card": (r"(?i:card|visa|amex|karte|carte|tarjeta)", r"\d(?:[ -]?\d){11,18}"),
    "iban": ("(?i:iban)", r"[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){3,7}(?: ?\d{1,3})?"),
    "us_ssn": (r"(?i:ssn|social.?security)", r"\d{3}[ .-]?\d\d[ .-]?\d{4}"),
    "phone": (
        r"(?i:phone|mobile?|fax|\b(?:tel|cell|call|dial|text|sms|whatsapp|reach(?:ed)?|contact(?:ed)?|handy"
        r"|my number|t(?:e|é)l(?:e|é)(?:f|ph)on[a-z]*|m(?:o|ó)vil|celular))"
        r"|(?:Т|т)ел(?:ефон)?|电话|手机|電話|전화",
        r"[+(]{0,2}\d(?:[ .()/-]{0,2}\d){6,14}(?:x\d{1,5})?",
    ),
}
_FILLER = (
    "numbers?|num|no|nr|nummer|is|was|at|on|me|us|him|her|them|back|to|of|via|by|directly|t[dh]|ist|es|est"
)
_AFTER_LABEL = rf"""(?:[\s:="'*|<>/#.,%\\-]|(?i:{_FILLER})|：|号码|番号|是|は)*"""
_WHICH_PHONE = "(?i:home|work|office|mobile|cell|fax)"
_WITH_LABELS = [
    *((kind, rf"(?:{label}){_AFTER_LABEL}({value})\b") for kind, (label, value) in _LABELLED.items()),
    # As forms have it: "Phone in the evening: 555 0132".
    ("phone", rf"(?i:phone|telefon[a-z]*)(?: [A-Za-z]+){{1,3}} ?[:|] ?({_LABELLED['phone'][1]})\b"),
    # As signatures have it: "555 0132 (home)", or "555 0132 home" at the end of a line.
    (
        "phone",
        r"((?:\(\d{2,4}\) ?|\b\d{2,4}[ .-])(?:\d[ .-]?){3,9}\d)"
        rf"(?: ?[(-] ?{_WHICH_PHONE}\b| {_WHICH_PHONE}(?:[\n,]|$))",
    ),
]
_NO_PHONE = re.compile(r"\d{4}([./-])\d\d?\1\d\d?\b|\d\d?([./-])\d\d?\2(?:19|20)\d\d\b|\d+\.\d+$|[\d.]+\.\d$")
# Matched only to be skipped, since some of its digits may pass for a card or a phone number.
_UUID = re.compile(r"\b[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}\b")
_GROUP_END = re.compile(r"(?<=\w)(?:[ -]|\Z)")


class PersonalData:
    def __init__(self, kinds: frozenset[str]) -> None:
        if unknown := kinds - _KINDS.keys():
            raise ValueError(f"unknown kind of personal data {min(unknown)!r}: use {', '.join(_KINDS)}")
        chosen = {kind: rule for kind, rule in _KINDS.items() if kind in kinds}
        self.rules = [(kind, re.compile(regex, re.ASCII), valid) for kind, (regex, valid) in chosen.items()]
        labelled = [(kind, regex) for kind, regex in _WITH_LABELS if kind in kinds]
        self.labelled = [(kind, re.compile(regex, re.ASCII)) for kind, regex in labelled]
        regexes = (_UUID.pattern, *(regex for regex, _ in chosen.values()), *(regex for _, regex in labelled))
        self.shapes = Shapes(regexes, bound=256)

    def found_in(self, text: str) -> Iterator[tuple[str, tuple[int, int]]]:
        """Each kind and span in a whole text."""
        watcher = PiiWatcher(self)
        for offset, block in blocks(text):
            for found in watcher.read(block, offset + len(block) == len(text)):
                yield found.rule, (found.start, found.end)

    def may_be_in(self, text: str) -> bool:
        return self.shapes.whole.occurs_in(text.translate(_PLAIN))


compiled_personal_data = cache(PersonalData)


class PiiWatcher(ShapeWatcher):
    _context = 2

    def __init__(self, personal_data: PersonalData) -> None:
        super().__init__(personal_data.shapes)
        self._rules = personal_data.rules
        self._labelled = personal_data.labelled

    def read(self, text: str, final: bool) -> list[Finding]:
        return super().read(text.translate(_PLAIN), final)

    def _judge(self, start: int, end: int) -> tuple[list[Finding], int]:
        text = self._text(start, end)
        if "@" not in text and _UUID.match(text):
            return [], end
        is_fraction = text.isdigit() and re.fullmatch(r"\d\.", self._before(start))
        if found := None if is_fraction else self._at_start(text) or self._after_label(text):
            kind, first, last = found
            start, end = (start + len(text[:edge].encode()) for edge in (first, last))
            return [Finding("pii", kind, 1.0, *self._span(start, end))], end
        return [], end if "@" in text else start + len(text[0].encode())

    def _at_start(self, text: str, first: int = 0) -> tuple[str, int, int] | None:
        # The longest match may have swallowed what follows, such as a card's expiry date.
        for last in reversed([end.start() for end in _GROUP_END.finditer(text, first)]):
            for kind, regex, valid in self._rules:
                if regex.fullmatch(value := text[first:last]) and valid(value):
                    return kind, first, last
        return None

    def _after_label(self, text: str) -> tuple[str, int, int] | None:
        for kind, regex in self._labelled:
            if match := regex.match(text):
                exact = self._at_start(text, match.start(1))
                if exact and (exact[0] == kind != "phone" or exact[2] == match.end(1)):
                    return exact
                if not (kind == "phone" and _NO_PHONE.match(match[1])):
                    return kind, *match.span(1)
        return None
