"""The `server` section."""

from sluicegate.core.setting_types import Many, PolicyPath, Seconds, Section


class ServerSettings(Section):
    """Read once, at start."""

    tls_cert: PolicyPath | None = None
    """A PEM certificate chain. With it, both ports serve HTTPS."""
    tls_key: PolicyPath | None = None
    """The certificate's private key, unless it is in the same file."""
    admin_host: str | None = None
    """The address of the admin port. Unset, it is `--host`."""
    drain_timeout: Seconds = 30
    """Seconds that open requests get to finish after SIGTERM."""
    onnx_providers: Many[str] = ("CPUExecutionProvider",)
    """ONNX Runtime providers for the deep stage, in order of preference."""
