"""The matching rule: which recorded call answers a request.

Two requests to one engine match if they have the same method, URL, headers and body. These do not count:

- the order of query parameters, form fields, headers, cookies and JSON keys;
- headers and signatures that say how or when a request was sent (`unmatched.py`);
- whatever the suite's `ignore_request` names.

A credential counts by its stand-in, which says which secret it is.

A request is then answered by the first of these that exists:

1. the first matching call that has not been played (`Matcher.play`);
2. the matching call that was played last, once more, with the note `extra_attempts`. The case is stale if
   that answer cannot be known to hold again, or if a call has moved across a write (`capture/call_log.py`);
3. the most similar call with the same method and path (`Matcher.nearest`), which makes the case stale;
4. nothing: the program gets a connection error, and the case is stale.
"""

import hashlib
import json
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from evalkit.cassette.calls import Call, Match, Request
from evalkit.cassette.ignore_request import drop_ignored_field
from evalkit.cassette.similar import SimilarRequests
from evalkit.cassette.unmatched import BILLING_HEADERS, mask_signature
from evalkit.model import Engine, Json, Note

Blur = Callable[[Request, Match], Request]

_DEFAULT_PORTS = {"http": ":80", "https": ":443", "postgresql": ":5432", "redis": ":6379", "grpc": ":443"}
_STORED_SCHEMES = {"postgres": "postgresql", "rediss": "redis"}  # other spellings in the `engines` setting


class Matcher:
    """Hands out one cassette's calls by the matching rule. It is not thread-safe.

    Some recorded requests do not say which secrets they held. `blur` takes that out of a request, given how
    much of it must match.
    """

    def __init__(self, calls: Iterable[Call], ignored: Iterable[str] = (), blur: Blur | None = None) -> None:
        self.ignored = tuple(ignored)
        self.calls = list(calls)
        self._match_levels = sorted({call.match for call in self.calls})  # "exact" sorts first
        # Most requests equal the recorded ones to the byte, so their keys are known already.
        self._blur = blur
        self._key_of = cache(self._key)
        self._similar: dict[tuple[str, str, str], SimilarRequests] = {}  # by endpoint

        # Both are by engine and request key.
        self._unplayed: dict[tuple[str, str], deque[Call]] = defaultdict(deque)
        self._last_played: dict[tuple[str, str], Call] = {}
        for call in self.calls:
            self._unplayed[call.engine, self._key_of(call.request, call.match)].append(call)

    def play(
        self, engine: str, request: Request, asker: str = "", by_name: Request | None = None
    ) -> tuple[Call | None, Note | None]:
        """Play the first unplayed call that matches, or else the last played one. Return it with its note.

        `asker` names a thread or task. Where several sent the same request, each gets the call that it got
        when recording. `by_name` is the request as the calls from other tools' files are stored.
        """
        key, note = self._find(engine, request, by_name)
        if key is None:
            return None, note
        if note is None:
            self._last_played[key] = _take_next(self._unplayed[key], asker)
        return self._last_played[key], note

    def peek(
        self, engine: str, request: Request, by_name: Request | None = None
    ) -> tuple[Call | None, Note | None]:
        """Return a call that `play` could give, and the note that it would, without playing anything."""
        key, note = self._find(engine, request, by_name)
        if key is None:
            return None, note
        return (self._last_played[key] if note else self._unplayed[key][0]), note

    def _find(
        self, engine: str, request: Request, by_name: Request | None
    ) -> tuple[tuple[str, str] | None, Note | None]:
        keys = []
        for match in self._match_levels:
            keys.append((engine, self._key_of(request if match == "exact" else by_name or request, match)))
        for key in keys:
            if self._unplayed.get(key):
                return key, None
        for key in keys:
            if key in self._last_played:
                return key, "extra_attempts"
        return None, "not_recorded"

    def nearest(self, engine: str, request: Request) -> Call | None:
        """Return the most similar call with the same engine, method and path, if there is one."""
        endpoint = endpoint_of(engine, request)
        if endpoint not in self._similar:
            # The last wins a tie: of several attempts at a request, it is the one that was answered.
            numbers = reversed(self._numbers_by_endpoint.get(endpoint, []))
            words = {number: request_words(self.calls[number].request, self.ignored) for number in numbers}
            self._similar[endpoint] = SimilarRequests(words)
        number = self._similar[endpoint].nearest(request_words(request, self.ignored))
        return None if number is None else self.calls[number]

    def unplayed(self) -> list[Call]:
        """Return the recorded calls that no request has matched."""
        return [call for calls in self._unplayed.values() for call in calls]

    @cached_property
    def _numbers_by_endpoint(self) -> dict[tuple[str, str, str], list[int]]:
        numbers = defaultdict(list)
        for number, call in enumerate(self.calls):
            numbers[endpoint_of(call.engine, call.request)].append(number)
        return numbers

    def _key(self, request: Request, match: Match) -> str:
        return request_key(self._blur(request, match) if self._blur else request, self.ignored, match)


def _take_next(calls: deque[Call], asker: str) -> Call:
    """Remove and return the first call that `asker` made when recording, or else the first of all."""
    if asker and calls[0].timing.by:
        for position, call in enumerate(calls):
            if call.timing.by == asker:
                del calls[position]
                return call
    return calls.popleft()


# When two requests match


def request_key(request: Request, ignored: Iterable[str] = (), match: Match = "exact") -> str:
    """Return a text that is equal for two requests if, and only if, they match."""
    if match == "order":  # the recording has no requests, so any request gets the engine's next call
        return ""
    return json.dumps(describe_request(request, ignored, match), sort_keys=True)


def describe_request(request: Request, ignored: Iterable[str] = (), match: Match = "exact") -> dict[str, Any]:
    """Return the parts of a request that count for matching, as plain data."""
    scheme, host, path, query = _split_url(request.url)
    url = f"{scheme}://{host}{path}" if host else path
    description: dict[str, Any] = {"method": request.verb, "url": url}
    if query:
        description["query"] = _describe_parameters(query)
        if "sig" in query.lower():
            mask_signature(description["query"])
    if request.headers and match == "exact":
        description["headers"] = _describe_headers(request)
    if request.body:
        description["body"] = _describe_body(request.body)

    for entry in ignored:
        drop_ignored_field(description, entry)
    for part in ("query", "headers"):  # but a body of `{}` differs from no body
        if description.get(part) == {}:
            del description[part]
    return description


def _describe_parameters(query: str) -> dict[str, Json]:
    """Return the parameters of a query or form by name. A repeated name keeps the order of its values."""
    parameters: dict[str, Json] = {}
    for name, value in parse_qsl(query, keep_blank_values=True, errors="backslashreplace"):
        if name not in parameters:
            parameters[name] = value
        elif isinstance(parameters[name], list):
            parameters[name].append(value)
        else:
            parameters[name] = [parameters[name], value]
    return parameters


def _describe_headers(request: Request) -> dict[str, str]:
    """Return the headers by name in lower case."""
    headers: dict[str, str] = {}
    for name, value in request.headers:
        name = name.lower()
        if name in BILLING_HEADERS:  # a cassette of format 1 holds them
            continue
        if name in headers:
            headers[name] += f", {value}"
        else:
            headers[name] = value

    if "cookie" in headers:
        headers["cookie"] = "; ".join(sorted(headers["cookie"].split("; ")))
    return headers


def _describe_body(body: bytes) -> Json:
    """Return JSON or a form as data, other text as it is, and binary data as its size and digest."""
    try:
        text = body.decode()
    except UnicodeDecodeError:
        return f"{len(body)} bytes, SHA-256 {hashlib.sha256(body).hexdigest()}"
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    is_form = re.fullmatch(r"[\w.%\[\]+-]+=\S*", text)  # starts with `name=`, and has no white space
    if is_form:
        return _describe_parameters(text)
    return text


# How similar two requests are, where they do not match


def endpoint_of(engine: str, request: Request) -> tuple[str, str, str]:
    """Return what two requests must share for one to count as a changed form of the other."""
    _, _, path, _ = _split_url(request.url)
    return engine, request.verb, "" if request.kind == "sql" else path  # there it is only the database


def request_words(request: Request, ignored: Iterable[str]) -> set[str]:
    """Return the words of a request, for `similarity`. Outside ASCII, each letter counts as a word."""
    text = json.dumps(describe_request(request, ignored), ensure_ascii=False)
    return set(re.findall(r"[a-zA-Z\d]+|\w", text))


# Which engine a request goes to


def engine_of(url: str, engines: Mapping[str, Engine]) -> str:
    """Return the name of the engine whose URL is the longest prefix of `url`, or else the host of `url`."""
    scheme, host, path, query = _split_url(url)
    best_name = host
    best_length = -1
    for name, engine in engines.items():
        engine_scheme, engine_host, engine_path, engine_query = _split_url(engine.url)
        if engine_scheme != scheme or engine_host != host:
            continue
        prefix = f"{engine_path}?{engine_query}".rstrip("?")
        if f"{path}?{query}".startswith(prefix) and len(prefix) > best_length:
            best_name = name
            best_length = len(prefix)
    return best_name


@lru_cache(maxsize=256)
def _split_url(url: str) -> tuple[str, str, str, str]:
    """Return the scheme, host, path and query. The host has no user, no capitals and no default port."""
    scheme, netloc, path, query, _ = urlsplit(url)
    scheme = _STORED_SCHEMES.get(scheme, scheme)
    host = netloc.rpartition("@")[2].lower()
    host = host.removesuffix(_DEFAULT_PORTS.get(scheme, ""))
    return scheme, host, path.replace("%3D", "=") or "/", query  # base64 is padded in either way
