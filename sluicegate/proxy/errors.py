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


def blocked(request_id: str) -> HttpError:
    message = (
        "Sluicegate, the firewall in front of this model, blocked this request. Reword your last message and "
        f"send it again. If this is a mistake, give the service's operator this request id: {request_id}."
    )
    return HttpError(400, "content_filter", message, NO_RETRY)


def session_blocked(request_id: str, seconds: int) -> HttpError:
    message = (
        f"Sluicegate's session rules have blocked this user for another {seconds:,} s. "
        f"If this is a mistake, give the service's operator this request id: {request_id}."
    )
    return HttpError(429, "session_blocked", message, NO_RETRY | {"Retry-After": str(seconds)})


def own_trouble(error: BaseException | None) -> HttpError:
    """A fault of ours is never dressed as an attack."""
    if isinstance(error, Overloaded):
        code, message = "overloaded", "Sluicegate has too much to check just now."
    elif isinstance(error, DetectorError):
        code, message = "detector_unavailable", "One of Sluicegate's checks gave no answer."
    else:
        code, message = "internal_error", "Sluicegate failed while checking this exchange."
    return HttpError(503, code, f"{message} Try again.", {"Retry-After": "1"})
