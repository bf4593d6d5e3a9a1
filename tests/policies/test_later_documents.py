"""What follows a `---` line is laid over what came before."""

import pytest

from sluicegate.core import PolicyError
from sluicegate.policies.loading import load_policies

FIRST = "---\ntenants: {shop: {mode: log, input: {allow: [one], history: block}}}\n"


def loaded(tmp_path, text):
    (tmp_path / "policy.yaml").write_text(text)
    return load_policies(tmp_path / "policy.yaml")


def test_maps_merge_and_lists_replace(tmp_path):
    shop = loaded(tmp_path, FIRST + "---\ntenants:\n  shop:\n    input: {allow: [two]}\n---\n").tenant("shop")
    assert (shop.mode, shop.input.allow, shop.input.history) == ("log", ("two",), "block")


@pytest.mark.parametrize(
    ("text", "place"),
    [(FIRST + "---\nwords\n", ":4:"), (FIRST + "---\nmoed: log\n", ":4:"), ("---\n", ":1:")],
)
def test_a_mistake_names_its_line(tmp_path, text, place):
    with pytest.raises(PolicyError, match=place):
        loaded(tmp_path, text)
