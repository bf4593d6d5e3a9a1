"""The examples of docs/guides/filters.md, installed as a package and run through the proxy."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.gates import Answer
from support.sdk_clients import BAD_REQUEST, WAYS, Ask

from sluicegate.core import PolicyError

GUIDE = (Path(__file__).parents[2] / "docs" / "guides" / "filters.md").read_text(encoding="utf-8")
LINES = """
from sluicegate.core import Finding

class Lines:
    pattern = r"[^\\n]+"
    action = "flag"

    def check(self, text, context):
        start = text.find("grey heron")
        return [Finding("any name", "seen", 1.0, start, start + 10)] if start >= 0 else []
"""

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The guide's files as they stand, installed by pip, and two more filters."""
    project, site = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("site")
    for code in blocks("python"):
        (project / code.split()[1]).write_text(code)
    (project / "pyproject.toml").write_text(blocks("toml")[0])
    install = ["install", "--quiet", "--no-index", "--no-build-isolation", "--target", site, project]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    (site / "lines.py").write_text(LINES)
    with next(site.glob("*.dist-info/entry_points.txt")).open("a") as entry_points:
        entry_points.write("lines = lines:Lines\nbroken = not_installed:Filter\n")
    return site


@pytest.fixture(autouse=True)
def installed(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    yield
    for module in site.glob("*.py"):
        sys.modules.pop(module.stem, None)


@pytest.mark.parametrize("way", WAYS, ids=str)
async def test_both_examples_act_through_the_proxy(way, serve, upstream):
    proxy = await serve(yaml.safe_load(blocks("yaml")[0])["defaults"])
    with pytest.raises(BAD_REQUEST):
        await way.ask(proxy.origin, Ask("When does Falcon ship?"))
    upstream.say("ORD-111111 is packed with ORD-222222.")
    reply = await way.ask(proxy.origin, Ask("Where is ORD-111111?"))
    assert reply.content == "ORD-111111 is packed with [redacted]."


@pytest.mark.parametrize("lead", [0, 1020, 2043, 5000])
def test_a_long_match_is_held_and_checked_in_windows(lead):
    text = "é" * (lead // 2) + " grey heron" + " and so on" * 300
    answer = Answer(text, filters={"lines": {}})
    assert answer.rules == ["lines.seen"] and "grey" not in answer.sent
    assert text[answer.findings[0].start : answer.findings[0].end] == "grey heron"


async def test_a_class_may_declare_its_default_action(serve, upstream):
    proxy = await serve({"output": {"filters": {"lines": {}}}})
    upstream.say("There is a grey heron.")
    reply = await WAYS[0].ask(proxy.origin)
    assert reply.content == "There is a grey heron."
    assert (await proxy.event(reply)).verdict.action == "flag"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("output: {filters: {order: {}}}", "did you mean 'orders'"),
        ("output: {filters: {orders: {}}}", "'orders'.*'prefix'"),
        ("output: {filters: {orders: {prefix: '('}}}", "not a valid RE2 pattern"),
        ("output: {filters: {orders: {prefix: A}}, actions: {orders.not_mentiond: flag}}", "not_mentioned"),
        ("output: {filters: {codename: {word: A}}}", "needs a `pattern` and a `check` method"),
        ("input: {filters: {orders: {prefix: A}}}", "needs a `scan` method"),
        ("output: {filters: {broken: {}}}", "cannot be imported.*not_installed"),
        ("output: {filters: {secret: {}}}", "built-in"),
    ],
)
async def test_a_filter_that_cannot_work_is_a_load_error(engine, make_policy, settings, message):
    with pytest.raises(PolicyError, match=message):
        engine.prepare([make_policy(settings)])
