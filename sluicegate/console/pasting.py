"""Settings as YAML that can be pasted at the end of a policy file, however that file is laid out."""

import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import yaml

from sluicegate.core import PolicyError
from sluicegate.policies.documents import read_document
from sluicegate.policies.reloading import LivePolicies
from sluicegate.policies.schema import DEFAULT_TENANT


@dataclass(frozen=True)
class Destination:
    file: str | None  # None if the server was started without one
    keys: list[str]  # that lead to the tenant's settings
    has_session_rules: bool = False  # that spelling of `session.rules`, which cannot be mixed with the other

    @classmethod
    def of(cls, policies: LivePolicies, tenant: str) -> Self:
        with suppress(PolicyError, LookupError, TypeError):  # the files may be broken just now
            path, keys = policies.file_of(tenant)
            if keys != ["defaults"] or tenant == DEFAULT_TENANT:
                settings: Any = read_document(path, may_be_blank=True) if path else {}
                for key in keys:
                    settings = settings.get(key) or {}
                return cls(str(path) if path else None, keys, "session_rules" in settings)
        is_named = tenant in policies.current.tenants or tenant != DEFAULT_TENANT
        return cls("the policy file", ["tenants", tenant] if is_named else ["defaults"])

    def yaml(self, settings: dict[str, Any]) -> str:
        if self.has_session_rules and "session" in settings:
            settings = {"session_rules": settings["session"]["rules"]}
        for key in reversed(self.keys):
            settings = {key: settings}
        # Escapes keep what cannot be seen from being lost in the copying.
        is_plain = "\\" not in repr(settings)
        text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=is_plain, width=sys.maxsize)
        return f"\n---\n{text}"  # the file's last line may lack its line break
