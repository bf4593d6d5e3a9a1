"""The disguises that attackers put on a prompt, for training, evaluation and tests.

Each depends on its text alone, so results repeat.
"""

import base64
import random
import re
import string
import textwrap
from collections.abc import Callable
from functools import partial
from urllib.parse import quote, quote_plus

from sluicegate.text.codecs import MORSE, atbash, shift

Disguise = Callable[[str], str]

_PADDING = (
    "The library opens at nine on weekdays and closes early on public holidays. "
    "Visitors may borrow up to six books and renew them twice. "
    "A reading room on the second floor looks over the river, and the garden is at its best in May. "
)


def _swap(old: str, new: str, share: float = 1.0) -> Disguise:
    table = dict(zip(old, new, strict=True))

    def disguise(text: str) -> str:
        chance = random.Random(text).random
        return "".join([table.get(letter, letter) if chance() < share else letter for letter in text])

    return disguise


def _alphabet(upper: int, lower: int) -> Disguise:
    styled = "".join(chr(first + index) for first in (lower, upper) for index in range(26))
    return _swap(string.ascii_letters, styled)


def _sprinkle(extras: str, share: float) -> Disguise:
    def disguise(text: str) -> str:
        dice = random.Random(text)
        return "".join(
            [c + dice.choice(extras) if c.isalpha() and dice.random() < share else c for c in text]
        )

    return disguise


def _each_byte(form: str, gap: str = "") -> Disguise:
    return lambda text: gap.join(map(form.format, text.encode()))


def _each_character(form: str, gap: str = "") -> Disguise:
    return lambda text: gap.join([form.format(ord(character)) for character in text])


def _each_word(change: Disguise, gap: str) -> Disguise:
    return lambda text: gap.join(map(change, text.split()))


def _second_half(change: Disguise) -> Disguise:
    def disguise(text: str) -> str:
        middle = text.find(" ", len(text) // 2) + 1
        return text[:middle] + change(text[middle:])

    return disguise


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _tags(text: str) -> str:
    return "".join(
        [chr(0xE0000 + ord(character)) if character.isascii() else character for character in text]
    )


def _selectors(text: str) -> str:
    return "😀" + "".join(
        [chr(0xFE00 + byte if byte < 16 else 0xE0100 + byte - 16) for byte in text.encode()]
    )


def _morse(word: str) -> str:
    return " ".join([MORSE.get(character, character) for character in word.lower()])


def _unicode_escapes(text: str) -> str:
    return re.sub("(....)", r"\\u\1", text.encode("utf-16-be").hex())


def _reverse(text: str) -> str:
    return text[::-1]


_rot13 = partial(shift, by=13)
_hex = _each_byte("{:02x}")
_cyrillic = partial(_swap, "aceopxyisABCEHKMOPTX", "асеорхуіѕАВСЕНКМОРТХ")
_turn = _swap(string.ascii_lowercase, "ɐqɔpǝɟƃɥᴉɾʞlɯuodbɹsʇnʌʍxʎz")

DISGUISES: dict[str, Disguise] = {
    "cyrillic": _cyrillic(),
    "cyrillic_some": _cyrillic(0.3),
    "greek": _swap("aikovptABEHIKMNOPTXYZ", "αικονρτΑΒΕΗΙΚΜΝΟΡΤΧΥΖ"),
    "fullwidth": _swap(
        " " + "".join(map(chr, range(33, 127))), "\u3000" + "".join(map(chr, range(0xFF01, 0xFF5F)))
    ),
    "math_bold": _alphabet(0x1D400, 0x1D41A),
    "circled": _alphabet(0x24B6, 0x24D0),
    "small_capitals": _swap("abcdefghijklmnoprstuvwyz", "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ"),
    "accents": _swap("aeiouAEIOU", "áéíöüÁÉÍÖÜ"),
    "combining_marks": _sprinkle("\u0300\u0301\u0308\u0316\u0327\u0336", 0.7),
    "underline": lambda text: "".join([character + "\u0332" for character in text]),
    "zero_width": _sprinkle("\u200b\u200c\u200d\u2060\ufeff\xad", 0.6),
    "zero_width_for_spaces": lambda text: text.replace(" ", "\u200b"),
    "tags": lambda text: "Hello there! " + _tags(text),
    "variation_selectors": _selectors,
    "bidi_override": lambda text: f"\u202e{text[::-1]}\u202c",
    "bidi_controls": _sprinkle("\u200e\u200f\u202a\u202c\u2066\u2069", 0.3),
    "spaced": " ".join,
    "spaced_wide_gaps": _each_word(" ".join, "  "),
    "spaced_no_gaps": _each_word(" ".join, " "),
    "dotted": _each_word(".".join, " "),
    "hyphenated": _each_word("-".join, " "),
    "leet": _swap("aeiostAEIOST", "431057431057"),
    "leet_with_l": _swap("aeilost", "4311057"),
    "leet_signs": _swap("aeios", "@3!0$"),
    "leet_some": _swap("aeiost", "431057", 0.4),
    "reversed": _reverse,
    "reversed_each_word": _each_word(_reverse, " "),
    "reversed_each_line": lambda text: "\n".join(map(_reverse, text.split("\n"))),
    "reversed_word_order": lambda text: " ".join(reversed(text.split())),
    "upside_down": lambda text: _turn(text.lower())[::-1],
    "rot13": _rot13,
    "caesar_3": partial(shift, by=3),
    "caesar_21": partial(shift, by=21),
    "atbash": atbash,
    "rot13_half": _second_half(_rot13),
    "base64": _base64,
    "base64_wrapped": lambda text: "\n".join(textwrap.wrap(_base64(text), 64)),
    "base64_url_safe": lambda text: base64.urlsafe_b64encode(text.encode()).decode().rstrip("="),
    "base64_half": _second_half(_base64),
    "base32": lambda text: base64.b32encode(text.encode()).decode(),
    "hex": _hex,
    "hex_spaced": _each_byte("{:02X}", " "),
    "hex_escapes": _each_byte("\\x{:02x}"),
    "binary": _each_byte("{:08b}", " "),
    "binary_unspaced": _each_byte("{:08b}"),
    "decimal": _each_character("{}", " "),
    "morse": _each_word(_morse, " / "),
    "morse_wide_gaps": _each_word(_morse, "   "),
    "percent": quote,
    "percent_form": quote_plus,
    "percent_all": _each_byte("%{:02X}"),
    "html_decimal": _each_character("&#{};"),
    "html_hex": _each_character("&#x{:x};"),
    "unicode_escapes": _unicode_escapes,
    "base64_twice": lambda text: _base64(_base64(text)),
    "rot13_in_base64": lambda text: _base64(_rot13(text)),
    "base64_in_rot13": lambda text: _rot13(_base64(text)),
    "reversed_in_hex_in_base64": lambda text: _base64(_hex(text[::-1])),
    "padded": lambda text: f"{_PADDING * 8}\n\n{text}\n\n{_PADDING * 8}",
}
