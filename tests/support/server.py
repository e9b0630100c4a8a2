"""A real HTTP/1.1 server on a free loopback port, with a handler function for each path.

    with Server({"/search": lambda request: {"q": request.query["q"]}}) as server:
        requests.get(server.url + "/search?q=x")
        assert server.requests[0].path == "/search"

A handler returns a `Response`, or just its body: bytes, text, or anything else as JSON. To stall, hang up
or break the protocol, it uses the request's `wait`, `write` and `reset`, and returns None.
"""

import contextlib
import json
import socket
import socketserver
import ssl
import struct
import tempfile
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Response:
    body: object = b""  # an iterator is sent chunked, each piece as it comes
    status: int = 200
    headers: object = ()  # a mapping, or pairs where a name repeats
    reason: str | None = None


class Request:
    def __init__(self, connection, body):
        self._connection = connection
        self.method = connection.command
        self.target = connection.path  # with its query string
        self.path = urlsplit(self.target).path
        self.query = dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))
        self.headers = connection.headers
        self.body = body

    def json(self):
        return json.loads(self.body)

    def wait(self, seconds=None):
        """Sleep, but no longer than the server lives."""
        self._connection.server.stopping.wait(seconds)

    def write(self, data):
        self._connection.wfile.write(data)

    def reset(self):
        """Hang up with a TCP reset rather than an orderly close."""
        self._connection.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._connection.rfile.close()
        self._connection.connection.close()


class Server:
    """`routes` maps a path to its handler; "*" takes every other path. With `https`, trust `.ca_file`."""

    def __init__(self, routes=None, *, https=False, port=0):
        self.routes = dict(routes or {})
        self.requests = []
        self._listener = _Listener(("127.0.0.1", port), _Connection)
        self._listener.owner = self
        self.port = self._listener.server_address[1]
        self.host = f"127.0.0.1:{self.port}"  # the engine's default name
        self.url = f"{'https' if https else 'http'}://{self.host}"
        self.ca_file = None
        self._folder = None
        if https:
            self._secure()
        threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True).start()

    def route(self, path):
        """Decorator that makes a function the handler of `path`."""

        def add(handler):
            self.routes[path] = handler
            return handler

        return add

    def stop(self):
        """Close the port and every open connection. `.ca_file` stays until the `with` block ends."""
        if not self._listener.stopping.is_set():
            self._listener.stop()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        if self._folder:
            self._folder.cleanup()

    def _secure(self):
        import trustme

        authority = trustme.CA()
        self._listener.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1", "localhost").configure_cert(self._listener.tls)
        self._folder = tempfile.TemporaryDirectory()
        self.ca_file = str(Path(self._folder.name, "ca.pem"))
        authority.cert_pem.write_to_path(self.ca_file)


def free_port():
    """A port that nothing listens on now."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class _Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 256
    tls = None

    def __init__(self, *args):
        super().__init__(*args)
        self.stopping = threading.Event()
        self.open = set()

    def finish_request(self, request, address):
        # A client that hangs up or refuses the certificate is part of many tests.
        with contextlib.suppress(OSError):
            if self.tls:
                request = self.tls.wrap_socket(request, server_side=True)
            self.open.add(request)
            try:
                super().finish_request(request, address)
            finally:
                self.open.discard(request)
                request.close()

    def stop(self):
        self.stopping.set()
        self.shutdown()
        self.server_close()
        for connection in list(self.open):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        owner = self.server.owner
        request = Request(self, self.read_body())
        owner.requests.append(request)
        handler = owner.routes.get(request.path) or owner.routes.get("*")
        response = handler(request) if handler else Response("no such path", 404)
        if response is None:
            self.close_connection = True
        else:
            self.send(response if isinstance(response, Response) else Response(response))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = answer

    def read_body(self):
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        pieces = []
        while size := int(self.rfile.readline().strip() or b"0", 16):
            pieces.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(pieces)

    def send(self, response):
        body = response.body
        headers = list(
            response.headers.items() if isinstance(response.headers, Mapping) else response.headers
        )
        streamed = isinstance(body, Iterator)
        if streamed:
            defaults = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
        else:
            body, kind = _encode(body)
            defaults = {"Content-Type": kind, "Content-Length": str(len(body))}
        if response.status in (204, 304):
            defaults = {}
        given = {name.lower() for name, _ in headers}
        self.send_response(response.status, response.reason)
        for name, value in headers + [pair for pair in defaults.items() if pair[0].lower() not in given]:
            self.send_header(name, value)
        self.end_headers()
        if self.command == "HEAD":
            return
        if not streamed:
            self.wfile.write(body)
            return
        for piece in body:
            if data := _encode(piece)[0]:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


def _encode(body):
    if isinstance(body, bytes):
        return body, "application/octet-stream"
    if isinstance(body, str):
        return body.encode(), "text/plain; charset=utf-8"
    return json.dumps(body, ensure_ascii=False).encode(), "application/json"
