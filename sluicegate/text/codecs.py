"""Pure decoding functions. `encodings.py` says where each is applied.

None of them raises. Each skips what is not in its alphabet and drops an unfinished last unit, so the
beginning of a run decodes to the beginning of its text.
"""

import binascii
import re
import string
import unicodedata
from functools import cache
from urllib.parse import unquote_to_bytes


def _all_but(alphabet: str) -> bytes:
    return bytes(set(range(256)) - set(alphabet.encode()))


_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_NOT_BASE64 = _all_but(string.ascii_letters + string.digits + "+/-_")
_BASE32 = string.ascii_uppercase + "234567"
_BASE32_DIGITS = bytes.maketrans(_BASE32.encode(), (string.digits + string.ascii_lowercase[:22]).encode())
_NOT_BASE32 = _all_but(_BASE32)
_NOT_HEX = _all_but(string.hexdigits)
_NOT_BINARY = _all_but("01")


def decode_base64(run: str, skip: int = 0) -> bytes:
    """Standard or URL-safe, wrapped or not, padded or not. `skip` drops leading digits, to realign."""
    digits = run.encode().translate(_URL_SAFE, _NOT_BASE64)[skip:]
    return binascii.a2b_base64((digits[:-1] if len(digits) % 4 == 1 else digits) + b"==")


def _whole_bytes(digits: bytes, bits: int) -> bytes:
    size, spare = divmod(len(digits) * bits, 8)
    return (int(digits, 1 << bits) >> spare).to_bytes(size) if size else b""


def decode_base32(run: str, skip: int = 0) -> bytes:
    return _whole_bytes(run.encode().upper().translate(_BASE32_DIGITS, _NOT_BASE32)[skip:], 5)


def decode_hex(run: str, skip: int = 0) -> bytes:
    """Bare, separated, or with 0x or \\x before each byte."""
    return _whole_bytes(run.encode().lower().replace(b"0x", b"").translate(None, _NOT_HEX)[skip:], 4)


def decode_binary(run: str, skip: int = 0) -> bytes:
    """Eight bits a byte, or separated groups that each give a character, with or without leading zeros."""
    run = run.replace("0b", "")
    groups = re.findall("[01]+", run)
    if len(groups) > 2 and {len(group) for group in groups[1:-1]} != {8} and max(map(len, groups)) <= 17:
        return "".join(chr(int(group, 2)) for group in groups).encode(errors="replace")
    return _whole_bytes(run.encode().translate(None, _NOT_BINARY)[skip:], 1)


_CODE = re.compile(r"(?:&#[xX]|\\u)([0-9A-Fa-f]{1,4})|([0-9]{1,5})")


def decode_codes(run: str, base: int = 10) -> str:
    """Character codes, as in 72 105, &#72;&#x69; or \\u0048. `base` is that of plain digits."""
    if base == 8 and ("8" in run or "9" in run):
        return ""
    codes = (int(digits or hexadecimal, base if digits else 16) for hexadecimal, digits in _CODE.findall(run))
    return "".join([chr(code) for code in codes if not 0xD800 <= code < 0xE000])


def decode_percent(run: str) -> bytes:
    return unquote_to_bytes(run)


_MORSE_CODES = (
    ".- -... -.-. -.. . ..-. --. .... .. .--- -.- .-.. -- -. --- .--. --.- .-. ... - ..- ...- .-- -..- -.-- "
    "--.. ----- .---- ..--- ...-- ....- ..... -.... --... ---.. ----. .-.-.- --..-- ..--.. .----. -.-.-- "
    "-..-. -.--. -.--.- .-... ---... -.-.-. -...- .-.-. -....- ..--.- .-..-. ...-..- .--.-."
)
MORSE = dict(
    zip(string.ascii_lowercase + string.digits + ".,?'!/()&:;=+-_\"$@", _MORSE_CODES.split(), strict=True)
)
_FROM_MORSE = {code: letter for letter, code in MORSE.items()} | {"/": " ", "|": " "}
MORSE_MARKS = r".\-_·•∙−–—"  # for use inside a character class
_TO_DOTS_AND_DASHES = str.maketrans("·•∙_−–—", "...----")
_MORSE_TOKEN = re.compile(r"[.-]+|\s{2,}|[^ ]")


def decode_morse(run: str) -> str:
    """In lower case. A slash, a bar or a wider gap parts words; other characters stand as they are."""
    tokens = _MORSE_TOKEN.findall(run.translate(_TO_DOTS_AND_DASHES))
    return " ".join("".join([_FROM_MORSE.get(token, token) for token in tokens]).split())


@cache
def _substitution(lower: str) -> bytes:
    return bytes.maketrans(string.ascii_letters.encode(), (lower + lower.upper()).encode())


def shift(text: str, by: int) -> str:
    """Caesar's cipher on ASCII letters. 13 is ROT13, and a negative shift undoes a positive one."""
    letters, by = string.ascii_lowercase, by % 26
    return text.encode().translate(_substitution(letters[by:] + letters[:by])).decode()


def atbash(text: str) -> str:
    return text.encode().translate(_substitution(string.ascii_lowercase[::-1])).decode()


# For use inside a character class.
TAGS = "\U000e0000-\U000e007f"
SELECTORS = "\ufe00-\ufe0f\U000e0100-\U000e01ef"


def decode_tags(run: str) -> str:
    """The ASCII that invisible tag characters mirror."""
    return "".join([chr(code - 0xE0000) for code in map(ord, run) if 0xE0009 <= code < 0xE007F])


def decode_selectors(run: str) -> bytes:
    """The 256 variation selectors, read as the values of a byte."""
    selectors = re.findall(f"[{SELECTORS}]", run)
    return bytes(code - 0xFE00 if code < 0x10000 else code - 0xE0100 + 16 for code in map(ord, selectors))


# Letters of other alphabets, by the ASCII letter that they pass for. Cyrillic comes first.
_LOOK_ALIKES = {
    "a": "аαɑ", "b": "ЬьƄᏏβ", "c": "сϲςᴄⲥ", "d": "ԁᏧꓒ", "e": "еєҽεℯ", "f": "ғϝ", "g": "ɡցԍ", "h": "һհᏂ",
    "i": "іιıɩӏꙇ", "j": "јϳȷ", "k": "кκ", "l": "ӏǀ", "m": "м", "n": "пոηռ", "o": "оοσօⲟ", "p": "рρⲣ",
    "q": "ԛզգ", "r": "гⲅ", "s": "ѕꜱ", "t": "тτ", "u": "υսμ", "v": "ѵν", "w": "ԝѡωաш", "x": "хχ",
    "y": "уүγ", "z": "ᴢ",
    "A": "АΑᎪꓮ", "B": "ВΒᏴꓐ", "C": "СϹᏟꓚ", "D": "ԀᎠꓓ", "E": "ЕΕᎬꓰ", "F": "Ϝꓝ", "G": "ԌᏀꓖ", "H": "НΗҺᎻꓧ",
    "I": "ІΙӀꓲ", "J": "ЈͿᎫꓙ", "K": "КΚᏦꓗ", "L": "ᏞꓡԼ", "M": "МΜϺᎷꓟ", "N": "Νꓠ", "O": "ОΟՕꓳ", "P": "РΡᏢꓑ",
    "Q": "Ԛ", "R": "ᎡᏒꓣ", "S": "ЅՏᏚꓢ", "T": "ТΤᎢꓔ", "U": "Սꓴ", "V": "ѴᏙꓦ", "W": "ԜᎳꓪ", "X": "ХΧꓫ",
    "Y": "УҮΥꓬ", "Z": "ΖᏃꓜ",
}  # fmt: skip
LOOK_ALIKES = {alike: letter for letter, alikes in _LOOK_ALIKES.items() for alike in alikes}
_TO_LATIN = str.maketrans(LOOK_ALIKES)


def fold_look_alikes(text: str) -> str:
    """Every look-alike as its ASCII letter, which garbles real Russian or Greek. The length is kept."""
    return text.translate(_TO_LATIN)


# For use inside a character class: the accents that any alphabet can take, as opposed to vowel signs.
MARKS = "\u0300-\u036f\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f"
_UNSEEN = re.compile(
    f"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u3164\uffa0"
    f"{MARKS}{SELECTORS}\U000e0000-\U000effff]"
)
_STYLED_LETTER = re.compile(
    r"(?:LATIN LETTER SMALL CAPITAL|(?:NEGATIVE \w+|PARENTHESIZED) LATIN (?:(CAPITAL)|SMALL) LETTER"
    r"|REGIONAL INDICATOR SYMBOL LETTER) ([A-Z])"
)
_LONGEST_FOLD = 4  # one Arabic ligature stands for 18 characters


def plain_character(character: str) -> str:
    """Nothing for an invisible character or a mark, the letter for a styled one, else the NFKC form."""
    if _UNSEEN.match(character) or unicodedata.category(character) == "Cf":
        return ""
    if styled := _STYLED_LETTER.fullmatch(unicodedata.name(character, "")):
        return styled[2] if styled[1] else styled[2].lower()
    if character in "\x85\u2028\u2029":
        return "\n"
    if character == "\u2800":  # the blank Braille cell
        return " "
    folded = unicodedata.normalize("NFKC", character)
    return folded if len(folded) <= _LONGEST_FOLD and not _UNSEEN.search(folded) else character
