"""Reads HAR files, as browsers, proxies, Playwright and Polly.js save them."""

import base64
import json
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from evalkit import files
from evalkit.cassette import compression
from evalkit.cassette.calls import Headers, Request, Response, header
from evalkit.interop.fields import optional_field, parse_count, require_type, required_field
from evalkit.interop.http_messages import (
    GZIP_MAGIC,
    REDIRECT_STATUSES,
    build_headers,
    build_request,
    build_response,
    decompressed,
)
from evalkit.interop.source_calls import SourceCalls, UnusableCall, read_http_calls

_CHARSET = re.compile(r"""(?:charset|<\?xml[^>]{0,40}encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_CHARSET_SEARCH_LENGTH = 1024  # how far into a page a browser looks for its charset
# Browsers read text that declares one of these charsets in a larger one.
_BROWSER_CHARSETS = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "iso-8859-1": "cp1252"}
_REPLACEMENT_CHARACTER = "\ufffd"

_HEX_PIECES = re.compile(r'\[(?:"(?:[0-9a-f]{2})*+", ?)*+"(?:[0-9a-f]{2})*+"\]')

_SIZE_TOLERANCE = 64  # bytes; `size` may count a BOM, or the frame of a small compressed body
_FAILED_STATUSES = (0, -1)
_PLAYWRIGHT_FILE_NAME = r"[0-9a-f]{40}(\.\w+)?"
_MAX_NAME_SHOWN = 80


def is_har(document: object) -> bool:
    """Say whether a parsed file looks like a HAR."""
    return isinstance(document, dict) and "log" in document


def read(document: Any, path: Path) -> SourceCalls:
    """Return the calls in a parsed HAR file. Its bodies may be in files beside `path`."""
    log = required_field(document, "log", dict)
    return read_http_calls(
        entries=required_field(log, "entries", list),
        file_name=files.display_path(path),
        read_request=partial(_read_request, path.parent),
        read_response=partial(_read_response, path.parent),
        time_key="startedDateTime",
    )


def _read_request(folder: Path, entry: dict[str, Any]) -> Request:
    request = required_field(entry, "request", dict)
    post_data = optional_field(request, "postData", dict)
    headers = _read_headers(request, post_data)
    body = _read_body(post_data, headers, folder)
    if not body and post_data.get("params"):
        body = _form_body(post_data, headers)
    if not body and parse_count(request.get("bodySize")) > 0:
        raise UnusableCall("the file lacks the request's body")
    method = required_field(request, "method", str)
    url = required_field(request, "url", str)
    return build_request(method, url, headers, body or b"")


def _form_body(post_data: dict[str, Any], headers: Headers) -> bytes:
    """Rebuild the body of a form of which the file holds only the fields."""
    if "x-www-form-urlencoded" not in header(headers, "content-type"):
        raise UnusableCall("the file has the fields of this upload, but not its body")
    fields = [(name, value or "") for name, value in _names_and_values(post_data, "params")]
    return urlencode(fields, errors="backslashreplace").encode()


def _read_response(folder: Path, entry: dict[str, Any], request: Request, source: SourceCalls) -> Response:
    response = optional_field(entry, "response", dict)
    if _has_failed(response):
        raise UnusableCall("it failed or was blocked, and has no complete response")
    content = optional_field(response, "content", dict)
    headers = _with_location(_read_headers(response, content), response)
    if _is_unmarked_hex(content, headers):
        content = {**content, "_isBinary": True}
    body = _read_body(content, headers, folder)
    size = parse_count(content.get("size"))

    if body:
        if body.startswith(GZIP_MAGIC) or _is_in_pieces(content):
            body = decompressed(body, headers)
    elif size > 0 or _sent_uncompressed_bytes(response, headers):
        body = None  # some tools write empty text, or a size of 0, for a body that they did not keep
    elif size == 0:
        body = b""
    return build_response(
        request,
        source,
        status=response.get("status"),
        reason=response.get("statusText"),
        headers=headers,
        body=body,
    )


def _with_location(headers: Headers, response: dict[str, Any]) -> Headers:
    """Give a redirect its Location header, where the file has the address only as `redirectURL`."""
    if parse_count(response.get("status")) not in REDIRECT_STATUSES or header(headers, "location"):
        return headers
    return headers + build_headers([("Location", optional_field(response, "redirectURL", str) or None)])


def _is_unmarked_hex(content: dict[str, Any], headers: Headers) -> bool:
    """Say whether a compressed body is a list of hexadecimal pieces, which early Polly.js does not mark."""
    encoding = header(headers, "content-encoding").lower()
    text = content.get("text")
    if encoding in ("", "identity") or content.get("encoding") or not isinstance(text, str):
        return False
    if not _HEX_PIECES.fullmatch(text):
        return False
    # Other tools decompress a body, and that may be a list of digests.
    body = bytes.fromhex("".join(json.loads(text)))
    return body.startswith(GZIP_MAGIC) or bool(compression.decompress(body, encoding))


def _has_failed(response: dict[str, Any]) -> bool:
    if not response or response.get("status") in _FAILED_STATUSES:
        return True
    return bool(response.get("_error") or response.get("_failureText"))


def _sent_uncompressed_bytes(response: dict[str, Any], headers: Headers) -> bool:
    """Say whether `bodySize` proves that there was a body. Compressed, even an empty body has a size."""
    return parse_count(response.get("bodySize")) > 0 and not header(headers, "content-encoding")


def _read_headers(message: dict[str, Any], content: dict[str, Any]) -> Headers:
    """Return a message's headers. The content's `mimeType` is used if they have no Content-Type."""
    pairs: list[tuple[str, object]] = []
    for name, value in _names_and_values(message, "headers"):
        if isinstance(value, list):
            pairs += [(name, item) for item in value]
        else:
            pairs.append((name, value))
    headers = build_headers(pairs)

    mime_type = content.get("mimeType")
    if not header(headers, "content-type") and isinstance(mime_type, str) and "/" in mime_type:
        headers += build_headers([("Content-Type", mime_type)])
    return headers


def _names_and_values(mapping: dict[str, Any], key: str) -> list[tuple[str, Any]]:
    """Return a list of `{"name": …, "value": …}` as pairs."""
    pairs = []
    for item in optional_field(mapping, key, list):
        require_type(item, dict, f"each of `{key}`")
        pairs.append((required_field(item, "name", str), item.get("value")))
    return pairs


def _read_body(content: dict[str, Any], headers: Headers, folder: Path) -> bytes | None:
    """Return the bytes of a `content` or a `postData`, or None if the file has none."""
    if content.get("_file") and not content.get("text"):
        return _read_attached_file(required_field(content, "_file", str), folder)
    if content.get("text") is None:
        return None
    text = required_field(content, "text", str)
    size = parse_count(content.get("size"))
    try:
        body = _text_to_bytes(text, content, headers, size)
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise UnusableCall("a body is not in the `encoding` that the file gives for it") from None

    is_short = size > max(len(body), len(text)) + _SIZE_TOLERANCE
    if body and is_short and not _is_in_pieces(content):
        raise UnusableCall(
            f"the body is cut off: the file has {len(body):,} bytes, and its `size` is {size:,}"
        )
    return body


def _text_to_bytes(text: str, content: dict[str, Any], headers: Headers, size: int) -> bytes:
    """Return the bytes that a content's text stands for: as hexadecimal, as base64 or as plain text."""
    pieces = json.loads(text) if _is_in_pieces(content) else [text]
    encoding = content.get("encoding")
    if content.get("_isBinary"):
        return b"".join(map(bytes.fromhex, pieces))
    if encoding == "base64":
        return b"".join(map(_decode_base64, pieces))
    if encoding in (None, "", "utf-8", "utf8"):
        return _encode_text(text, header(headers, "content-type"), size)
    raise ValueError


def _decode_base64(text: str) -> bytes:
    without_spaces = "".join(text.split())
    return base64.b64decode(without_spaces, validate=True)


def _is_in_pieces(content: dict[str, Any]) -> bool:
    """Say whether the text is a JSON list of pieces, which is how Polly.js keeps a compressed body."""
    if content.get("_isBinary") or content.get("encoding") == "base64":
        return str(content.get("text")).startswith("[")
    return False


def _encode_text(text: str, content_type: str, size: int) -> bytes:
    """Return the text in the charset that the client will be told to read it in.

    A charset that gives exactly `size` bytes is preferred, since it must be the one that was sent.
    """
    declared = _declared_charset(text, content_type)
    as_browsers_read = _BROWSER_CHARSETS.get(declared, declared)
    bodies = {}
    for charset in dict.fromkeys((declared, as_browsers_read, "utf-8")):
        with suppress(UnicodeError, LookupError):
            bodies[charset] = text.encode(charset, "surrogateescape")
    for body in bodies.values():
        if len(body) == size:
            return body

    body = bodies.get(declared) or bodies.get(as_browsers_read, b"")
    cannot_be_encoded = not body and not text.isascii()
    was_decoded_badly = _REPLACEMENT_CHARACTER in text and size > 0
    if cannot_be_encoded or was_decoded_badly:
        raise UnusableCall("the file holds a body as text that has lost some of its bytes")
    return body or text.encode()


def _declared_charset(text: str, content_type: str) -> str:
    """Return the charset that the Content-Type names or, for HTML and XML, that the text itself names."""
    searched = content_type + " "
    if "html" in content_type or "xml" in content_type:
        searched += text[:_CHARSET_SEARCH_LENGTH]
    match = _CHARSET.search(searched)
    return match[1].lower() if match else "utf-8"


def _read_attached_file(name: str, folder: Path) -> bytes:
    """Return a body that Playwright kept in a file beside the HAR.

    No other file is read: a HAR could name any file of the user's.
    """
    try:
        path = (folder / name).resolve()
        is_beside = path.parent == folder.resolve() and path.is_file()
    except (ValueError, OSError, RuntimeError):
        is_beside = False
    if not is_beside or not re.fullmatch(_PLAYWRIGHT_FILE_NAME, name):
        raise UnusableCall(
            f"its body is in {name[:_MAX_NAME_SHOWN]}, which is not one of Playwright's files beside this one"
        )
    compression.check_size(path.stat().st_size)
    return path.read_bytes()
