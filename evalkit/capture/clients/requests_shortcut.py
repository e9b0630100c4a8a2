"""A second replay path for requests, which exists only for speed.

requests is built on http.client, so http_client.py records it, and can replay it too. But that path turns
each answer into bytes for urllib3 to parse again, and requests is the most common client. So here a plain
answer goes straight into a `requests.Response`. Anything else (a stream, a failure, urllib3's own retries)
takes the usual path. tests/conformance checks that the program sees the same on both.
"""

import io
import os
from email.message import Message
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

from urllib3 import HTTPResponse

from evalkit.capture import playback, session
from evalkit.capture.clients import http_client
from evalkit.capture.clients.warm_up import WARM_UP_BODY, WARM_UP_CALLS, WARM_UP_HEAD, WARM_UP_URL
from evalkit.capture.patching import Patches
from evalkit.capture.playback import Playback
from evalkit.cassette.calls import Headers, Request, Response, header
from evalkit.model import Suite


def install(patches: Patches, requests: Any) -> None:
    """Patch requests to take the shortcut, and not to look for proxies. This is for a replay only."""
    patches.require(requests.Response(), "_content", "_content_consumed")
    patches.require(HTTPResponse(preload_content=False), "_original_response")
    patches.wrap(requests.sessions, "get_environ_proxies")(_find_proxies)
    patches.wrap(requests.sessions, "resolve_proxies")(_find_proxies)
    patches.wrap(requests.adapters.HTTPAdapter, "send")(_send)


def skip_netrc_search(patches: Patches, requests: Any, suite: Suite) -> None:
    """Stop requests from looking for a .netrc file on every call, unless the replay may have one."""
    is_shared = any("netrc" in name for name in suite.share)
    if "NETRC" not in os.environ and not is_shared:
        patches.replace(requests.sessions, "get_netrc_auth", lambda *args, **kwargs: None)


def search_for_netrc_once(patches: Patches, requests: Any) -> None:
    """Stop requests from looking for a .netrc file again in a HOME that has none."""

    @cache
    def has_netrc(home: str | None) -> bool:
        return any(os.path.exists(os.path.expanduser(f"~/{name}")) for name in requests.utils.NETRC_FILES)

    @patches.wrap(requests.sessions, "get_netrc_auth")
    def get_netrc_auth(original: Any, *args: Any, **kwargs: Any) -> Any:
        may_have_one = "NETRC" in os.environ or has_netrc(os.environ.get("HOME"))
        return original(*args, **kwargs) if may_have_one else None


def warm_up(requests: Any) -> None:
    """Run requests on a made-up answer, so that no case pays for its slow first calls. See warm_up.py."""
    for _ in range(WARM_UP_CALLS):
        with requests.Session() as client:
            adapter = client.get_adapter(WARM_UP_URL)
            adapter.send = partial(_answer_warm_up, adapter)
            client.get(WARM_UP_URL, timeout=1).json()


def _answer_warm_up(adapter: Any, prepared: Any, **_: Any) -> Any:
    return _build_response(adapter, prepared, WARM_UP_HEAD, WARM_UP_BODY)


def _find_proxies(original: Any, *args: Any, **kwargs: Any) -> Any:
    """Return no proxies: a replay has none, and looking for one takes longer than the call."""
    if session.current().is_forked:  # a process that the target forked does use evalkit's proxy
        return original(*args, **kwargs)
    return {}


def _send(original: Any, adapter: Any, prepared: Any, *args: Any, **options: Any) -> Any:
    """Answer by the shortcut where both the request and the answer are plain, or else by the usual path."""
    timeout = _read_timeout(options.get("timeout"))
    if args or options.get("stream") or not _is_plain_request(adapter, prepared, timeout):
        return original(adapter, prepared, *args, **options)

    body = prepared.body or b""
    if isinstance(body, str):
        body = body.encode()
    headers = http_client.header_pairs(prepared.headers)
    exchange = session.current().answer(Request(prepared.method, prepared.url, headers, body))
    if isinstance(exchange, Playback) and exchange.is_plain(timeout):
        exchange.accepts = None  # the body as it is stored, not compressed again
        head, *pieces = playback.events(exchange.read(lambda: timeout))
        return _build_response(adapter, prepared, head, b"".join(pieces))  # type: ignore[arg-type]

    token = http_client.pending_exchange.set(exchange)
    try:
        return original(adapter, prepared, *args, **options)
    finally:
        http_client.pending_exchange.reset(token)


def _read_timeout(timeout: Any) -> Any:
    """Return the second of a (connect, read) pair, and any other time-out as it is."""
    if isinstance(timeout, tuple) and len(timeout) == 2:
        return timeout[1]
    return timeout


def _is_plain_request(adapter: Any, prepared: Any, timeout: Any) -> bool:
    """Return whether requests' own adapter sends this once, with a simple time-out and a whole body."""
    if type(adapter).__module__ != "requests.adapters" or adapter.max_retries.total:
        return False
    return isinstance(timeout, int | float | None) and isinstance(prepared.body, bytes | str | None)


def _build_response(adapter: Any, prepared: Any, head: Response, body: bytes) -> Any:
    """Return a `requests.Response` whose body has already been read."""
    raw = HTTPResponse(
        body=io.BytesIO(),
        headers=head.headers,  # type: ignore[arg-type]
        status=head.status,
        version=10 if head.version == "HTTP/1.0" else 11,
        reason=head.reason,
        preload_content=False,
        enforce_content_length=False,
    )
    if header(head.headers, "set-cookie"):
        raw._original_response = _cookie_source(head.headers)
    response = adapter.build_response(prepared, raw)
    response._content = body
    response._content_consumed = True
    return response


def _cookie_source(headers: Headers) -> Any:
    """Return enough of an `http.client.HTTPResponse` for requests to read cookies from it."""
    message = Message()
    for name, value in headers:
        message[name] = value
    return SimpleNamespace(msg=message, isclosed=lambda: True, close=lambda: None)
