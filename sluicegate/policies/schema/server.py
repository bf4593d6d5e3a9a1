"""The `server` section."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, IPvAnyNetwork, StringConstraints
from yarl import URL

from sluicegate.core.setting_types import Many, Name, PolicyPath, Seconds, Section, Text
from sluicegate.core.settings import Variable
from sluicegate.policies.schema.session import HeaderName

OperatorRole = Literal["view", "review", "admin"]

LIVE_SERVER_KEYS = {"allow_origins", "operators", "sign_in"}  # those that a reload applies


def _origin(text: str) -> str:
    """As a browser writes it."""
    url = URL(text.strip())
    if url.scheme not in ("http", "https") or not url.host or "*" in text or url.path_qs not in ("", "/"):
        raise ValueError("expected an origin such as https://app.example.com, with no path or wildcard")
    return f"{url.scheme}://{url.host_port_subcomponent}"


class OperatorSettings(Section):
    role: OperatorRole
    """`view` sees no text. `review` also reads, labels and tries text. `admin` also unblocks and erases."""
    tenants: Many[Name]
    """The tenants whose records this operator may reach, or `"*"` for all."""
    token_env: Variable | None = None
    """The variable that holds this operator's token. Unset, they come only through `sign_in`."""


class SignInSettings(Section):
    header: HeaderName
    """The header in which a sign-in proxy names the user, such as `X-Forwarded-Email`."""
    proxies: Annotated[Many[IPvAnyNetwork], Field(min_length=1)]
    """That proxy's addresses or networks. From anywhere else, the header is ignored."""
    sign_out_url: Annotated[str, StringConstraints(pattern=r"^(https?://|/)")] | None = None
    """Where **Sign out** leads, such as `/oauth2/sign_out`."""


class ServerSettings(Section):
    """Read once, at start, except for `allow_origins`, `operators` and `sign_in`."""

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
    operators: dict[Text, OperatorSettings] = Field(default_factory=dict)
    """The console's users by name, beside the admin token. With any, `/metrics` needs a token too."""
    sign_in: SignInSettings | None = None
    """Let a proxy in front of the admin port say which operator is calling."""
    onnx_providers: Many[str] = ("CPUExecutionProvider",)
    """ONNX Runtime providers for the deep stage, in order of preference."""
