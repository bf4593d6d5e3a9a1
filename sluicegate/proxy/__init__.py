"""The HTTP side: who is calling, where the request goes, and how the reply gets back."""

from sluicegate.proxy.app import Proxy
from sluicegate.proxy.guardrails import Siblings
from sluicegate.proxy.quotas import Quotas
from sluicegate.proxy.tallies import Tallies

__all__ = ["Proxy", "Quotas", "Siblings", "Tallies"]
