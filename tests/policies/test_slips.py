import textwrap

import pytest

from sluicegate.core import PolicyError
from sluicegate.policies.loading import load_policies

# Each puts its value on the file's fifth line.
REGEXES = {
    "input": ("input:\n  patterns:\n  - id: a\n    regex: ", lambda own: own.input.patterns[0].regex),
    "output": ("output:\n  patterns:\n  - id: a\n    regex: ", lambda own: own.output.patterns[0].regex),
    "mask": ("input:\n\n  mask_patterns:\n    kind: ", lambda own: own.input.mask_patterns["kind"]),
    "rule": (
        "tools:\n  rules:\n  - require:\n     to:\n      regex: ",
        lambda own: own.tools.rules[0].require["to"].regex,
    ),
}
TOOLS = {
    "allow": ("tools:\n\n\n    allow: ", lambda own: own.tools.allow),
    "trusted": ("tools:\n\n\n    trusted: ", lambda own: own.tools.trusted),
    "rule": ("tools:\n  rules:\n  - id: a\n    tool: ", lambda own: own.tools.rules[0].tool),
}


@pytest.fixture
def load(tmp_path):
    def load(defaults, rest=""):
        path = tmp_path / "p.yaml"
        path.write_text(f"defaults:\n{textwrap.indent(defaults, '  ')}\n{rest}", "utf-8")
        return load_policies(path)

    return load


def indented(value):
    return value.replace("\n", "\n        ")


@pytest.fixture(params=REGEXES)
def regex(request, load):
    opening, read = REGEXES[request.param]
    closing = "\n    id: a\n    tool: send" if request.param == "rule" else ""
    return lambda value: read(load(opening + indented(value) + closing).defaults)


@pytest.fixture(params=TOOLS)
def tools(request, load):
    opening, read = TOOLS[request.param]
    return lambda value: read(load(opening + indented(value)).defaults)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r'"\bfalcon\b"', r"\bfalcon\b"),
        (r'"\b[A-Z]+\\[\b"', r"\b[A-Z]+\[\b"),
        (">\nfalcon", "falcon"),
        ("|\nfalcon|osprey", "falcon|osprey"),
        ("|+\nfalcon\n\n", "falcon"),
        (">\nproject\nfalcon", "project falcon"),
        (">\n(^| )falcon( |$)\n\n", "(^| )falcon( |$)"),
    ],
)
def test_a_regex_is_read_as_it_was_meant(regex, written, meant):
    assert regex(written) == meant


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *((path, path) for path in ("/etc/passwd", "/admin/", "/assets/img", "/a/b/i", r"/\d+/", "(/a/i)")),
        *((quote, quote) for quote in ("“[^”]{80,}”", "“.+”", "“a”|“b”", "(‘falcon’)")),
        (r'"falcon\n"', "falcon\n"),
        ("|-\nproject\nfalcon", "project\nfalcon"),
        (r'"a[\x08\t]"', "a[\b\t]"),
        (r'".\x08"', ".\b"),
        (r'"\e\\[2J|\x08"', "\x1b\\[2J|\b"),
    ],
)
def test_a_regex_that_only_looks_like_a_slip_is_kept(regex, written, meant):
    assert regex(written) == meant


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("/falcon/i", "slashes"),
        (r"/a\/b/gi", "slashes"),
        ("/^falcon$/", "slashes"),
        (r'"/\bfalcon\b/"', "slashes"),
        ("‘falcon’", "curly quotes"),
        (r"“TK-\d{6}”", "curly quotes"),
        ("|\nfalcon\nosprey", "line breaks"),
        (">\nfalcon|\nosprey", "line breaks"),
        (">-\nfalcon\n|osprey", "line breaks"),
        (r'"TK-\d"', "single quotes"),
    ],
)
def test_a_regex_in_doubt_is_refused(regex, written, cause):
    with pytest.raises(PolicyError, match=rf"p\.yaml:[56]: .*{cause}"):
        regex(written)


@pytest.mark.parametrize(
    "written",
    [
        "delete_*, drop_[a,b]",
        "delete_*,drop_[a,b],",
        "“delete_*”, ‘drop_[a,b]’",
        "“delete_*, drop_[a,b]”",
        "\n- “delete_*”\n- drop_[a,b]",
        "|\ndelete_*\ndrop_[a,b]",
    ],
)
def test_tools_are_read_as_they_were_meant(tools, written):
    assert tools(written) == ("delete_*", "drop_[a,b]")


@pytest.mark.parametrize("written", ["a b", "a; b", "a|b", "'{a,b}_*'", "['a, b']", "\n- a\n  - b", "“”"])
def test_what_would_match_no_tool_is_refused(tools, written):
    with pytest.raises(PolicyError, match=r"p\.yaml:5: .*a list"):
        tools(written)


@pytest.mark.parametrize("text", ["tools: {allow: a, b}", "input: {mask: email, phone, mode: log}"])
def test_a_list_in_braces_needs_its_brackets(load, text):
    with pytest.raises(PolicyError, match=r"p\.yaml:2: .*\[brackets\]"):
        load(text)


def test_other_empty_keys_are_still_dropped(load):
    assert load("input: {mode: log, allow: }\ntools:\n  trusted:\n  # - a").defaults.input.mode == "log"


@pytest.mark.parametrize(
    ("defaults", "rest", "line"),
    [
        ("tools:\n  allow:\n  # - get_mail", "", 3),
        ("tools: {allow: [a]}", "tenants:\n  own:\n    tools:\n      allow:", 6),
        ("tools: {allow: [a]}", "---\ndefaults:\n  tools:\n    allow:", 6),
    ],
)
def test_an_allow_list_with_nothing_in_it_is_refused(load, defaults, rest, line):
    with pytest.raises(PolicyError, match=rf"p\.yaml:{line}: tools.allow: .*`allow: \[\]`"):
        load(defaults, rest)


def test_a_later_document_can_fill_an_empty_allow_list(load):
    assert load("tools:\n  allow:", "---\ndefaults: {tools: {allow: a}}").defaults.tools.allow == ("a",)


def test_null_keeps_an_inherited_allow_list(load):
    rest = "tenants: {kept: {tools: {allow: null}}, none: {tools: {allow: []}}, same: {tools: }}"
    tenants = load("tools: {allow: [a]}", rest).tenants
    assert [own.tools.allow for own in tenants.values()] == [("a",), (), ("a",)]


def test_curly_quotes_are_dropped_from_what_is_compared_and_kept_in_what_is_shown(load):
    policy = load(
        "upstream: {url: 'http://a.example', routes: [{url: 'http://b.example', models: “small-*”}]}\n"
        "input: {allow: ‘don’t stop’, mask_allow: “*@acme.example”, refusal_message: “No.”}\n"
        "output: {image_hosts: [“cdn.example”]}\n"
        "tools: {rules: [{id: a, tool: pay, require: {“sum”: {max: 1}}}]}"
    ).defaults
    assert policy.upstream.routes[0].models == ("small-*",)
    assert (policy.input.allow, policy.input.mask_allow) == (("don’t stop",), ("*@acme.example",))
    assert (policy.output.image_hosts, list(policy.tools.rules[0].require)) == (("cdn.example",), ["sum"])
    assert policy.input.refusal_message == "“No.”"


def test_curly_quotes_are_named_where_they_make_a_value_invalid(load):
    with pytest.raises(PolicyError, match=r"p\.yaml:2: .*curly quotes"):
        load("mode: “log”")
