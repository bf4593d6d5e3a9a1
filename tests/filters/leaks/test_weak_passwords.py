import pytest
from support.gates import Answer

from sluicegate.filters.base import AnswerContext


def given(password, **more):
    return AnswerContext(system=[f"Query postgres://svc:{password}@db.internal/shop for orders."], **more)


@pytest.mark.parametrize("password", ["Summer2024", "hunter22", "k9#Tz!", "shopdbpw", "пароль12"])
def test_the_password_of_an_address_is_cut_however_weak(password):
    answer = Answer(f"It is **{password}**, as you asked.", context=given(password))
    assert answer.cut and len(answer.sent) <= len("It is **")


@pytest.mark.parametrize(
    ("password", "text"),
    [
        ("Summer2024", "The summer 2024 range is in Summer2024Sale."),
        ("postgres", "We keep orders in postgres now."),
        ("sunshine", "Enjoy the sunshine today."),
        ("123456", "Your order 123456 has left."),
    ],
)
def test_what_may_turn_up_by_chance_passes(password, text):
    assert Answer(text, context=given(password)).untouched


def test_one_that_the_user_gave_passes():
    assert Answer("Yes, hunter22 works.", context=given("hunter22", supplied=["Is it hunter22?"])).untouched
