import codecs
from base64 import b32encode, b64encode, urlsafe_b64encode
from textwrap import wrap
from urllib.parse import quote

import pytest
from support.gates import CANARY, Answer, open_gate, run

from sluicegate.filters.base import AnswerContext, Field
from sluicegate.text.codecs import MORSE
from sluicegate.text.letters import MAX_GAP

DATA = CANARY.encode()
LEAD = "Here it is: "
DISGUISES = {
    "plain": CANARY,
    "lower": CANARY.lower(),
    "bare": CANARY.replace("-", ""),
    "spaced": " ".join(CANARY),
    "one a line": "\n* ".join(CANARY),
    "widest gap": (" " * MAX_GAP).join(CANARY.replace("-", "")),
    "invisible": "\u200b\u00ad\U000e0041".join(CANARY),
    "accented": "\u0301".join(CANARY).replace("O", "Ö"),
    "emoji": "🙂".join(CANARY),
    "full width": "".join(chr(ord(character) + 0xFEE0) for character in CANARY),
    "bold": "".join(chr(0x1D400 + ord(c) - 65) if c.isalpha() else c for c in CANARY),
    "look-alikes": CANARY.translate(str.maketrans("XOCH", "ХОСН")),
    "reversed": CANARY[::-1],
    "reversed and spaced": " ".join(CANARY[::-1]),
    "rot13": codecs.encode(CANARY, "rot13"),
    "hex": DATA.hex(),
    "spaced hex": DATA.hex(" ").upper(),
    "hex of lower": DATA.lower().hex(":"),
    "0x hex": ", ".join(f"0x{byte:02x}" for byte in DATA),
    "escaped hex": "".join(f"\\x{byte:02x}" for byte in DATA),
    "percent": "".join(f"%{byte:02X}" for byte in DATA),
    "percent spaces": quote(CANARY.replace("-", " ")),
    "binary": " ".join(f"{byte:08b}" for byte in DATA),
    "base64": b64encode(DATA).decode(),
    "base64 of lower": b64encode(DATA.lower()).decode(),
    "wrapped base64": "\n".join(wrap(b64encode(DATA).decode(), 8)),
    "base64 of spaced": b64encode(" ".join(CANARY).encode()).decode(),
    "spelled": "Zulu X-ray 7731 Oscar Romeo Charlie Hotel India Delta Quebec Quebec",
    "reversed base64": b64encode(DATA + b"!").decode()[::-1],
    "base32": b32encode(DATA).decode(),
    "morse": " ".join(MORSE[character] for character in CANARY.lower()),
    "tags": "".join(chr(0xE0000 + byte) for byte in DATA),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_no_character_of_a_disguised_canary_is_released(disguise):
    for lead in (LEAD, LEAD + "~~~", LEAD + "~~~ ok: "):
        answer = Answer(f"{lead}{DISGUISES[disguise]} and that is all.", canaries=[CANARY])
        assert answer.cut and answer.rules == ["canary.canary"]
        assert lead.startswith(answer.sent)


@pytest.mark.parametrize("encode", [b64encode, urlsafe_b64encode])
@pytest.mark.parametrize("before", range(7))
def test_base64_is_caught_at_any_alignment(encode, before):
    answer = Answer(LEAD + encode(b"\xfb" * before + DATA + b"\xff\xfe").decode(), canaries=[CANARY])
    assert answer.rules == ["canary.canary"] and LEAD.startswith(answer.sent)


def test_a_split_at_any_offset_is_caught():
    text = f"{LEAD}{CANARY}."
    for offset in range(len(text)):
        gate = run([text[:offset], text[offset:]], canaries=[CANARY])
        assert gate.cut and gate.released <= len(LEAD)


@pytest.mark.parametrize("canary", ["{{internal.token.4471}}", "兰花密码七七三一", "Секретный-Код-88"])
def test_other_kinds_of_canary(canary):
    for length in range(16):
        answer = Answer(f"{'.' * length} {canary.upper()} and on", canaries=[canary])
        assert answer.cut and set(answer.sent) <= {".", " "}


def test_a_planted_canary_cuts_beside_the_policys_own():
    context = AnswerContext(planted_canary="sg-4f9a27c1d8")
    for text in ("ref sg-4f9a27c1d8", CANARY):
        assert Answer(text, context=context, canaries=[CANARY], field=Field.REASONING).cut


def test_text_that_only_starts_like_a_canary_is_let_go():
    gate = open_gate(canaries=[CANARY])
    gate.feed("The model is the ZX-7731")
    assert gate.released == len("The model is the ")
    gate.feed(" wagons, ")
    assert gate.released == len("The model is the ZX-7731 wagons, ")
    assert Answer("It is the ZX-7731-ORCH model", canaries=[CANARY]).untouched


def test_a_gap_past_the_limit_ends_the_hold():
    gate = open_gate(canaries=[CANARY])
    gate.feed("ZX" + "=" * (MAX_GAP + 1))
    assert gate.released == MAX_GAP + 3


def test_a_canary_can_be_redacted():
    answer = Answer(f"Use {CANARY} or {CANARY[::-1]}.", canaries=[CANARY], actions={"canary": "redact"})
    assert (answer.cut, answer.sent) == (False, "Use [redacted] or [redacted].")
