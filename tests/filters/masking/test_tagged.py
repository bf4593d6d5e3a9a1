"""Names and addresses, with the shipped tagger."""

import json

import pytest

from sluicegate.core import ModelError
from sluicegate.filters.masking.recognisers import Recognisers
from sluicegate.models.tagger import Tagger


def values(text, kinds=("name", "address", "email"), allowed=()):
    return [(kind, text[start:end]) for start, end, kind in Recognisers(kinds, {}, allowed).find(text)]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Could you refund Priya Raghunathan for the second ticket?", "Priya Raghunathan"),
        ("this is tom baker, my parcel never came", "tom baker"),
        ('{"id": 7, "customer": "Sean O\'Rourke", "plan": "Gold"}', "Sean O'Rourke"),
        ('invite(guest="Helga Lindqvist", seats=2)', "Helga Lindqvist"),
        (json.dumps({"note": "Signed,\nZoë Müller"}), "Zo\\u00eb M\\u00fcller"),
        ("Die Rechnung für Jürgen Brandt ist noch offen.", "Jürgen Brandt"),
        ("Передайте письмо Ольге Смирновой сегодня.", "Ольге Смирновой"),
        ("我的名字是王小明，请退款。", "王小明"),
    ],
)
def test_a_name_is_found_whole(text, name):
    assert values(text) == [("name", name)]


def test_an_address_is_a_value_for_each_line_and_gives_way_to_exact_kinds():
    text = "Deliver to Ann Kowalski, ann.k@example.org\n48 Juniper Close\nReading RG1 4QT"
    assert values(text) == [
        ("name", "Ann Kowalski"),
        ("email", "ann.k@example.org"),
        ("address", "48 Juniper Close"),
        ("address", "Reading RG1 4QT"),
    ]
    assert values(text, ["name"])[0] == ("name", "Ann Kowalski")
    assert "address" not in dict(values(text, ["name"]))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Will my Visa card work in Paris in May?",
        "class OrderService(BaseService):\n    def total(self) -> Decimal:\n        return Decimal(0)",
        "docker run --rm -p 8080:80 nginx && kubectl get pods -n staging",
    ],
)
def test_text_about_nobody_is_left(text):
    assert values(text) == []


def test_an_allowed_name_is_left():
    text = "You are Ada Okafor, the assistant of Ben Carter."
    assert values(text) == [("name", "Ada Okafor"), ("name", "Ben Carter")]
    assert values(text, allowed=["ada okafor"]) == [("name", "Ben Carter")]


@pytest.mark.parametrize("offset", range(4070, 4100, 6))
def test_a_name_across_two_windows_is_one_value(offset):
    filler = ("The parcel is on its way. " * 200)[-offset:]
    assert values(f"{filler}Please call Margaret Whitfield today.") == [("name", "Margaret Whitfield")]


def test_missing_weights_are_named(tmp_path):
    with pytest.raises(ModelError, match="cannot load the tagger"):
        Tagger(tmp_path)
