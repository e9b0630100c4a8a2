"""One client's connection to the proxy.

h11 reads the requests. Each is then made again with http.client, where it is recorded or played like any
other, so the proxy has no matching, redaction or cassette code of its own.
"""

import base64
import hmac
import http.client
import socket
import ssl
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Protocol
from urllib.parse import SplitResult, urlsplit

import h11

from evalkit.capture import session
from evalkit.capture.determinism import task_ids
from evalkit.capture.network import websockets
from evalkit.capture.network.proxy import authority
from evalkit.capture.network.proxy.upstreams import Upstreams, is_readable
from evalkit.model import Engine

# These headers are about one connection, so a proxy does not pass them on.
_HOP_BY_HOP = {
    "connection",
    "keep-alive",
    "proxy-connection",
    "proxy-authorization",
    "transfer-encoding",
    "te",
}
_TLS_HANDSHAKE = b"\x16"  # the first byte of a TLS connection
_PREAMBLE = b"EVALKIT "
_MAX_HEAD_BYTES = 2**20
_READ_BYTES = 2**16


class ProxySettings(Protocol):
    """What a relay needs to know about its proxy. `listener.Proxy` has these."""

    url: str
    login: str
    folder: Path
    engines_by_prefix: dict[str, Engine]
    trusted_files: tuple[str, ...]

    def user_proxy_for(self, url: SplitResult) -> SplitResult | None:
        """Return the user's own proxy for this URL, if there is one."""


class Relay:
    """Passes one client's requests upstream, and the responses back."""

    def __init__(self, proxy: ProxySettings, client: socket.socket) -> None:
        self._proxy = proxy
        self._client = client
        self._tunnel_origin = ""  # set once the client has asked for a tunnel
        self._upstreams = Upstreams(proxy.trusted_files, proxy.user_proxy_for)

    def serve(self) -> None:
        """Answer requests until the client or a server ends the connection."""
        task_ids.current.get().client_waits = self._client_waits
        # A failure upstream reaches the client as a connection that is closed, live and at replay alike.
        with suppress(OSError, ValueError, h11.ProtocolError, http.client.HTTPException):
            self._read_preamble()
            while self._serve_request():
                pass
        self._client.close()
        self._upstreams.close()

    def _read_preamble(self) -> None:
        """Read the line with which node_preload.cjs says where a connection was meant to go, if any."""
        if self._client.recv(len(_PREAMBLE), socket.MSG_PEEK | socket.MSG_WAITALL) != _PREAMBLE:
            return
        with self._client.makefile("rb", buffering=0) as file:
            _, login, origin = file.readline(_MAX_HEAD_BYTES).split()
        if hmac.compare_digest(login, self._proxy.login.encode()):
            self._tunnel_origin = origin.decode()

    def _serve_request(self) -> bool:
        """Answer one request, and return whether the connection can take another."""
        parser = h11.Connection(h11.SERVER, max_incomplete_event_size=_MAX_HEAD_BYTES)
        head, body = self._receive(parser)
        if head is None:
            return False
        target = head.target.decode("latin-1")
        url = self._upstream_url(head, target)
        if url is None:
            challenge = [("Proxy-Authenticate", "Basic"), ("Content-Length", "0")]
            self._send(parser, h11.Response(status_code=407, headers=challenge))
            self._send(parser, h11.EndOfMessage())
        elif head.method == b"CONNECT":
            self._send(parser, h11.Response(status_code=200, headers=[]))
            self._open_tunnel(target)
            return True
        elif websockets.is_handshake(tuple(self._headers_to_pass_on(head).items())):
            self._pass_websocket_on(head, url)
        else:
            response = self._upstreams.ask(head.method.decode(), url, self._headers_to_pass_on(head), body)
            self._send_response(parser, response)
        return parser.our_state is h11.DONE

    def _pass_websocket_on(self, head: h11.Request, url: str) -> None:
        """Let a WebSocket through unrecorded. At replay, its service must be one that stays live."""
        current = session.current()
        if not current.allowed.url(url):
            current.escaped(urlsplit(url).netloc, websockets.NOT_RECORDED)
            if not current.live:
                return
        pairs = [pair for pair in head.headers.raw_items() if not pair[0].lower().startswith(b"proxy-")]
        header_lines = b"".join(b"%b: %b\r\n" % pair for pair in pairs)
        self._upstreams.splice(self._client, head.method.decode(), url, header_lines)

    def _receive(self, parser: h11.Connection) -> tuple[h11.Request | None, bytes]:
        """Return the head and the body of the next request. There is no head if the client has hung up."""
        head = None
        body = bytearray()
        while True:
            event = parser.next_event()
            if isinstance(event, h11.EndOfMessage | h11.ConnectionClosed):
                return head, bytes(body)
            if isinstance(event, h11.Request):
                head = event
            elif isinstance(event, h11.Data):
                body += event.data
            else:  # the parser needs more data
                if parser.they_are_waiting_for_100_continue:
                    self._send(parser, h11.InformationalResponse(status_code=100, headers=[]))
                parser.receive_data(self._client.recv(_READ_BYTES))

    def _upstream_url(self, head: h11.Request, target: str) -> str | None:
        """Return where a request is meant to go, or None for a client that this run did not start."""
        if self._tunnel_origin:
            return self._tunnel_origin + target
        path = target.removeprefix(self._proxy.url)
        if self._has_logged_in(head) and path == target:
            return target
        for prefix, engine in self._proxy.engines_by_prefix.items():
            if hmac.compare_digest(path[: len(prefix)].encode(), prefix.encode()):
                rest = path[len(prefix) :]
                if rest.startswith("/"):
                    return engine.url.rstrip("/") + rest
                return engine.url + rest
        return None

    def _has_logged_in(self, head: h11.Request) -> bool:
        authorization = dict(head.headers).get(b"proxy-authorization", b"")
        _, _, credentials = authorization.partition(b" ")
        return hmac.compare_digest(credentials, base64.b64encode(self._proxy.login.encode()))

    def _open_tunnel(self, host_and_port: str) -> None:
        """Go on as if we were that server, with a certificate for its name if the client speaks TLS."""
        if self._client.recv(1, socket.MSG_PEEK) != _TLS_HANDSHAKE:  # Node tunnels plain HTTP too
            self._tunnel_origin = f"http://{host_and_port}"
            return
        self._tunnel_origin = f"https://{host_and_port}"
        host = urlsplit(self._tunnel_origin).hostname or ""
        context = authority.server_context(host, self._proxy.folder)
        try:
            self._client = context.wrap_socket(self._client, server_side=True)
        except ssl.SSLError:
            session.current().escaped(host_and_port, refusal_advice(sys.platform))
            raise

    def _headers_to_pass_on(self, head: h11.Request) -> dict[str, str]:
        headers: dict[str, str] = {}
        for raw_name, raw_value in head.headers.raw_items():
            name = raw_name.decode()
            value = raw_value.decode("latin-1")
            names_our_proxy = name.lower() == "host" and value in self._proxy.url
            if name.lower() in _HOP_BY_HOP or names_our_proxy:
                continue
            if name in headers:
                value = f"{headers[name]}, {value}"
            headers[name] = value
        return headers

    def _send_response(self, parser: h11.Connection, response: http.client.HTTPResponse) -> None:
        with closing(response):
            headers = []
            for name, value in response.getheaders():
                if name.lower() not in _HOP_BY_HOP:
                    one_line = " ".join(value.split())
                    headers.append((name.encode(), one_line.encode("latin-1")))
            reason = response.reason.encode("latin-1")
            self._send(parser, h11.Response(status_code=response.status, reason=reason, headers=headers))
            while piece := response.read1(_READ_BYTES):
                self._send(parser, h11.Data(piece))
        self._send(parser, h11.EndOfMessage())

    def _send(self, parser: h11.Connection, event: h11.Event) -> None:
        data = parser.send(event)
        if data:
            self._client.sendall(data)

    def _client_waits(self) -> bool:
        """Return whether the client still waits. If so it sends nothing; if it gave up, it closed its end."""
        return not is_readable(self._client)


def refusal_advice(platform: str) -> str:
    """Say what to do about a client that does not trust the proxy."""
    advice = (
        "a client refused the proxy's certificate. "
        "Let it trust the certificates that the variable SSL_CERT_FILE names"
    )
    if platform in ("darwin", "win32"):
        return f"{advice}. Go ignores that variable on this system, so give its engine a `base_url_env`"
    return advice
