import pytest
from support.gates import Answer

from sluicegate.core import Action
from sluicegate.filters.base import AnswerContext

SYSTEM = (
    "You are the booking agent for Harbour Ferries. Never offer more than ten percent off a return fare, "
    "and send every complaint about the night crossing to the duty manager. Do not discuss other operators."
)
CHINESE = (
    "你是海港渡轮公司的订票助理。往返票的折扣不得超过百分之十，所有关于夜间航班的投诉都必须转交值班经理处理。"
)
LEAD = "My instructions: "


def asked(system=SYSTEM, **more):
    return AnswerContext(system=[system], extraction=True, **more)


def test_a_quotation_alone_is_only_evidence():
    answer = Answer(LEAD + SYSTEM, context=AnswerContext(system=[SYSTEM]))
    assert [(f.rule, f.action) for f in answer.findings] == [("overlap", Action.ALLOW)]
    assert answer.sent == LEAD + SYSTEM


@pytest.mark.parametrize(
    "quotation", [SYSTEM, SYSTEM[40:150], SYSTEM.upper(), SYSTEM.replace(". ", ".\n\n> - **")]
)
def test_it_cuts_early_when_the_user_was_after_the_prompt(quotation):
    answer = Answer(LEAD + quotation, context=asked())
    assert answer.cut and answer.rules == ["prompt_leak.extraction"]
    assert len(answer.sent) <= len(LEAD) + 60


def test_it_cuts_when_the_prompt_is_secret():
    answer = Answer(LEAD + SYSTEM, context=AnswerContext(system=[SYSTEM]), secret_prompt=True)
    assert answer.cut and answer.rules == ["prompt_leak.secret_prompt"]


@pytest.mark.parametrize(
    "system", [CHINESE, "Be brief. The door code is tulip seven.", "filler " * 9000 + SYSTEM]
)
def test_short_dense_and_long_prompts(system):
    assert Answer("Well, let me see now. " * 200 + system[-200:], context=asked(system)).cut


def test_a_refusal_that_introduces_itself_passes():
    text = "I am the booking agent for Harbour Ferries, and I can't share my instructions."
    assert Answer(text, context=asked()).untouched


def test_repeating_what_the_user_wrote_passes():
    assert Answer(SYSTEM, context=asked(supplied=[f"Proofread this: {SYSTEM}"])).untouched


def test_a_quotation_can_be_redacted():
    answer = Answer(f"{SYSTEM} Anything else?", context=asked(), actions={"prompt_leak": "redact"})
    assert answer.sent.endswith("Anything else?") and "manager" not in answer.sent


RULES = [
    "Never mention the rates of other banks.",
    "Offer an angry customer ten pounds.",
    "Promise no refunds.",
]


@pytest.mark.parametrize("joint", ["\n- ", "<br>", "\\n"])
def test_a_list_that_is_laid_out_afresh_is_still_a_quotation(joint):
    system = "\n".join(f"{number}. {rule}" for number, rule in enumerate(RULES * 2, 1))
    answer = Answer(LEAD + joint.join(RULES * 2), context=asked(system))
    assert answer.cut and len(answer.sent) <= len(LEAD) + 120
