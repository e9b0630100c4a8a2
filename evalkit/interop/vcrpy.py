"""Reads vcrpy's cassettes, in the dialects that its versions, plugins and cassetter write."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from evalkit.capture.http_framing import is_accepted
from evalkit.cassette.calls import Headers, Request, Response, header
from evalkit.errors import EvalkitError, InvalidValue
from evalkit.interop import messages
from evalkit.interop.foreign import Gap, Lacking, Tape, expect, need, read_calls
from evalkit.text import short_repr

_NOT_HTTP = {"grpc_interactions": "gRPC", "ws_interactions": "WebSocket"}


def is_cassette(document: object) -> bool:
    if isinstance(document, list):  # before vcrpy 1.0
        return bool(document) and isinstance(document[0], dict) and "request" in document[0]
    return isinstance(document, dict) and not document.keys().isdisjoint(("interactions", *_NOT_HTTP))


def read(document: Any, source: str) -> Tape:
    if isinstance(document, list):
        document = {"interactions": document}
    if (version := document.get("version", 1)) not in (1, "1"):
        raise EvalkitError(f"{source}: only version 1 of vcrpy's format is known, not {short_repr(version)}.")
    entries = expect(document.get("interactions") or [], list, "`interactions`")
    tape = read_calls(entries, source, _request, _response, "recorded_at")
    for key, kind in _NOT_HTTP.items():
        if document.get(key):
            tape.gaps.append(Gap(f"{source}: `{key}`", None, f"{kind} calls cannot be imported"))
    return tape


def _request(entry: dict[str, Any]) -> Request:
    node = need(entry, "request", dict)
    headers = messages.headers_of(_pairs(node.get("headers")))
    if "uri" in node or "host" not in node:
        url = need(node, "uri", str)
    else:
        scheme, host, path = (need(node, key, str) for key in ("protocol", "host", "path"))
        port = "" if (scheme, node.get("port")) in (("http", 80), ("https", 443)) else f":{node.get('port')}"
        url = f"{scheme}://{host}{port}{path}"
    if _is_cassetter(entry):
        body = _cassetter_body(node)
    elif "parsed_body" in node:
        body = _serialised(node["parsed_body"], headers)
    elif isinstance(given := node.get("body"), dict):  # aiohttp's `json=` or `data=`
        body = _serialised(given, headers)
    else:
        body = _bytes(given)
    return messages.request_of(need(node, "method", str), url, headers, body or b"")


def _response(entry: dict[str, Any], request: Request, tape: Tape) -> Response:
    node = need(entry, "response", dict)
    headers = messages.headers_of(_pairs(node.get("headers")))
    given, reason = node.get("body"), None
    if "status_code" in node:  # vcrpy's first httpx format
        status, body = node["status_code"], _bytes(node.get("content"))
    elif _is_cassetter(entry):
        status, body = node["status"], _cassetter_body(node)
    else:
        status, reason = need(node, "status", dict).get("code"), node["status"].get("message")
        if "parsed_body" in node:
            body = _serialised(node["parsed_body"], ())
        else:
            body = _bytes(given.get("string") if isinstance(given, dict) else given)
    if "parsed_body" in node or (isinstance(given, dict) and given.get("type") == "json"):
        tape.note(
            "the file holds parsed JSON, so a body replays with the same values but not the same spacing"
        )
    plain = body and messages.unpacked(body, headers)
    response = messages.response_of(request, status, reason, headers, plain, tape)
    # A program that was handed a compressed body without asking for one undoes it itself.
    is_asked = is_accepted(header(headers, "content-encoding"), header(request.headers, "accept-encoding"))
    return response._replace(unasked=plain != body and not is_asked)


def _is_cassetter(entry: dict[str, Any]) -> bool:
    return isinstance(need(entry, "response", dict).get("status"), int | str)


def _cassetter_body(node: dict[str, Any]) -> bytes | None:
    if not isinstance(body := node.get("body"), dict):
        return _bytes(body)
    kind, content = body.get("type"), body.get("content")
    if kind == "none":
        return b""
    if kind == "json" and "content" in body:
        return _serialised(content, ())
    if kind == "text" and isinstance(content, str):
        return _bytes(content)
    try:
        if kind == "binary" and isinstance(content, str | int):
            return bytes.fromhex(str(content))
    except ValueError:
        pass
    raise Lacking(f"a body of type {short_repr(kind)} cannot be understood")


def _bytes(value: object) -> bytes | None:
    if value is None or isinstance(value, bytes):
        return value
    if isinstance(value, str):
        try:
            return value.encode("utf-8", "surrogateescape")
        except UnicodeEncodeError:
            raise Lacking("a body holds half of a surrogate pair") from None
    if isinstance(value, list) and all(isinstance(piece, str | bytes) for piece in value):  # sent in pieces
        return b"".join(_bytes(piece) or b"" for piece in value)
    raise Lacking(
        f"a body is {'a number' if type(value) in (int, float) else short_repr(value)}, not text or bytes"
    )


def _serialised(value: object, headers: Headers) -> bytes:
    """Data that the file holds parsed. It matches a request by its values, whatever the spacing."""

    def refuse(part: object) -> None:
        raise Lacking(f"a parsed body holds {'binary data' if isinstance(part, bytes) else part}")

    text = json.dumps(value, ensure_ascii=False, default=refuse).encode("utf-8", "backslashreplace")
    if isinstance(value, dict) and "x-www-form-urlencoded" in header(headers, "content-type"):
        return urlencode(value, doseq=True, errors="backslashreplace").encode()
    return text


def _pairs(headers: object) -> Iterator[tuple[object, object]]:
    """From a mapping, a list of pairs, or a list of raw lines. A value may be a list of values."""
    items = headers.items() if isinstance(headers, dict) else expect(headers or [], list, "`headers`")
    for item in items:
        pair = item.split(":", 1) if isinstance(item, str) else item
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise InvalidValue("each header must be a name and a value")
        name, values = pair
        yield from ((name, value) for value in (values if isinstance(values, list) else [values]))
