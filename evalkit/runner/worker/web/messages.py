"""Turns a case's input into a request by the suite's `route`, and the application's reply into the output."""

import json
import sys
from email.message import Message
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlencode, urlsplit

from evalkit import routes
from evalkit.cassette import compression
from evalkit.cassette.calls import Request, Response, header
from evalkit.model import Json
from evalkit.runner.worker.target import TargetFailed
from evalkit.text import shorten

STATUS_KEY = "$status"

_URL_CHARACTERS = "/?&=%:@!$'()*+,;{}"  # what a route may hold as it is
_MAX_BODY_IN_MESSAGE = 300


class _Filled(NamedTuple):
    """A route's path and query with the input put in, and what is left of the input."""

    url: str
    rest: Json


def request_for(route: str, case_input: Json) -> Request:
    """Return a case's request. What the route does not name goes into the body, or else into the query."""
    method, _, template = route.partition(" ")
    url, rest = _fill(template, case_input)
    headers = [("host", _host()), ("accept", "*/*")]
    body = b""
    if rest is not None and method in routes.METHODS_WITH_BODY:
        body = json.dumps(rest).encode()
        headers += [("content-type", "application/json"), ("content-length", str(len(body)))]
    elif isinstance(rest, dict):
        url = _with_query(url, rest)
    elif rest is not None:
        raise TargetFailed(f'the route "{route}" has no place for the input. Put {{input}} in it.')
    return Request(method, url, tuple(headers), body)


def output_of(route: str, request: Request, response: Response) -> Any:
    """Return the decoded body, together with the status unless that is a success."""
    body = _decoded(response)
    problem = _problem(route, request, response, body)
    if problem:
        raise TargetFailed(f"{request} answered {response.status}: {problem}")
    looks_like_failure = isinstance(body, dict) and STATUS_KEY in body
    if response.status < 300 and not looks_like_failure:
        return body
    output = {STATUS_KEY: response.status, "body": body}
    location = header(response.headers, "location")
    if location:
        output["location"] = location
    return output


def _fill(template: str, case_input: Json) -> _Filled:
    names = routes.field_names(template)
    fields = case_input if isinstance(case_input, dict) else {}
    values = {routes.WHOLE_INPUT: case_input, **fields}
    for name in names:
        if values.get(name) is None:
            raise TargetFailed(f"the route names {{{name}}}, and the case's input has no such value")
    texts = [quote(_as_text(values[name]), safe="") for name in names]
    pieces = [quote(piece, safe=_URL_CHARACTERS) for piece in routes.fixed_pieces(template)]
    url = "".join(piece + text for piece, text in zip(pieces, [*texts, ""], strict=True))
    if routes.WHOLE_INPUT in names and routes.WHOLE_INPUT not in fields:
        return _Filled(url, None)
    if fields:
        return _Filled(url, {name: value for name, value in fields.items() if name not in names})
    return _Filled(url, case_input)


def _with_query(url: str, fields: dict[str, Json]) -> str:
    """Add fields to a URL's query. A list repeats its name, and a null is left out."""
    pairs = []
    for name, value in fields.items():
        items = value if isinstance(value, list) else [value]
        pairs += [(name, _as_text(item)) for item in items if item is not None]
    if not pairs:
        return url
    return url + ("&" if "?" in url else "?") + urlencode(pairs, quote_via=quote)


def _as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _host() -> str:
    """Return `localhost`, unless the application is Django's and answers only to other names."""
    settings: Any = getattr(sys.modules.get("django.conf"), "settings", None)
    allowed = list(settings.ALLOWED_HOSTS) if settings is not None and settings.configured else []
    if not allowed or "*" in allowed or "localhost" in allowed:
        return "localhost"
    return str(allowed[0]).lstrip(".")


def _decoded(response: Response) -> Any:
    """Return a body as data if it is JSON, as text if it is that, and otherwise as bytes."""
    encoding = header(response.headers, "content-encoding") or "identity"
    body = compression.decompress(response.body, encoding) or response.body
    content_type = Message()
    content_type["content-type"] = header(response.headers, "content-type")
    try:
        text = body.decode(content_type.get_content_charset("utf-8"))
    except (UnicodeDecodeError, LookupError):
        return body
    if not content_type.get_content_type().endswith(("/json", "+json")):
        return text
    try:
        return json.loads(text)
    except ValueError:
        return text


def _problem(route: str, request: Request, response: Response, body: Any) -> str | None:
    """Say why a reply is no output: the application has failed, or the request never reached its code."""
    if response.status >= 500:
        return shorten(" ".join(str(body).split()), _MAX_BODY_IN_MESSAGE) or "a server error"
    if response.status == 405:
        return "that path takes another method. Correct `route` in the settings."
    has_fixed_path = not routes.field_names(route.partition("?")[0])
    is_stock_page = isinstance(body, str) or body == {"detail": "Not Found"}
    if response.status == 404 and has_fixed_path and is_stock_page:
        return "the application has no such path. Correct `route` in the settings."
    asked = unquote(request.url.partition("?")[0])
    offered = unquote(urlsplit(header(response.headers, "location")).path)
    if 300 <= response.status < 400 and (offered == f"{asked}/" or asked == f"{offered}/" != "/"):
        return f"the application's path is {offered}. Correct the last slash of `route` in the settings."
    return None
