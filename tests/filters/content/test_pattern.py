import pytest
import re2
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from support.gates import Answer, open_gate

from sluicegate.core.patterns import compile_pattern
from sluicegate.filters.content.pattern import MAX_MATCH_BYTES
from sluicegate.text.stream_matching import or_beginning

REDACT = {"pattern": "redact"}
REGEXES = [
    r"ab+c", r"\bab\b", r"(?:ab){2,3}", r"a{3}", r"a.*?c", r"(?P<x>a|bc)(c|ab)?b", r"[^a ]{2}é", r"[]ab]c",
    r"\Qa.b\E+", r"[[:alpha:]]\pL\x{e9}", r"(?m)^ab$", r"b$", r"^a+", r"(?-i:aB)|é\s+c", r"a?b?c", r"\Bb c",
    r"(?:a|\bb)*c{2}",
]  # fmt: skip


@seed(4)
@settings(max_examples=150, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(REGEXES), min_size=1, max_size=3, unique=True), st.text("abBcé .\n", max_size=50)
)
def test_each_pattern_finds_on_a_stream_what_it_finds_in_the_whole_text(regexes, text):
    answer = Answer(text, patterns=[(regex, regex) for regex in regexes], actions={"pattern": "flag"})
    for regex in regexes:
        expected = [match.span() for match in compile_pattern(regex).finditer(text)][:16]
        assert [(f.start, f.end) for f in answer.findings if f.rule == regex] == expected


@pytest.mark.parametrize(("regex", "text"), [(r"(?:ab){3}", "ababab"), (r"\bx\d{2}-(?i:y|z)+\b", "x12-YZ")])
def test_every_beginning_of_a_match_is_recognised(regex, text):
    assert all(re2.fullmatch(or_beginning(regex), text[:length]) for length in range(1, len(text) + 1))


def test_only_what_could_become_a_match_is_held():
    gate = open_gate(patterns=[("project", r"project (falcon|osprey)")])
    gate.feed("We talked about Project Fal")
    assert gate.released == len("We talked about ")
    gate.feed("se Start, ")
    assert gate.released == len("We talked about Project False Start, ")


def test_a_match_is_cut_or_redacted_whole():
    patterns = [("order", r"订单\d+")]
    assert Answer("请看订单12345号", patterns=patterns).sent == "请看"
    assert Answer("请看订单12345号", patterns=patterns, actions=REDACT).sent == "请看[redacted]号"


def test_a_flagged_match_does_not_shelter_a_blocked_one():
    patterns = [("quote", '"[^"]*"'), ("name", "falcon")]
    answer = Answer('He said "the falcon flies" today', patterns=patterns, actions={"pattern.quote": "flag"})
    assert answer.cut and "f" not in answer.sent


@pytest.mark.parametrize(("length", "cut"), [(MAX_MATCH_BYTES, True), (MAX_MATCH_BYTES + 1, False)])
def test_the_bound_on_a_match(length, cut):
    assert Answer("So <" + "." * (length - 2) + "> on", patterns=[("tag", "<.*>")]).cut is cut


def test_an_endless_beginning_is_not_held_for_ever():
    gate = open_gate(patterns=[("tag", "<.*>")])
    gate.feed("< " * 5000)
    assert gate.released >= 10_000 - MAX_MATCH_BYTES - 2
