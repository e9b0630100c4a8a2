"""Which recorded call answers a request."""

import hashlib
import json
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from evalkit import json_paths
from evalkit.cassette.calls import Call, Match, Request, header
from evalkit.cassette.secrets.names import ANY_STAND_IN
from evalkit.model import Engine, Json, Note

# Headers that say how or when a request was sent, not what it asks. docs/cassettes.md lists them.
UNMATCHED_HEADERS = re.compile(
    r"user-agent|date|content-length|accept-encoding|host|expect"
    r"|connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|http2-settings"
    r"|traceparent|tracestate|baggage|b3|x-b3-.*|sentry-trace|newrelic|x-datadog-.*|uber-trace-id"
    r"|x-amzn-trace-id|x-cloud-trace-context|(x-)?(ms-)?(client-)?(request|correlation)-id"
    r"|(.*-)?idempotency-(key|token)"
    r"|(.*-)?signature(-input)?|(content-)?digest|content-md5|x-(amz|ms|goog)-date|x-amz-content-sha256"
    r"|x-amz-security-token|x-amz-(sdk-)?checksum-.*"
    r"|x-stainless-.*|amz-sdk-.*|x-goog-api-client|x-fern-.*|x-.*-user-agent|x-elastic-client-meta|sec-fetch-.*",
    re.IGNORECASE,
)
_SAYS_NOTHING = {("accept", "*/*"), ("accept-language", "*")}
_BOUNDARY = re.compile(r'boundary="?([^";]+)')
_DEFAULT_PORT = {"http": ":80", "https": ":443"}


def engine_of(url: str, engines: Mapping[str, Engine]) -> str:
    """The name given to the longest prefix of `url`, or else its host."""
    scheme, host, path, query = _split(url)
    best, name = -1, host
    for candidate, engine in engines.items():
        its_scheme, its_host, *rest = _split(engine.url)
        prefix = "?".join(rest).rstrip("?")
        if (
            (its_scheme, its_host) == (scheme, host)
            and f"{path}?{query}".startswith(prefix)
            and len(prefix) > best
        ):
            best, name = len(prefix), candidate
    return name


@lru_cache(256)
def _split(url: str) -> tuple[str, str, str, str]:
    scheme, netloc, path, query, _ = urlsplit(url)
    host = netloc.rpartition("@")[2].lower().removesuffix(_DEFAULT_PORT.get(scheme, ""))
    return scheme, host, path or "/", query


def without_noise(request: Request) -> Request:
    """The request as a cassette stores it: no unmatched header, and no random multipart boundary."""
    headers = tuple(
        [
            (name, value)
            for name, value in request.headers
            if not UNMATCHED_HEADERS.fullmatch(name) and (name.lower(), value) not in _SAYS_NOTHING
        ]
    )
    body = request.body
    if body and (boundary := _BOUNDARY.search(header(headers, "content-type"))):
        body = body.replace(b"--" + boundary[1].encode("latin-1"), b"--BOUNDARY")
        headers = tuple(
            (name, value.replace(boundary[0], "boundary=BOUNDARY").rstrip('"')) for name, value in headers
        )
    return Request(request.method, request.url, headers, body, request.kind)


def describe_request(request: Request, ignored: Iterable[str] = (), match: Match = "exact") -> dict[str, Any]:
    """All that matters in a request, as plain data. Two requests match where this is equal."""
    scheme, host, path, query = _split(request.url)
    described: dict[str, Any] = {
        "method": request.verb,
        "url": f"{scheme}://{host}{path}" if host else path,
    }
    if query:
        described["query"] = _parameters(query)
    if request.headers and match == "exact":
        described["headers"] = _headers(request)
    if request.body:
        described["body"] = _body(request.body)
    for name in ignored:
        _drop_ignored(described, name)
    return {part: value for part, value in described.items() if value != {} or part == "body"}


def request_key(request: Request, ignored: Iterable[str] = (), match: Match = "exact") -> str:
    if match == "order":
        return ""
    key = json.dumps(describe_request(request, ignored, match), sort_keys=True)
    return ANY_STAND_IN.sub("__SECRET__", key) if "__SECRET_" in key else key


def endpoint_of(engine: str, request: Request) -> tuple[str, str, str]:
    """Return what two requests must share for one to count as a changed form of the other."""
    _, _, path, _ = _split(request.url)
    return engine, request.verb, path


def request_words(request: Request, ignored: Iterable[str]) -> set[str]:
    """Return the words of a request, for `similarity`. Outside ASCII, each letter counts as a word."""
    text = json.dumps(describe_request(request, ignored), ensure_ascii=False)
    return set(re.findall(r"[a-zA-Z\d]+|\w", text))


def similarity(words: set[str], other_words: set[str]) -> float:
    """Return the share of two requests' words that both have."""
    return len(words & other_words) / len(words | other_words)


def _drop_ignored(described: dict[str, Any], name: str) -> None:
    """Apply one entry of `ignore_request`: a bare name at any depth, and a path from the top."""
    for part in ("query", "body"):
        for path in json_paths.meanings(name):
            is_bare_name = path == (name,)
            json_paths.delete_matching(described.get(part), path, at_any_depth=is_bare_name)
        json_paths.delete_matching(described.get(part), (name,))  # a name that has dots in it
    json_paths.delete_matching(described.get("headers"), (name.lower(),))


def _headers(request: Request) -> dict[str, str]:
    joined: dict[str, str] = {}
    for name, value in request.headers:
        name = name.lower()
        joined[name] = f"{joined[name]}, {value}" if name in joined else value
    cookies = {"cookie": "; ".join(sorted(joined.pop("cookie").split("; ")))} if "cookie" in joined else {}
    return {name: "__SECRET__" if "__SECRET_" in value else value for name, value in joined.items()} | cookies


def _parameters(query: str) -> dict[str, Json]:
    """A repeated name keeps the order of its values."""
    values: dict[str, list[str]] = defaultdict(list)
    for name, value in parse_qsl(query, keep_blank_values=True, errors="backslashreplace"):
        values[name].append(value)
    return {name: given[0] if len(given) == 1 else given for name, given in values.items()}


def _body(body: bytes) -> Json:
    try:
        text = body.decode()
    except UnicodeDecodeError:
        return f"{len(body)} bytes, SHA-256 {hashlib.sha256(body).hexdigest()}"
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return _parameters(text) if re.fullmatch(r"[\w.%\[\]+-]+=\S*", text) else text


def _take(calls: deque[Call], asker: str) -> Call:
    is_shared = asker and calls[0].timing.by
    place = next((n for n, call in enumerate(calls) if call.timing.by == asker), 0) if is_shared else 0
    call = calls[place]
    del calls[place]
    return call


class Matcher:
    """Hands out one cassette's calls by the matching rule. Not thread-safe."""

    def __init__(self, calls: Iterable[Call], ignored: Iterable[str] = ()) -> None:
        self.ignored = tuple(ignored)
        self.calls = list(calls)
        self._waiting: dict[tuple[str, str], deque[Call]] = defaultdict(deque)
        self._last: dict[tuple[str, str], Call] = {}
        self._kinds = sorted({call.match for call in self.calls})
        self._words = cache(lambda request: request_words(request, self.ignored))
        # Most requests are the recorded ones to the byte, so their keys are known already.
        self._key_of = cache(lambda request, match: request_key(request, self.ignored, match))
        for call in self.calls:
            self._waiting[call.engine, self._key_of(call.request, call.match)].append(call)

    def same(self, engine: str, request: Request, asker: str = "") -> tuple[Call | None, Note | None]:
        """The first unplayed call with this very request, or the last played one.

        Where several threads or tasks sent it, `asker` gets the one that it got when recording.
        """
        keys = [(engine, self._key_of(request, kind)) for kind in self._kinds]
        for key in keys:
            if self._waiting.get(key):
                self._last[key] = _take(self._waiting[key], asker)
                return self._last[key], None
        for key in keys:
            if key in self._last:
                return self._last[key], "extra_attempts"
        return None, "not_recorded"

    def nearest(self, engine: str, request: Request) -> Call | None:
        """The most similar call with the same method and path."""
        endpoint = endpoint_of(engine, request)
        wanted = self._words(request)
        # Reversed, since of a request's attempts the last is the one that was answered.
        alike = [call for call in reversed(self.calls) if endpoint_of(call.engine, call.request) == endpoint]
        return max(alike, key=lambda call: similarity(self._words(call.request), wanted), default=None)

    def unplayed(self) -> list[Call]:
        return [call for calls in self._waiting.values() for call in calls]
