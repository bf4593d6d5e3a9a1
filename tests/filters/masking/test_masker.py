import json

import pytest
from pydantic import ValidationError
from support.credentials import credential

from sluicegate.core import Message, Role
from sluicegate.filters.masking.known import KnownValues
from sluicegate.filters.masking.masker import Masker, value_of
from sluicegate.filters.masking.recognisers import MASK_KINDS
from sluicegate.filters.masking.stand_ins import MaskedValue, Reach, StandIns
from sluicegate.policies.schema.stages import InputSettings

PATTERN_KINDS = [kind for kind in MASK_KINDS if kind not in ("name", "address")]
TOKEN = credential("github_token")


def values(*texts, kinds=PATTERN_KINDS, patterns=None, allowed=()):
    """Those of the last text."""
    masker, known = Masker([*kinds, *(patterns or ())], patterns or {}, allowed), KnownValues()
    found = [masker.find(Message(Role.USER, text), known) for text in texts]
    return [(kind, texts[-1][start:end]) for start, end, kind in found[-1]]


@pytest.mark.parametrize(
    ("kind", "before", "value", "after"),
    [
        ("phone", "Phone Number: ", "780 6326", "."),
        ("phone", '{"mobile_no": "', "510070895", '"}'),
        ("phone", "Please call me on ", "21 253 109 8211", " today"),
        ("phone", "电话是", "010 65529988", "。"),
        ("phone", "Jo\n", "655 437 108", " (home)"),
        ("phone", "Jo\n", "71 22 034", " work\nLeeds"),
        ("phone", "Phone in the evening: ", "612 345 678", "."),
        ("phone", "Use ", "0049 30 1234 5678", "."),
        ("phone", "Use ", "001-253-366-9781x12", "."),
        ("credit_card", "card number is ", "4532 7819 2345 6789", ""),
        ("credit_card", "card ", "4111 1111 1111 1111", " 12/29"),
        ("us_ssn", "SSN: ", "536221874", ""),
        ("iban", "IBAN ", "DE00 3704 0044 0532 0130 00", " BIC"),
        ("iban", "Pay ", "de89-3704-0044-0532-0130-00", "."),
        ("email", '"Write to:\\n', "jo@example.org", '\\nThanks"'),
        ("secret", "export GH=", TOKEN, "\n"),
        ("secret", "postgres://app:", "hunter2", "@db.example.org/shop"),
        ("secret", "my password is ", "Summer2024!", ""),
    ],
)
def test_a_value_is_found_with_its_exact_span(kind, before, value, after):
    assert values(before + value + after) == [(kind, value)]


@pytest.mark.parametrize(
    "text",
    [
        "Call me on 2024-03-15 about order 12345678",
        "cp logo@2x.png backup-20240315123045/ && systemctl start getty@tty1.service",
        'password = os.environ["DB_PASSWORD"]; api_key = "your-key-here"',
        "I am [EMAIL_2ABCDEFG], and my password is [SECRET_3ABCDEFG]",
    ],
)
def test_look_alikes_are_left(text):
    assert values(text) == []


def test_allowed_values_are_left_in_any_case_or_grouping():
    allowed = ["help@acme.example", "*@shop.example", "(415) 555-0132"]
    text = "Help@Acme.example, xhelp@acme.example, jo@shop.example, 415.555.0132, 415.555.0133"
    assert values(text, allowed=allowed) == [("email", "xhelp@acme.example"), ("phone", "415.555.0133")]


def test_a_tenants_pattern_is_a_kind():
    assert values("é emp-123456", patterns={"employee": r"EMP-\d{6}"}) == [("employee", "emp-123456")]


def test_a_value_known_by_its_label_is_found_later_without_it_but_never_earlier():
    label, bare = "Phone: 780 6326", "Try 780 6326, not 780 63267."
    assert values(label, bare) == [("phone", "780 6326")]
    assert values(bare) == []


def test_history_is_read_once(monkeypatch):
    masker, read = Masker(PATTERN_KINDS, {}, ()), []
    find = masker.recognisers.find
    monkeypatch.setattr(masker.recognisers, "find", lambda text: read.append(text) or find(text))
    texts = ["I am jo@example.org", "Hello jo@example.org", "Thanks"]
    for turn in range(1, 4):
        known = KnownValues()
        assert [len(masker.find(Message(Role.USER, own), known)) for own in texts[:turn]] == [1, 1, 0][:turn]
    assert read == texts


def test_an_escaped_value_in_a_tools_json_is_the_value_that_it_spells():
    message = Message(Role.TOOL, json.dumps({"to": "zoë@example.org"}))
    [(start, end, _)] = Masker(["email"], {}, ()).find(message, KnownValues())
    assert value_of(message.text[start:end], message) == "zoë@example.org"


def test_two_values_never_share_a_stand_in():
    first, second = (MaskedValue("email", value, Reach.ANYWHERE) for value in ("a@b.org", "c@d.org"))
    stand_in, stand_ins = StandIns(b"key").add(first), StandIns(b"key")
    stand_ins.add(second, tag=stand_in[7:-1])
    assert stand_ins.restore(f"{stand_ins.add(first)} {stand_in}") == "a@b.org c@d.org"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mask": ["passport"]}, "credit_card"),
        ({"mask_refuse": ["creditcard"]}, "credit_card"),
        ({"mask_patterns": {"Employee ID": "x"}}, "small letters"),
        ({"mask_patterns": {"employee": "x*"}}, "empty text"),
    ],
)
def test_a_mistake_in_the_settings_is_named(settings, message):
    with pytest.raises(ValidationError, match=message):
        InputSettings(**settings)
