"""One client's connection to the proxy.

h11 reads the requests. Each is then made again with http.client, where it is recorded or played like any
other, so the proxy has no matching, redaction or cassette code of its own.
"""

import base64
import hmac
import http.client
import select
import socket
import ssl
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

import h11

from evalkit.capture import session
from evalkit.capture.determinism import task_ids
from evalkit.capture.network.proxy import authority

if TYPE_CHECKING:
    from evalkit.capture.network.proxy.listener import Proxy

_HOP_BY_HOP = {
    "connection",
    "keep-alive",
    "proxy-connection",
    "proxy-authorization",
    "transfer-encoding",
    "te",
}
_TLS_HANDSHAKE = b"\x16"


class Relay:
    def __init__(self, proxy: "Proxy", client: socket.socket) -> None:
        self.proxy, self.client = proxy, client
        self.origin = ""  # once the client has asked for a tunnel
        self.upstreams: dict[str, http.client.HTTPConnection] = {}

    def serve(self) -> None:
        task_ids.current.get().client_waits = self._client_waits
        # A failure upstream reaches the client as a connection that is closed, live and at replay alike.
        with suppress(OSError, ValueError, h11.ProtocolError, http.client.HTTPException):
            while self._serve_one(h11.Connection(h11.SERVER, max_incomplete_event_size=2**20)):
                pass
        self.client.close()
        for upstream in self.upstreams.values():
            upstream.close()

    def _serve_one(self, parser: h11.Connection) -> bool:
        head, body = self._receive(parser)
        if head is None:
            return False
        target = head.target.decode("latin-1")
        url = self.origin + target if self.origin else self._url(head, target)
        if url is None:
            challenge = [("Proxy-Authenticate", "Basic"), ("Content-Length", "0")]
            self._send(parser, h11.Response(status_code=407, headers=challenge), h11.EndOfMessage())
        elif head.method == b"CONNECT":
            self._send(parser, h11.Response(status_code=200, headers=[]))
            self._open_tunnel(target)
            return True
        else:
            self._relay(parser, head, url, body)
        return parser.our_state is h11.DONE

    def _receive(self, parser: h11.Connection) -> tuple[h11.Request | None, bytes]:
        head, body = None, bytearray()
        while not isinstance(event := parser.next_event(), h11.EndOfMessage | h11.ConnectionClosed):
            if isinstance(event, h11.Request):
                head = event
            elif isinstance(event, h11.Data):
                body += event.data
            else:
                if parser.they_are_waiting_for_100_continue:
                    self._send(parser, h11.InformationalResponse(status_code=100, headers=[]))
                parser.receive_data(self.client.recv(2**16))
        return head, bytes(body)

    def _url(self, head: h11.Request, target: str) -> str | None:
        """None for a client that this run did not start."""
        given = dict(head.headers).get(b"proxy-authorization", b"").partition(b" ")[2]
        path = target.removeprefix(self.proxy.url)
        if (
            hmac.compare_digest(given, base64.b64encode(f"evalkit:{self.proxy.token}".encode()))
            and path == target
        ):
            return target
        for prefix, engine in self.proxy.engines.items():
            if hmac.compare_digest(path[: len(prefix)].encode(), prefix.encode()):
                rest = path[len(prefix) :]
                return engine.url.rstrip("/") + rest if rest.startswith("/") else engine.url + rest
        return None

    def _open_tunnel(self, authority_: str) -> None:
        is_secure = self.client.recv(1, socket.MSG_PEEK) == _TLS_HANDSHAKE  # Node tunnels plain HTTP too
        self.origin = f"{'https' if is_secure else 'http'}://{authority_}"
        if is_secure:
            context = authority.context_for(urlsplit(self.origin).hostname or "", self.proxy.folder)
            try:
                self.client = context.wrap_socket(self.client, server_side=True)
            except ssl.SSLError:
                why = "a client refused the proxy's certificate. Let it take its CA from the environment"
                session.current().escaped(authority_, why)
                raise

    def _relay(self, parser: h11.Connection, head: h11.Request, url: str, body: bytes) -> None:
        parts = urlsplit(url)
        headers: dict[str, str] = {}
        for name, value in ((k.decode(), v.decode("latin-1")) for k, v in head.headers.raw_items()):
            if name.lower() not in _HOP_BY_HOP and not (name.lower() == "host" and value in self.proxy.url):
                headers[name] = f"{headers[name]}, {value}" if name in headers else value
        upstream = self._upstream(parts)
        path = url[len(f"{parts.scheme}://{parts.netloc}") :]
        upstream.request(
            head.method.decode(), path if path.startswith("/") else f"/{path}", body or None, headers
        )
        with closing(upstream.getresponse()) as response:
            kept = [
                (name.encode(), " ".join(value.split()).encode("latin-1"))
                for name, value in response.getheaders()
                if name.lower() not in _HOP_BY_HOP
            ]
            reason = response.reason.encode("latin-1")
            self._send(parser, h11.Response(status_code=response.status, reason=reason, headers=kept))
            while piece := response.read1(2**16):
                self._send(parser, h11.Data(piece))
        self._send(parser, h11.EndOfMessage())

    def _upstream(self, parts: Any) -> http.client.HTTPConnection:
        origin = f"{parts.scheme}://{parts.netloc}"
        known = self.upstreams.get(origin)
        if known and known.sock and select.select([known.sock], [], [], 0)[0]:
            known.close()  # the server has hung up since
        if known is None:
            via = self.proxy.onward(parts)
            known = self.upstreams[origin] = self._connection(parts.scheme, via or parts)
            if via:
                credentials = base64.b64encode(unquote(via.netloc.rpartition("@")[0]).encode()).decode()
                login = {"Proxy-Authorization": f"Basic {credentials}"} if credentials else {}
                known.set_tunnel(parts.hostname, parts.port, login)
        return known

    def _connection(self, scheme: str, to: Any) -> http.client.HTTPConnection:
        if scheme != "https":
            return http.client.HTTPConnection(to.hostname, to.port)
        # Loading certificates takes 20 ms, and a replay connects to no one.
        now = session.current()
        verifies = now.live or now.allowed.host(to.hostname)
        context = (
            authority.upstream_context(self.proxy.trusted)
            if verifies
            else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        )
        return http.client.HTTPSConnection(to.hostname, to.port, context=context)

    def _send(self, parser: h11.Connection, *events: h11.Event) -> None:
        for event in events:
            if data := parser.send(event):
                self.client.sendall(data)

    def _client_waits(self) -> bool:
        """A client that waits for its answer sends nothing; one that gave up has closed its end."""
        return not select.select([self.client], [], [], 0)[0]
