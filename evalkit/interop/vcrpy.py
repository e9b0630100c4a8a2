"""Reads vcrpy's cassettes, in the dialects that its versions, plugins and cassetter write."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NoReturn
from urllib.parse import urlencode

from evalkit.capture.http_framing import is_accepted
from evalkit.cassette.calls import Headers, Request, Response, header
from evalkit.errors import EvalkitError, InvalidValue
from evalkit.interop.fields import optional_field, require_type, required_field
from evalkit.interop.http_messages import build_headers, build_request, build_response, decompressed
from evalkit.interop.source_calls import LeftOutCall, SourceCalls, UnusableCall, read_http_calls
from evalkit.text import short_repr

_OTHER_PROTOCOLS = {"grpc_interactions": "gRPC", "ws_interactions": "WebSocket"}  # by their key in the file
_DEFAULT_PORTS = (("http", 80), ("https", 443))


def is_cassette(document: object) -> bool:
    """Say whether a parsed file looks like a cassette of vcrpy or cassetter."""
    if isinstance(document, dict):
        return _is_from_langchain(document) or not document.keys().isdisjoint(
            ("interactions", *_OTHER_PROTOCOLS)
        )
    if isinstance(document, list) and document:  # before vcrpy 1.0
        return isinstance(document[0], dict) and "request" in document[0]
    return False


def read(document: Any, file_name: str) -> SourceCalls:
    """Return the calls in a parsed cassette."""
    if isinstance(document, list):
        document = {"interactions": document}
    elif _is_from_langchain(document):
        document = {"interactions": _paired(document)}
    version = document.get("version", 1)
    if version not in (1, "1"):
        raise EvalkitError(
            f"{file_name}: only version 1 of vcrpy's format is known, not {short_repr(version)}."
        )
    source = read_http_calls(
        entries=optional_field(document, "interactions", list),
        file_name=file_name,
        read_request=_read_request,
        read_response=_read_response,
        time_key="recorded_at",
    )
    for key, protocol in _OTHER_PROTOCOLS.items():
        if document.get(key):
            reason = f"{protocol} calls cannot be imported"
            source.left_out.append(LeftOutCall(place=f"{file_name}: `{key}`", request=None, reason=reason))
    return source


def _is_from_langchain(document: dict[str, Any]) -> bool:
    return document.keys() == {"requests", "responses"}


def _paired(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the interactions of LangChain's cassettes, which list requests and responses apart."""
    requests = required_field(document, "requests", list)
    responses = required_field(document, "responses", list)
    if len(requests) != len(responses):
        raise InvalidValue("it has not one response for each request. If the file is cut off, restore it")
    return [{"request": one, "response": other} for one, other in zip(requests, responses, strict=True)]


def _read_request(entry: dict[str, Any]) -> Request:
    request = required_field(entry, "request", dict)
    headers = build_headers(_header_pairs(request.get("headers")))
    url = _read_url(request)
    if _is_from_cassetter(entry):
        body = _cassetter_body(request)
    elif "parsed_body" in request:
        body = _serialise(request["parsed_body"], headers)
    elif isinstance(request.get("body"), dict):  # aiohttp's `json=` or `data=`
        body = _serialise(request["body"], headers)
    else:
        body = _as_bytes(request.get("body"))
    return build_request(required_field(request, "method", str), url, headers, body or b"")


def _read_url(request: dict[str, Any]) -> str:
    """Return the request's URL, which the oldest cassettes hold in parts."""
    if "uri" in request or "host" not in request:
        return required_field(request, "uri", str)
    scheme = required_field(request, "protocol", str)
    host = required_field(request, "host", str)
    path = required_field(request, "path", str)
    port = request.get("port")
    if (scheme, port) in _DEFAULT_PORTS:
        return f"{scheme}://{host}{path}"
    return f"{scheme}://{host}:{port}{path}"


def _read_response(entry: dict[str, Any], request: Request, source: SourceCalls) -> Response:
    stored = required_field(entry, "response", dict)
    headers = build_headers(_header_pairs(stored.get("headers")))
    reason = None
    if "status_code" in stored:  # vcrpy's first format for httpx
        status = stored["status_code"]
        body = _as_bytes(stored.get("content"))
    elif _is_from_cassetter(entry):
        status = stored["status"]
        body = _cassetter_body(stored)
    else:
        status_line = required_field(stored, "status", dict)
        status = status_line.get("code")
        reason = status_line.get("message")
        body = _vcrpy_response_body(stored)
    if _holds_parsed_json(stored):
        source.add_note(
            "the file holds parsed JSON, so a body replays with the same values but not the same spacing"
        )

    plain = decompressed(body, headers) if body else body
    response = build_response(request, source, status=status, reason=reason, headers=headers, body=plain)
    # A program that was handed a compressed body without asking for one decompresses it itself.
    was_compressed = plain != body
    was_asked_for = is_accepted(
        header(headers, "content-encoding"), header(request.headers, "accept-encoding")
    )
    return response._replace(unasked=was_compressed and not was_asked_for)


def _vcrpy_response_body(response: dict[str, Any]) -> bytes | None:
    if "parsed_body" in response:
        return _serialise(response["parsed_body"], headers=())
    body = response.get("body")
    if isinstance(body, dict):
        return _as_bytes(body.get("string"))
    return _as_bytes(body)


def _holds_parsed_json(response: dict[str, Any]) -> bool:
    if "parsed_body" in response:
        return True
    body = response.get("body")
    return isinstance(body, dict) and body.get("type") == "json"


def _is_from_cassetter(entry: dict[str, Any]) -> bool:
    """Tell cassetter's dialect by its status, which is a plain value and not a mapping."""
    status = required_field(entry, "response", dict).get("status")
    return isinstance(status, int | str)


def _cassetter_body(message: dict[str, Any]) -> bytes | None:
    body = message.get("body")
    if not isinstance(body, dict):
        return _as_bytes(body)
    body_type = body.get("type")
    content = body.get("content")
    if body_type == "none":
        return b""
    if body_type == "json" and "content" in body:
        return _serialise(content, headers=())
    if body_type == "text" and isinstance(content, str):
        return _as_bytes(content)
    if body_type == "binary" and isinstance(content, str | int):
        with suppress(ValueError):
            return bytes.fromhex(str(content))
    raise UnusableCall(f"a body of type {short_repr(body_type)} cannot be understood")


def _as_bytes(body: object) -> bytes | None:
    """Return a body that is stored as bytes, as text, or as a list of the pieces that were sent."""
    if body is None or isinstance(body, bytes):
        return body
    if isinstance(body, str):
        try:
            return body.encode("utf-8", "surrogateescape")
        except UnicodeEncodeError:
            raise UnusableCall("a body holds half of a surrogate pair") from None
    if isinstance(body, list) and all(isinstance(piece, str | bytes) for piece in body):
        return b"".join(_as_bytes(piece) or b"" for piece in body)
    if type(body) in (int, float):
        raise UnusableCall("a body is a number, not text or bytes")
    raise UnusableCall(f"a body is {short_repr(body)}, not text or bytes")


def _serialise(value: object, headers: Headers) -> bytes:
    """Return data that the file holds parsed as a body. It matches by its values, whatever the spacing."""
    # This is done for a form too, since it refuses the values that no body can hold.
    text = json.dumps(value, ensure_ascii=False, default=_refuse_value)
    if isinstance(value, dict) and "x-www-form-urlencoded" in header(headers, "content-type"):
        return urlencode(value, doseq=True, errors="backslashreplace").encode()
    return text.encode("utf-8", "backslashreplace")


def _refuse_value(value: object) -> NoReturn:
    if isinstance(value, bytes):
        raise UnusableCall("a parsed body holds binary data")
    raise UnusableCall(f"a parsed body holds {value}")


def _header_pairs(headers: object) -> Iterator[tuple[object, object]]:
    """Yield each name and value in a mapping, a list of pairs, or a list of raw lines.

    A value may be a list of values.
    """
    if isinstance(headers, dict):
        headers = list(headers.items())
    for item in require_type(headers or [], list, "`headers`"):
        pair = item.split(":", 1) if isinstance(item, str) else item
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise InvalidValue("each header must be a name and a value")
        name, values = pair
        if not isinstance(values, list):
            values = [values]
        for value in values:
            yield name, value
