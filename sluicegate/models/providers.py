"""Which ONNX Runtime providers a model runs on."""

from collections.abc import Sequence

import onnxruntime

from sluicegate.core import ModelError
from sluicegate.core.settings import unknown


def usable_providers(wanted: Sequence[str]) -> list[str]:
    """Raises if none is available, where ONNX Runtime would silently use the CPU."""
    available = onnxruntime.get_available_providers()
    if not (usable := [provider for provider in wanted if provider in available]):
        raise ModelError(unknown("ONNX Runtime provider", ", ".join(wanted), available))
    return usable
