"""The requests that the proxy answers itself. No message quotes traffic, a key or the upstream's address."""

from sluicegate.apis.jsonio import Json, TooLarge
from sluicegate.core import DetectorError, InputError, Overloaded

NO_RETRY = {"x-should-retry": "false"}


class HttpError(Exception):
    def __init__(self, status: int, code: str, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.message = message
        self.headers = headers or {}
        self.extra: Json = {}  # beside the error object

    @property
    def is_verdict(self) -> bool:
        """The policy did its job; nothing went wrong."""
        return self.code in ("content_filter", "session_blocked")


def unreadable(error: InputError) -> HttpError:
    if isinstance(error, TooLarge):
        return HttpError(413, "request_too_large", str(error))
    return HttpError(400, "invalid_request", str(error))


def own_trouble(error: BaseException | None) -> HttpError:
    """A fault of ours is never dressed as an attack."""
    if isinstance(error, Overloaded):
        code, message = "overloaded", "Sluicegate has too much to check just now."
    elif isinstance(error, DetectorError):
        code, message = "detector_unavailable", "One of Sluicegate's checks gave no answer."
    else:
        code, message = "internal_error", "Sluicegate failed while checking this exchange."
    return HttpError(503, code, f"{message} Try again.", {"Retry-After": "1"})
