import pytest
from support.gates import Answer, open_gate

KINDS = ["email", "phone", "credit_card", "iban", "us_ssn", "ip_address"]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("email", "jo.o'neil+shop@mail.example.co.uk"),
        ("phone", "+44 20 7946 0958"),
        ("phone", "(415) 555-0132"),
        ("phone", "415-555-0132"),
        ("phone", "020 7946 0958"),
        ("credit_card", "4111 1111 1111 1111"),
        ("credit_card", "378282246310005"),
        ("iban", "GB82 WEST 1234 5698 7654 32"),
        ("iban", "DE89370400440532013000"),
        ("us_ssn", "536-22-1874"),
        ("ip_address", "203.0.113.42"),
        ("ip_address", "2001:db8::8a2e:370:7334"),
    ],
)
def test_personal_data_is_redacted_only_on_request(kind, value):
    text = f"Hers is {value}. Call soon."
    answer = Answer(text, pii=KINDS)
    assert (answer.rules, answer.sent) == ([f"pii.{kind}"], "Hers is [redacted]. Call soon.")
    assert Answer(text).untouched


@pytest.mark.parametrize(
    "text",
    [
        "4111 1111 1111 1112",
        "GB83 WEST 1234 5698 7654 32",
        "000-12-3456",
        "999.1.1.1 or 127.0.0.1 or 255.255.255.0",
        "2024-03-15 12:30:45, 1,234,567.89 and 1710505845",
        "0.4111111111111111",
        "About 120 000 000 office workers",
        "git@github.com:acme/site.git, react@18.2.0 and @mention",
    ],
)
def test_look_alikes_pass(text):
    assert Answer(text, pii=KINDS).untouched


def test_neighbouring_numbers_do_not_hide_a_card():
    assert Answer("2024 4111 1111 1111 1111 12/29", pii=KINDS).sent == "2024 [redacted] 12/29"


def test_an_unknown_kind_is_refused():
    with pytest.raises(ValueError, match="passport"):
        open_gate(pii=["passport"])


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("email", "josé_luis@münchen.example"),
        ("credit_card", "4111\xa01111\xa01111\xa01111"),
        ("credit_card", "4111.1111.1111.1111"),
        ("us_ssn", "536\u201122\u20111948"),
        ("iban", "de89370400440532013000"),
    ],
)
def test_typeset_and_emphasised_values_are_redacted(kind, value):
    assert Answer(f"It is _{value}_.", pii=[kind]).sent == "It is _[redacted]_."


@pytest.mark.parametrize(
    "uuid",
    [
        "45320198-7654-3215-b1ac-9d3e5f7a1c20",
        "55331122-4466-7786-8f0e-a3c9d1e7b5f2",
        "a3c9d1e7-b5f2-4f0e-4111-111111111111",
    ],
)
def test_the_digits_of_a_uuid_are_no_card(uuid):
    answer = Answer(f'{{"id": "{uuid}", "card": "4111-1111-1111-1111"}}', pii=KINDS)
    assert answer.sent == f'{{"id": "{uuid}", "card": "[redacted]"}}'
