"""A shortcut for requests at replay: a plain answer is handed over whole, past the connection's stub.

Anything else (a stream, a failure, urllib3's own retries) takes the long way, with the same call.
"""

import io
import os
from email.message import Message
from types import SimpleNamespace
from typing import Any

from urllib3 import HTTPResponse

from evalkit.capture import playback, session
from evalkit.capture.clients import http_client
from evalkit.capture.clients.warm_up import REHEARSALS, REHEARSED_HEAD, REHEARSED_URL
from evalkit.capture.import_hooks import wrap
from evalkit.capture.playback import Playback
from evalkit.cassette.calls import Request, Response, header


def install(requests: Any) -> None:
    if session.current().live:
        return
    wrap(requests.sessions, "get_environ_proxies")(_no_proxies)
    wrap(requests.sessions, "resolve_proxies")(_no_proxies)
    if "NETRC" not in os.environ and not any("netrc" in name for name in session.current().suite.share):
        requests.sessions.get_netrc_auth = lambda *args, **kwargs: None
    wrap(requests.adapters.HTTPAdapter, "send")(_send)
    _rehearse(requests)


def _rehearse(requests: Any) -> None:
    """So that no fork fills Python's caches anew. Now, before the target can hook into the library."""
    for _ in range(REHEARSALS):
        with requests.Session() as client:
            adapter = client.get_adapter(REHEARSED_URL)
            adapter.send = lambda prepared, to=adapter, **_: _built(to, prepared, REHEARSED_HEAD, b"{}")
            client.get(REHEARSED_URL, timeout=1).json()


def _no_proxies(original: Any, *args: Any, **kwargs: Any) -> Any:
    """A replay has none, and looking for one takes longer than the call. A fork does have ours."""
    return original(*args, **kwargs) if session.current().is_forked else {}


def _send(original: Any, adapter: Any, prepared: Any, *args: Any, **options: Any) -> Any:
    timeout = options.get("timeout")
    limit: Any = timeout[1] if isinstance(timeout, tuple) and len(timeout) == 2 else timeout
    is_plain = type(adapter).__module__ == "requests.adapters" and not adapter.max_retries.total
    is_plain = (
        is_plain and isinstance(limit, int | float | None) and isinstance(prepared.body, bytes | str | None)
    )
    if args or options.get("stream") or not is_plain:
        return original(adapter, prepared, *args, **options)
    body = prepared.body.encode() if isinstance(prepared.body, str) else prepared.body or b""
    headers = http_client.header_pairs(prepared.headers)
    exchange = session.current().answer(Request(prepared.method, prepared.url, headers, body))
    if isinstance(exchange, Playback) and exchange.is_plain(limit):
        exchange.accepts = None
        head, *pieces = playback.events(exchange.read(lambda: limit))
        return _built(adapter, prepared, head, b"".join(pieces))  # type: ignore[arg-type]
    token = http_client.answered.set(exchange)
    try:
        return original(adapter, prepared, *args, **options)
    finally:
        http_client.answered.reset(token)


def _built(adapter: Any, prepared: Any, response: Response, body: bytes) -> Any:
    raw = HTTPResponse(
        io.BytesIO(),
        response.headers,  # type: ignore[arg-type]
        response.status,
        version=10 if response.version == "HTTP/1.0" else 11,
        reason=response.reason,
        preload_content=False,
        enforce_content_length=False,
    )
    if header(response.headers, "set-cookie"):
        message = Message()
        for name, value in response.headers:
            message[name] = value
        raw._original_response = SimpleNamespace(msg=message, isclosed=lambda: True, close=lambda: None)  # type: ignore[assignment]
    built = adapter.build_response(prepared, raw)
    built._content, built._content_consumed = body, True
    return built
