"""Failures that callers are expected to handle. Messages name the cause and never quote traffic."""


class InputError(ValueError):
    """A file, row or argument that a user brought cannot be used."""


class PolicyError(InputError):
    """A policy cannot be loaded."""


class ModelError(InputError):
    """A model is missing, unreadable or fails its self-test."""


class DetectorError(RuntimeError):
    """A detector failed or timed out. The text must never count as clean."""

    @staticmethod
    def wrapping(error: BaseException) -> "DetectorError":
        """Of another library's error only the type is kept, since its message may quote traffic."""
        if isinstance(error, DetectorError):
            return error
        wrapped = DetectorError(f"a detector raised {type(error).__name__}")
        wrapped.__cause__ = error
        return wrapped


class Overloaded(DetectorError):
    """A bounded queue is full."""
