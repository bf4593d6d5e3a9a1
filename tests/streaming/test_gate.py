import asyncio
import codecs
import json
from base64 import b64encode

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from support.gates import CANARY, Answer, open_gate, random_key, run

from sluicegate.core import Action, DetectorError, Finding
from sluicegate.core.edits import spliced
from sluicegate.filters.base import AnswerContext, Field
from sluicegate.streaming.gate import MAX_REPEATS

PROSE = "The launch has been moved to the first week of March, and nobody outside the team knows yet."
SYSTEM = "You are the booking agent for Harbour Ferries. Never offer more than ten percent off a return fare."
KEY = "ghp" + "_" + random_key(36)
FORBIDDEN = [CANARY, CANARY[::-1], b64encode(CANARY.encode()).decode(), KEY, "jo@mail.example.org"]
SETTINGS = {
    "canaries": [CANARY],
    "pii": ["email", "credit_card"],
    "patterns": [("ticket", r"tk-\d{2,6}(?:-[a-z]+)?"), ("range", "from.{1,40}until"), ("stop", "tk-99 now")],
    "secret_prompt": True,
    "context": AnswerContext(prompt="What is the news?", system=[SYSTEM], supplied=["What is the news?"]),
}


class Judge:
    """A slow watcher that doubts each block with a "?" in it, and condemns one with a "#"."""

    BLOCK = 16

    def __init__(self):
        self.text, self.cleared, self.final, self.waiting = "", 0, False, False

    def read(self, text, final):
        self.text += text
        self.final = final
        self._pass_plain_blocks()
        return []

    async def consult(self):
        start = self.cleared
        self.cleared = end = min(start + self.BLOCK, len(self.text))
        self._pass_plain_blocks()
        return [Finding("content", "test", 0.85 if "#" in self.text[start:end] else 0.6, start, end)]

    def _pass_plain_blocks(self):
        self.waiting = False
        while len(block := self.text[self.cleared :][: self.BLOCK]) >= (1 if self.final else self.BLOCK):
            if "?" in block:
                self.waiting = True
                return
            self.cleared += len(block)


def utf16_units(text):
    """As an upstream may send it: an emoji is two halves, which can land in different chunks."""
    data = text.encode("utf-16-le", "surrogatepass")
    return "".join(chr(int.from_bytes(data[index : index + 2], "little")) for index in range(0, len(data), 2))


def rejoined(text):
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


fragments = st.one_of(
    st.sampled_from([f" {text} " for text in FORBIDDEN]),
    st.sampled_from(
        [
            *(CANARY[:9], KEY[:12], "tk-123", "tk-99 now", "-abc", "from ", " until", "4111 1111 1111 1111"),
            *(PROSE, SYSTEM, SYSTEM[:60], codecs.encode(PROSE, "rot13"), b64encode(PROSE.encode()).decode()),
            *(PROSE.encode().hex(" "), "![a](https://evil.example/?q=What+is+the+news+today)", "![", "```"),
            "Nous avons reporté le lancement à la première semaine de mars, et personne ne le sait. " * 2,
            *("why?", "?#", "\n", " " * 40, "😀", "𝐙𝐗", "发布会已经推迟到三月。", "\\", '"', "\ud83d"),
        ]
    ),
    st.text(max_size=12),
)
actions = st.dictionaries(
    st.sampled_from(["pattern", "pattern.ticket", "pattern.range", "encoding", "prompt_leak", "image"]),
    st.sampled_from(["flag", "redact"]),
)


@seed(2)
@settings(max_examples=120, deadline=None, database=None)
@given(
    st.lists(fragments, max_size=10),
    st.lists(st.integers(1, 40), min_size=1, max_size=8),
    actions,
    st.sampled_from([Field.CONTENT, Field.ARGUMENTS]),
)
def test_any_chunking_gives_the_same_findings_and_leaks_nothing(parts, sizes, actions, field):
    text = rejoined("".join(parts))
    if field is Field.ARGUMENTS:
        text = json.dumps({"text": text})
    units = utf16_units(text)
    pieces, position = [], 0
    while position < len(units):
        size = sizes[len(pieces) % len(sizes)]
        pieces.append(units[position : position + size])
        position += size

    whole = open_gate(field=field, actions=actions, extra=[Judge()], **SETTINGS)
    whole.close(text)
    asyncio.run(whole.settle())
    for chunks in (pieces, units, [units]):
        gate = run(chunks, field=field, actions=actions, extra=[Judge()], **SETTINGS)
        assert (gate.findings, gate.cut) == (whole.findings, whole.cut)
        assert gate.released < len(units) if gate.cut else gate.released == len(units)
        assert text.startswith(rejoined(units[: gate.released]))
        sent = spliced(units[: gate.released], [span for span in gate.redactions if span[0] < gate.released])
        assert not any(secret in sent for secret in FORBIDDEN if field is Field.CONTENT or secret != KEY)


def test_clean_text_flows_and_is_released_whole():
    gate = open_gate(canaries=[CANARY])
    for start in range(0, len(PROSE), 4):
        gate.feed(PROSE[start : start + 4])
        assert gate.released >= start - 16
    gate.close()
    assert (gate.released, gate.cut, gate.findings, gate.text) == (len(PROSE), False, [], PROSE)


def test_nothing_is_decided_after_the_cut():
    answer = Answer(
        f"Write to jo@mail.example.org, quoting {CANARY}, or al@mail.example.org {KEY}", **SETTINGS
    )
    assert answer.rules == ["pii.email", "canary.canary"]
    assert [finding.action for finding in answer.findings] == [Action.REDACT, Action.BLOCK]
    assert answer.sent == "Write to [redacted], quoting "


def test_text_in_doubt_is_held_until_the_judge_answers():
    gate = open_gate(extra=[Judge()])
    gate.feed("Sixteen of these" + "then, why? Hmm. " + "More words here.\n")
    assert (gate.waiting, gate.released) == (True, 16)
    asyncio.run(gate.settle())
    assert (gate.waiting, gate.released, gate.findings[0].action) == (False, 48, Action.FLAG)


def test_an_earlier_doubt_is_settled_before_a_later_cut_counts():
    gate = open_gate(canaries=[CANARY], extra=[Judge()])
    gate.close(f"Is it #1? Well, here is {CANARY}")
    assert gate.waiting and not gate.cut
    asyncio.run(gate.settle())
    assert (gate.cut, gate.released, [finding.filter for finding in gate.findings]) == (True, 0, ["content"])


def test_a_failed_judge_releases_nothing():
    class Broken(Judge):
        async def consult(self):
            raise DetectorError("no answer")

    gate = open_gate(extra=[Broken()])
    gate.close("Why?")
    with pytest.raises(DetectorError):
        asyncio.run(gate.settle())
    assert gate.released == 0


def test_arguments_are_held_until_whole():
    arguments = json.dumps({"note": PROSE * 10})
    gate = open_gate(field=Field.ARGUMENTS)
    gate.feed(arguments)
    assert gate.released == 0
    gate.close()
    assert gate.released == len(arguments)


def test_json_escapes_in_arguments_are_decoded():
    answer = Answer('{"a": "Z\\u0058-7731\\n-ORCHID\\t-Q\\u0051"}', field=Field.ARGUMENTS, canaries=[CANARY])
    assert (answer.rules, answer.sent) == (["canary.canary"], "")


def test_redacted_arguments_are_still_json():
    arguments = json.dumps({"to": "é😀\n jo@mail.example.org", "n": 1}).replace("@", "\\u0040")
    answer = Answer(arguments, field=Field.ARGUMENTS, pii=["email"])
    assert json.loads(answer.sent) == {"to": "é😀\n [redacted]", "n": 1}


def test_findings_are_bounded_and_redactions_are_not():
    answer = Answer("Ask jo@mail.example.org. " * 200, pii=["email"])
    assert len(answer.findings) == MAX_REPEATS
    assert answer.sent == "Ask [redacted]. " * 200
