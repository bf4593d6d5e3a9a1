"""A tenant's own patterns, matched against each view of a request."""

from collections.abc import Sequence

from sluicegate.core import Finding, Role
from sluicegate.core.patterns import compile_pattern
from sluicegate.filters.base import View


class TenantPatterns:
    def __init__(self, patterns: Sequence[tuple[str, str]]) -> None:
        """Each pattern is its id and its regular expression."""
        self._patterns = [(rule, compile_pattern(regex)) for rule, regex in patterns]

    def scan(self, view: View, role: Role) -> list[Finding]:
        """The first match of each pattern. RE2 lets go of the GIL, so a long text is read whole."""
        data = view.text.encode() if self._patterns else b""
        findings = []
        for rule, pattern in self._patterns:
            if match := pattern.search(data):
                start, end = (len(data[:at].decode(errors="ignore")) for at in match.span())
                findings.append(Finding("pattern", rule, 1.0, *view.origin(start, end), view=view.name))
        return findings
