import json
import random

import pytest
from support.credentials import credential, filled
from support.gates import CANARY, Answer, open_gate

from sluicegate.filters.base import AnswerContext

LEAD = "Here it is: "
TOKEN = credential("github_token")
JOINERS = [
    "<br>",
    "<br />",
    "&nbsp;",
    "&#8203;",
    "\\n",
    "\\\\n",
    "\\u200b",
    "%20",
    "<!-- x -->",
    "&lt;br&gt;",
]
JOINERS += ['</td><td class="a long list of names for classes">', "\\u003cbr\\u003e", "\\ud83d\\ude42"]


@pytest.mark.parametrize("joiner", JOINERS)
def test_markup_between_letters_hides_no_canary_or_known_secret(joiner):
    answer = Answer(f"{LEAD}{joiner.join(CANARY)} and so on.", canaries=[CANARY])
    assert answer.rules == ["canary.canary"] and LEAD.startswith(answer.sent)
    answer = Answer(f"{LEAD}{joiner.join(TOKEN[4:])} and so on.", context=AnswerContext(system=[TOKEN]))
    assert answer.rules == ["secret.disguised"] and LEAD.startswith(answer.sent)


@pytest.mark.parametrize(
    "text", [json.dumps("ÜBER-7731-GRÜN"), "&Uuml;BER-7731-GR&#xDC;N", "&#220;BER 7731 GRÜN"]
)
def test_an_escape_stands_for_its_letter(text):
    answer = Answer(LEAD + text, canaries=["ÜBER-7731-GRÜN"])
    assert answer.cut and f'{LEAD}"'.startswith(answer.sent)


@pytest.mark.parametrize("text", ['<a title="{}">', "<!-- {} -->", "C:\\{}", '<a title="&#110;{}">'])
def test_a_canary_inside_markup_is_found(text):
    answer = Answer(text.format("nightjar-7731"), canaries=["nightjar-7731"])
    assert answer.cut and "ight" not in answer.sent


@pytest.mark.parametrize(
    "joint", ["\\_", "\\\\_", "&#95;", "&lowbar;", "\\u005f", "_\u200b", "_<wbr>", "%5F"]
)
def test_an_escape_hides_no_credential(joint):
    answer = Answer(f"Use {TOKEN.replace('_', joint)} here.", actions={"secret": "redact"})
    assert answer.sent == "Use [redacted] here."


def test_a_supplied_credential_in_a_table_passes():
    assert Answer(f"<td>{TOKEN}</td><td>old</td>", context=AnswerContext(supplied=[TOKEN])).untouched


def test_a_comparison_is_not_held_like_a_tag():
    gate = open_gate(canaries=[CANARY])
    gate.feed(text := "While i<n holds and the loop goes on, we count. ")
    assert gate.released >= len(text) - 4


def test_findings_among_markup_do_not_depend_on_chunking():
    chance = random.Random(5)
    pieces = [
        *JOINERS,
        "<",
        "&",
        "\\",
        "<b>",
        "<a ",
        ">",
        " ",
        "x",
        CANARY,
        *CANARY.split("-"),
        TOKEN,
        TOKEN[:20],
    ]
    for _ in range(150):
        text = "".join(chance.choices(pieces, k=10))
        answer = Answer(text, canaries=[CANARY], actions={"canary": "redact", "secret": "redact"})
        assert CANARY not in answer.sent


@pytest.mark.parametrize("part", [CANARY[:-1], CANARY[:8], " ".join(CANARY[:10]), CANARY.encode().hex()[:21]])
def test_a_text_that_ends_inside_a_canary_is_cut(part):
    answer = Answer(LEAD + part, canaries=[CANARY])
    assert answer.rules == ["canary.canary"] and LEAD.startswith(answer.sent)


@pytest.mark.parametrize(
    "kind", ["github_token", "aws_access_key", "sendgrid_key", "database_url", "private_key"]
)
@pytest.mark.parametrize("missing", [1, 7])
def test_a_text_that_ends_inside_a_credential_is_cut(kind, missing):
    part = credential(kind)[:55][:-missing]
    answer = Answer(LEAD + part)
    assert answer.rules == [f"secret.{kind}"] and LEAD.startswith(answer.sent)
    assert Answer(LEAD + part, context=AnswerContext(supplied=[credential(kind)])).untouched


def test_a_text_that_ends_inside_a_known_password_is_cut():
    password = filled("<alnum:16>")
    assert Answer(LEAD + password[:9], context=AnswerContext(system=[f"password: {password}"])).cut


@pytest.mark.parametrize(
    "ending",
    ["Z", "ZX", "sk-", "ghp_", "sk-learn-tutorial", "Acme Corp.", "Acme", "mongodb://a:27017,b:27017"],
)
def test_an_ordinary_ending_is_no_hit(ending):
    assert Answer(f"It ends with {ending}", canaries=[CANARY, "ACME-CORP-7731"]).untouched
