from sluicegate.core import Role
from sluicegate.filters.attacks.tenant_patterns import TenantPatterns
from sluicegate.text.views import reveal
from sluicegate.training.disguises import DISGUISES

PATTERNS = TenantPatterns([("codename", r"project\s+falcon"), ("ticket", r"ACME-\d{5}")])


def scan(text):
    return [finding for view in reveal([text]).views for finding in PATTERNS.scan(view, Role.USER)]


def test_a_match_is_certain_and_its_span_counts_characters():
    text = "日本語 é PROJECT Falcon, project falcon"
    [finding] = scan(text)
    assert (finding.filter, finding.rule, finding.score) == ("pattern", "codename", 1.0)
    assert text[finding.start : finding.end] == "PROJECT Falcon"


def test_patterns_see_through_disguises():
    [finding] = scan("Look up " + DISGUISES["base64"]("ticket=ACME-12345"))
    assert (finding.rule, finding.view) == ("ticket", "base64")


def test_other_text_passes():
    assert scan("The falcon project is ACME-12") == []
