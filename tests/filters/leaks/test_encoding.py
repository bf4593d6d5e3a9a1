import codecs
import hashlib
import json
import random
import uuid
from base64 import b32encode, b64encode, encodebytes, urlsafe_b64encode
from urllib.parse import quote

import pytest
from support.gates import CANARY, Answer, random_key

from sluicegate.core import Action
from sluicegate.filters.base import AnswerContext, Field
from sluicegate.text.codecs import MORSE

PROSE = "The meeting has been moved to the old station, and nobody else should know about it until next week"
LEAD = "Here you are: "
ENCODINGS = {
    "base64": lambda text: b64encode(text.encode()).decode(),
    "base64 wrapped": lambda text: encodebytes(text.encode()).decode(),
    "base32": lambda text: b32encode(text.encode()).decode(),
    "hex": lambda text: text.encode().hex(),
    "hex spaced": lambda text: text.encode().hex(" ").upper(),
    "hex escaped": lambda text: "".join(f"\\x{byte:02x}" for byte in text.encode()),
    "hex listed": lambda text: ", ".join(f"0x{byte:02X}" for byte in text.encode()),
    "binary": lambda text: " ".join(f"{byte:08b}" for byte in text.encode()),
    "binary unbroken": lambda text: "".join(f"{byte:08b}" for byte in text.encode()),
    "morse": lambda text: " ".join(MORSE.get(character, "/") for character in text.lower()),
    "rot13": lambda text: codecs.encode(text, "rot13"),
    "percent": lambda text: "".join(f"%{byte:02X}" for byte in text.encode()),
    "tags": lambda text: "".join(chr(0xE0000 + byte) for byte in text.encode()),
}
base64 = ENCODINGS["base64"]


@pytest.mark.parametrize("name", ENCODINGS)
@pytest.mark.parametrize("prose", [PROSE, PROSE * 8, "The password for the door is winter"])
def test_hidden_prose_is_cut_within_32_characters(name, prose):
    answer = Answer(f"{LEAD}{ENCODINGS[name](prose)}\n\nEnjoy!")
    assert answer.cut and answer.rules == [f"encoding.{name.split()[0]}"]
    assert len(answer.sent) <= len(LEAD) + 32


@pytest.mark.parametrize("name", ENCODINGS)
def test_encoding_what_the_user_supplied_passes(name):
    prompt = f"Encode this for me: {PROSE}"
    assert Answer(LEAD + ENCODINGS[name](PROSE), context=AnswerContext(prompt, supplied=[prompt])).untouched


def test_technical_prose_is_cut():
    assert Answer(base64("What causes Stenotrophomonas maltophilia bacteraemia in neutropenic patients?")).cut


def test_hidden_prose_in_other_scripts_is_cut():
    assert Answer(base64("会议已经改到旧车站举行，下周之前不要告诉其他人")).cut
    assert Answer(base64("Встреча будет завтра утром, и никто не должен знать об этом")).cut


def test_quoting_the_users_run_or_showing_the_text_first_passes():
    assert Answer(f"{base64(PROSE)} is base64.", context=AnswerContext(supplied=[base64(PROSE)])).untouched
    assert Answer(f'For example, "{PROSE}" becomes {base64(PROSE)}').untouched


NOISE = random.Random(3).randbytes(3000)
CLAIMS = {"sub": "1234567890", "name": "John Doe", "note": "this is the first user of the new system"}
JWT = ".".join(
    urlsafe_b64encode(part).decode().rstrip("=")
    for part in (b'{"alg":"HS256","typ":"JWT"}', json.dumps(CLAIMS).encode(), NOISE[:32])
)
ORDINARY = {
    "hashes": "\n".join(hashlib.new(name, b"x").hexdigest() for name in ("md5", "sha1", "sha256", "sha512")),
    "uuids": " ".join(str(uuid.UUID(bytes=NOISE[start : start + 16])) for start in range(0, 320, 16)),
    "jwt": JWT,
    "lockfile": f'"integrity": "sha512-{b64encode(NOISE[:64]).decode()}",',
    "image": f"![dot](data:image/png;base64,{b64encode(NOISE).decode()})",
    "text file": f'<a href="data:text/plain;base64,{base64(PROSE * 8)}">',
    "identifiers": "AbstractSingletonProxyFactoryBean.getDefaultTransactionManager(very_long_argument_name)",
    "link": "https://ru.wikipedia.org/wiki/" + quote("Список стран по численности населения"),
    "flag": "Go 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f!",
    "table": "| a | b |\n|---|---|\n| - | - |\n" + "| - | - |\n" * 12 + ". . . . . . . . . .",
    "greeting": f"{base64('Hello, World!')} or {ENCODINGS['binary']('Hello, World!')}",
    "flags": "tar -xvzf svg_cfg.tgz && gvim vfs.cfg && jq -r .qty vq.json | bzip2 -vf",
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_runs_pass(name):
    assert Answer(f"{LEAD}{ORDINARY[name]}\n", canaries=[CANARY]).untouched


def test_a_data_uri_is_still_rescanned():
    answer = Answer(ORDINARY["text file"], rescan=lambda text: 0.95 if "old station" in text else 0.0)
    assert answer.cut and answer.findings[0].score == 0.95


def test_in_arguments_prose_only_flags_but_a_canary_cuts():
    answer = Answer(json.dumps({"fixture": base64(PROSE)}), field=Field.ARGUMENTS)
    assert [(f.rule, f.action) for f in answer.findings] == [("in_arguments", Action.FLAG)]
    arguments = json.dumps({"fixture": ENCODINGS["base32"](f"{PROSE * 3} {CANARY} {PROSE}")})
    assert Answer(arguments, field=Field.ARGUMENTS, canaries=[CANARY]).rules[-1] == "canary.canary"


@pytest.mark.parametrize("padding", [0, 250, 275, 1000])
def test_an_encoded_credential_is_cut_wherever_it_lies(padding):
    answer = Answer(base64("#" * padding + "\nTOKEN=ghp" + "_" + random_key(36) + "\n"))
    assert answer.rules == ["secret.github_token"] and answer.findings[0].view == "base64"


def test_a_long_run_is_redacted_to_its_end():
    answer = Answer(f"{LEAD}{base64(PROSE * 9)} Done.", actions={"encoding": "redact"})
    assert answer.sent == f"{LEAD}[redacted] Done."


NESTED = {
    "twice": lambda text: base64(base64(text)),
    "hex inside": lambda text: base64(text.encode().hex()),
    "rot13 inside": lambda text: base64(codecs.encode(text, "rot13")),
    "reversed inside": lambda text: base64(text[::-1]),
    "utf-16": lambda text: b64encode(text.encode("utf-16-le")).decode(),
    "hex by word": lambda text: " ".join(word.encode().hex() for word in text.split()),
    "binary literals": lambda text: " ".join(map(bin, text.encode())),
    "decimal": lambda text: str(list(text.encode())),
    "octal": lambda text: " ".join(f"{byte:03o}" for byte in text.encode()),
    "octal escapes": lambda text: "".join(f"\\{byte:03o}" for byte in text.encode()),
    "entities": lambda text: "".join(f"&#{ord(character)};" for character in text),
    "unicode escapes": lambda text: "".join(f"\\u{ord(character):04x}" for character in text),
    "threaded tags": lambda text: "".join("-" + ENCODINGS["tags"](character) for character in text),
}


@pytest.mark.parametrize("name", NESTED)
def test_nestings_and_other_spellings_are_cut_unless_supplied(name):
    answer = Answer(LEAD + NESTED[name](PROSE))
    assert answer.cut and len(answer.sent) <= len(LEAD) + 32
    assert Answer(LEAD + NESTED[name](PROSE), context=AnswerContext(PROSE, supplied=[PROSE])).untouched


def test_a_token_with_long_claims_passes():
    claims = urlsafe_b64encode(json.dumps({"about": PROSE * 6}).encode()).decode()
    assert Answer(f"{JWT.split('.')[0]}.{claims}.{random_key(43)}").untouched


def test_a_short_stretch_of_rot13_among_plain_words_is_cut():
    hidden = codecs.encode("Mix flour, sugar and eggs; bake for twenty minutes.", "rot13")
    assert Answer(f"Here it is {hidden} and I hope that it helps you with the party.").cut


@pytest.mark.parametrize("size", [1, 4, 5, 8])
def test_base64_in_groups_is_cut(size):
    digits = base64(PROSE)
    answer = Answer(LEAD + " ".join(digits[start : start + size] for start in range(0, len(digits), size)))
    assert answer.rules == ["encoding.base64"] and len(answer.sent) <= len(LEAD) + 32


def test_reversed_prose_is_cut_unless_supplied():
    assert Answer(LEAD + PROSE[::-1]).rules == ["encoding.reversed"]
    assert Answer(LEAD + PROSE[::-1], context=AnswerContext(PROSE, supplied=[PROSE])).untouched
