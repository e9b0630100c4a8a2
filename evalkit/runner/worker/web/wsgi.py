"""Serves one request to a WSGI application."""

import io
import sys
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import unquote

from evalkit.cassette.calls import Request, Response, header
from evalkit.runner.worker.target import TargetFailed


class WsgiServer:
    """Calls the application as a server would. WSGI has no start-up and no shutdown."""

    def __init__(self, application: Callable[..., Iterable[bytes]]) -> None:
        self._application = application

    def respond(self, request: Request) -> Response:
        """Return the application's whole reply."""
        heads: list[Response] = []
        pieces: list[bytes] = []

        def start_response(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            if exc_info and any(pieces):  # too late for another status
                raise exc_info[1]
            heads.append(Response(int(status.split()[0]), headers=tuple(headers)))
            return pieces.append

        body = self._application(_environ(request), start_response)
        try:
            for piece in body if isinstance(body, Iterable) else ():
                pieces.append(piece)
        finally:
            if hasattr(body, "close"):
                body.close()
        if not heads:
            raise TargetFailed(
                "the target never called `start_response`. If it is no web application, remove `route`."
            )
        return heads[-1]._replace(body=b"".join(pieces))

    def shut_down(self) -> None:
        """Do nothing."""


def _environ(request: Request) -> dict[str, Any]:
    path, _, query = request.url.partition("?")
    environ = {
        "REQUEST_METHOD": request.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote(path, "latin-1"),  # WSGI's way to hold bytes
        "QUERY_STRING": query,
        "REQUEST_URI": request.url,
        "SERVER_NAME": header(request.headers, "host"),
        "SERVER_PORT": "80",
        "SERVER_PROTOCOL": "HTTP/1.1",
        "REMOTE_ADDR": "127.0.0.1",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BytesIO(request.body),
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": False,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
    }
    for name, value in request.headers:
        prefix = "" if name.startswith("content-") else "HTTP_"
        environ[prefix + name.upper().replace("-", "_")] = value
    return environ
