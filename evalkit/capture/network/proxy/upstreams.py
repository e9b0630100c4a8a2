"""The proxy's connections to the real servers, through the user's own proxy if there is one."""

import base64
import http.client
import select
import socket
import ssl
from collections.abc import Callable
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from evalkit.capture import session
from evalkit.capture.nested_calls import within_call
from evalkit.capture.network.allowed import address_of
from evalkit.capture.network.proxy import authority

_READ_BYTES = 2**16


class Upstreams:
    """The connections that are made for one client."""

    def __init__(
        self, trusted_files: tuple[str, ...], user_proxy_for: Callable[[SplitResult], SplitResult | None]
    ) -> None:
        self._trusted_files = trusted_files
        self._user_proxy_for = user_proxy_for
        self._by_origin: dict[str, http.client.HTTPConnection] = {}

    def ask(self, method: str, url: str, headers: dict[str, str], body: bytes) -> http.client.HTTPResponse:
        """Make a request with http.client, where it is recorded or played."""
        parts = urlsplit(url)
        user_proxy = self._user_proxy_for(parts)
        target = _target_of(url)
        if user_proxy and parts.scheme == "http":  # many proxies open tunnels to port 443 only
            target = _origin_of(parts) + target
            headers = headers | _login_headers(user_proxy)
        upstream = self._connection_for(parts, user_proxy)
        upstream.request(method, target, body or None, headers)
        return upstream.getresponse()

    def splice(self, client: socket.socket, method: str, url: str, header_lines: bytes) -> None:
        """Send a request's head straight to its server. Then copy bytes both ways, until either side ends."""
        host, port = address_of(url)
        with within_call():
            server = socket.create_connection((host, port))
        if url.startswith("https:"):
            server = self._context_for(url).wrap_socket(server, server_hostname=host)
        with server:
            server.sendall(
                f"{method} {_target_of(url)} HTTP/1.1\r\n".encode("latin-1") + header_lines + b"\r\n"
            )
            _copy_both_ways(client, server)

    def close(self) -> None:
        """Close them all."""
        for upstream in self._by_origin.values():
            upstream.close()

    def _connection_for(self, url: SplitResult, user_proxy: SplitResult | None) -> http.client.HTTPConnection:
        origin = _origin_of(url)
        upstream = self._by_origin.get(origin)
        if upstream:
            if upstream.sock and is_readable(upstream.sock):
                upstream.close()  # the server has hung up since the last request
            return upstream
        server: Any = user_proxy or url
        if url.scheme == "https":
            context = self._context_for(origin)
            upstream = http.client.HTTPSConnection(server.hostname, server.port, context=context)
            if user_proxy:
                upstream.set_tunnel(url.hostname or "", url.port, _login_headers(user_proxy))
        else:
            upstream = http.client.HTTPConnection(server.hostname, server.port)
        self._by_origin[origin] = upstream
        return upstream

    def _context_for(self, url: str) -> ssl.SSLContext:
        if self._trusted_files or session.current().allowed.url(url):
            return authority.upstream_context(self._trusted_files or authority.find_trusted_files())
        # Loading certificates takes 20 ms, and a replay connects to no one.
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def is_readable(sock: Any) -> bool:
    """Return whether a socket has something to read, or has been closed."""
    readable, _, _ = select.select([sock], [], [], 0)
    return bool(readable)


def _copy_both_ways(client: socket.socket, server: socket.socket) -> None:
    while True:
        for source in select.select([client, server], [], [])[0]:
            source.setblocking(False)  # TLS may have sent something other than data
            try:
                data = source.recv(_READ_BYTES)
            except ssl.SSLWantReadError:
                continue
            finally:
                source.setblocking(True)
            if not data:
                return
            (server if source is client else client).sendall(data)


def _origin_of(url: SplitResult) -> str:
    return f"{url.scheme}://{url.netloc}"


def _target_of(url: str) -> str:
    """Return a URL's path and query, as they are written."""
    target = url[len(_origin_of(urlsplit(url))) :]
    return target if target.startswith("/") else f"/{target}"


def _login_headers(user_proxy: SplitResult) -> dict[str, str]:
    """Return the header that logs in to the user's proxy, if its URL has a login."""
    login = unquote(user_proxy.netloc.rpartition("@")[0])
    if not login:
        return {}
    credentials = base64.b64encode(login.encode()).decode()
    return {"Proxy-Authorization": f"Basic {credentials}"}
