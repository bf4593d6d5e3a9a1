"""The `server` section."""

from typing import Annotated

from pydantic import AfterValidator, Field, IPvAnyNetwork
from yarl import URL

from sluicegate.core.setting_types import Many, PolicyPath, Seconds, Section

LIVE_SERVER_KEYS = {"allow_origins"}  # those that a reload applies


def _origin(text: str) -> str:
    """As a browser writes it."""
    url = URL(text.strip())
    if url.scheme not in ("http", "https") or not url.host or "*" in text or url.path_qs not in ("", "/"):
        raise ValueError("expected an origin such as https://app.example.com, with no path or wildcard")
    return f"{url.scheme}://{url.host_port_subcomponent}"


class ServerSettings(Section):
    """Read once, at start, except for `allow_origins`."""

    tls_cert: PolicyPath | None = None
    """A PEM certificate chain. With it, both ports serve HTTPS."""
    tls_key: PolicyPath | None = None
    """The certificate's private key, unless it is in the same file."""
    admin_host: str | None = None
    """The address of the admin port. Unset, it is `--host`."""
    shutdown_delay: Annotated[float, Field(ge=0)] = 0
    """Seconds to go on serving after SIGTERM, with `/readyz` failing, while a load balancer turns away."""
    drain_timeout: Seconds = 30
    """Seconds that open requests then get to finish."""
    memory_mb: Annotated[int, Field(ge=64)] = 512
    """The memory that each worker's open requests may take. Past it, large ones wait or are refused."""
    allow_origins: Many[Annotated[str, AfterValidator(_origin)]] = ()
    """Web pages that may call the proxy from a browser, such as `https://app.example.com`."""
    weights: PolicyPath | None = None
    """A bundle that `sluicegate train` wrote, to use in place of the shipped classifiers."""
    trusted_proxies: Many[IPvAnyNetwork] = ()
    """Addresses or networks, such as `10.0.0.0/8`, whose `X-Forwarded-For` gives the client's address."""
    onnx_providers: Many[str] = ("CPUExecutionProvider",)
    """ONNX Runtime providers for the deep stage, in order of preference."""
