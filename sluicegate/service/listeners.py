"""The listening sockets. They are bound before any worker starts, and outlive one that dies."""

import socket
import ssl
from ipaddress import ip_address

import structlog

from sluicegate.core import InputError, PolicyError
from sluicegate.policies.reloading import FileWatch
from sluicegate.policies.schema import ServerSettings
from sluicegate.policies.tenants import PolicySet

BACKLOG = 4096


class Listeners:
    def __init__(self, host: str, port: int, admin_port: int, workers: int, server: ServerSettings) -> None:
        self._server = server
        self._certificate = FileWatch([path for path in (server.tls_cert, server.tls_key) if path])
        self.tls = tls_context(server)
        # Bound alone first: a shared port would let a second instance in unnoticed.
        self.proxy = [_listen(host, port)]
        address, port = self.proxy[0].getsockname()[:2]
        if workers > 1:
            # A socket each, so that the kernel spreads connections evenly.
            self.proxy.pop().close()
            self.proxy = [_listen(address, port, shared=True) for _ in range(workers)]
        # Where a worker gets the guardrail calls that its siblings pass on.
        self.private = [_listen("127.0.0.1", 0) for _ in range(workers)] if workers > 1 else []
        self.private_urls = [f"http://127.0.0.1:{own.getsockname()[1]}" for own in self.private]
        self.admin = _listen(server.admin_host or host, admin_port)
        self.loopback = ip_address(address).is_loopback
        self.url, self.admin_url = self._url(self.proxy[0]), self._url(self.admin)

    def check(self, policies: PolicySet) -> None:
        upstream = policies.defaults.upstream
        if policies.keyless and upstream and upstream.key_variables and not self.loopback:
            raise PolicyError(
                "anyone who can reach this port could spend the upstream key: list `tenants` with keys, "
                "remove each `api_key_env` under `upstream`, or listen on 127.0.0.1"
            )

    def follow_certificate(self) -> None:
        """New connections get a certificate that has been renewed, if it loads."""
        if self.tls and self._certificate.has_changed():
            try:
                tls_context(self._server)  # a failure would leave the context in use half changed
                self.tls.load_cert_chain(str(self._server.tls_cert), self._server.tls_key)
            except (PolicyError, OSError) as error:
                structlog.get_logger().error("certificate_rejected", error=str(error))
            else:
                structlog.get_logger().info("certificate_reloaded")

    def close(self, keep: tuple[socket.socket, ...] = ()) -> None:
        for listener in (*self.proxy, *self.private, self.admin):
            if listener not in keep:
                listener.close()

    def _url(self, listener: socket.socket) -> str:
        host, port = listener.getsockname()[:2]
        return f"{'https' if self.tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def _listen(host: str, port: int, shared: bool = False) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=BACKLOG, reuse_port=shared)
    except OSError as error:
        raise InputError(f"cannot listen on {host} port {port}: {error.strerror}") from None


def tls_context(server: ServerSettings) -> ssl.SSLContext | None:
    if server.tls_cert is None:
        if server.tls_key:
            raise PolicyError("server.tls_key needs server.tls_cert")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(server.tls_cert, server.tls_key)
    except OSError as error:
        raise PolicyError(f"cannot load the certificate {server.tls_cert} and its key: {error}") from None
    return context
