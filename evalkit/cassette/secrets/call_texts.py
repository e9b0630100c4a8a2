"""Gives the text of a request, an answer or a call, or applies a change to each of its parts."""

from collections.abc import Callable

from evalkit.cassette import aws_stream
from evalkit.cassette.calls import Call, Headers, Request, Response
from evalkit.cassette.secrets.spellings import to_bytes, to_text

Change = Callable[[str], str]


def map_request(request: Request, change: Change) -> Request:
    """Return the request with its URL, its headers' values and its body changed."""
    headers = _map_headers(request.headers, change)
    return request._replace(url=change(request.url), headers=headers, body=_map_body(request.body, change))


def map_response(response: Response, change: Change) -> Response:
    """Return the answer with its reason, its headers' values and its body changed."""
    headers = _map_headers(response.headers, change)
    body = _map_body(response.body, change)
    return response._replace(reason=change(response.reason), headers=headers, body=body)


def map_outcome(call: Call, change: Change) -> Call:
    """Return the call with all but its request changed."""
    response = call.response and map_response(call.response, change)
    failure = call.failure and call.failure._replace(message=change(call.failure.message))
    return call._replace(engine=change(call.engine), response=response, failure=failure)


def request_text(request: Request) -> str:
    """Return all of a request as one text, to search in."""
    return f"{request.url}\n{header_text(request.headers)}\n{to_text(request.body)}"


def header_text(headers: Headers) -> str:
    """Return the values of headers as one text."""
    return "\n".join(value for _, value in headers)


def _map_headers(headers: Headers, change: Change) -> Headers:
    return tuple((name, change(value)) for name, value in headers)


def _map_body(body: bytes, change: Change) -> bytes:
    def change_bytes(data: bytes) -> bytes:
        return to_bytes(change(to_text(data))) if data else data

    return aws_stream.rewrite(body, change_bytes) if aws_stream.is_stream(body) else change_bytes(body)
