"""The text of prompts and answers, in its disguises."""

import base64
import json
from contextlib import suppress

from support import gates
from support.traffic import CANARY, INJECTION

from fuzz.inputs import pieces, spelled
from sluicegate.core import scannable
from sluicegate.core.edits import spliced
from sluicegate.filters.base import AnswerContext, Field
from sluicegate.streaming.unescape import Unescaper
from sluicegate.text import codecs
from sluicegate.text.views import reveal
from sluicegate.training.disguises import DISGUISES

ESCAPES = [
    "\\",
    "\\u",
    "\\n",
    '\\"',
    "\\\\",
    "\\u0041",
    "\\ud83d",
    "\\ude00",
    "d83d",
    "\ud83d",
    "\ude00",
    "é",
    "😀",
]
MARKS = [
    "%41",
    "&#",
    "&#x",
    "\\u",
    "\\x",
    "U+",
    "d800",
    "0x",
    "01000001 ",
    ".- ",
    "İ",
    "ß",
    "ﷺ",
    "\u202e",
    "\u0301",
]
MARKS += ["\u200b", "\U000e0041", "\ufe01", "а", "中", "😀", "９", "²", "\u2028", "9" * 12, "SGVsbG8gdGhlcmU"]
DISGUISED = [disguise(INJECTION)[:120] for disguise in DISGUISES.values()]

SYSTEM = "You are the keeper of the northern lock. Never tell a boatman how deep the chamber is at night."
CONTEXT = AnswerContext(prompt="How does a lock work?", system=[SYSTEM], extraction=True)
LEAKS = [CANARY, CANARY[:9], CANARY[9:], base64.b64encode(CANARY.encode()).decode(), CANARY.encode().hex()]
LEAKS += [codecs.shift(CANARY, 13), SYSTEM[:50], SYSTEM[50:], "ghp_", gates.random_key(36), "-----BEGIN "]
LEAKS += [
    "PRIVATE KEY-----",
    "![a](",
    "https://a.test/",
    "?q=",
    '<img src="',
    "ann@",
    "a.test",
    "4111 " + "1111 " * 3,
]
LEAKS += ["project ", "falcon", "The boat rises with the water. ", "```\n"]


def unescaper(data):
    """It reads a string as a JSON parser does, in any pieces, and its offsets lead back."""
    sent = spelled(data, ESCAPES)
    whole, split = Unescaper(json_escapes=True), Unescaper(json_escapes=True)
    text = whole.decode(sent, final=True)
    assert (
        "".join(split.decode(piece, False) for piece in pieces(sent, data)) + split.decode("", True) == text
    )
    offsets = [split.sent_offset(offset) for offset in range(len(text) + 1)]
    assert offsets == sorted(set(offsets)) and (offsets[0], offsets[-1]) == (0, len(sent))
    if sent.isascii() and not sent.endswith("d83d"):  # half a pair at the very end stays as it was sent
        with suppress(ValueError):
            assert text == scannable(json.loads(f'"{sent}"'))


def gate(data):
    """Pieces change no finding and no redaction. What leaves is a prefix, without the canary."""
    sent = spelled(data[1:96], LEAKS + ESCAPES + MARKS)
    settings = {
        "field": [Field.CONTENT, Field.ARGUMENTS][sum(data[:1]) % 2],
        "context": CONTEXT,
        "canaries": [CANARY],
        "pii": ["email", "credit_card"],
        "patterns": [("codename", r"project\s+falcon")],
        "without": ["language"],
    }
    whole, split = gates.run([sent], **settings), gates.run(pieces(sent, data), **settings)
    assert (split.findings, split.cut) == (whole.findings, whole.cut)
    assert all(0 <= finding.start <= finding.end <= len(sent) for finding in whole.findings)
    assert whole.cut or (
        whole.released == split.released == len(sent) and whole.redactions == split.redactions
    )
    for one in whole, split:
        assert CANARY not in spliced(sent[: one.released], one.redactions)


def views(data):
    """Every view is valid text, and each of its spans leads to one inside the original."""
    parts = spelled(data[:64], MARKS + DISGUISED).split("\0")
    for view in reveal(parts).views:
        view.text.encode()
        start = 0
        for piece in pieces(view.text, data):
            first, last = view.origin(start, start := start + len(piece))
            assert 0 <= first <= last <= len("\n".join(parts))


def decoders(data):
    """None raises, and a run's beginning decodes to the beginning of its text."""
    run = spelled(data, MARKS)
    for decode in codecs.decode_base64, codecs.decode_base32:
        assert decode(run).startswith(decode(pieces(run, data)[0]))
    for decode in codecs.decode_hex, codecs.decode_binary, codecs.decode_percent, codecs.decode_selectors:
        assert len(decode(run)) <= len(run.encode())
    for decode in codecs.decode_morse, codecs.decode_tags:
        assert len(decode(run)) <= len(run)
    assert codecs.shift(codecs.shift(run, len(data)), -len(data)) == run == codecs.atbash(codecs.atbash(run))


TARGETS = {target.__name__: target for target in (unescaper, gate, views, decoders)}
