"""The manual's links lead somewhere, and its policy examples load."""

import re
from pathlib import Path

import pytest

from sluicegate.policies.loading import load_policies

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LITELLM_CONFIG = re.compile("guardrails:|model_list:|streaming_")  # the interop tests run these


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def prose(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def policy_examples():
    for page in PAGES:
        # That guide's example needs its own package, which test_own_filters.py installs.
        if name_of(page) != "docs/guides/filters.md":
            blocks = CODE_BLOCK.findall(page.read_text(encoding="utf-8"))
            for number, text in enumerate((text for kind, text in blocks if kind == "yaml"), 1):
                if not LITELLM_CONFIG.match(text):
                    yield pytest.param(text, id=f"{name_of(page)}:{number}")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    assert {target for target, _ in links(index)} | {index} >= set(ROOT.glob("docs/**/*.md"))


@pytest.mark.parametrize("text", list(policy_examples()))
def test_policy_examples_load(text, tmp_path):
    for name in re.findall(r"[\w/.]+\.npz", text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "policies.yaml").write_text(text, encoding="utf-8")
    load_policies(tmp_path / "policies.yaml")
