"""The HTTP side: who is calling, where the request goes, and how the reply gets back."""

from sluicegate.proxy.app import Proxy
from sluicegate.proxy.guardrails import Siblings

__all__ = ["Proxy", "Siblings"]
