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
from evalkit.interop import messages
from evalkit.interop.foreign import Lacking, Tape, expect, need, read_calls, whole

_CHARSET = re.compile(r"""(?:charset|<\?xml[^>]{0,40}encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_AS_BROWSERS_READ = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "iso-8859-1": "cp1252"}
_SLACK = 64  # `size` may count a BOM, or the frame of a small compressed body


def is_har(document: object) -> bool:
    return isinstance(document, dict) and "log" in document


def read(document: Any, path: Path) -> Tape:
    entries = need(need(document, "log", dict), "entries", list)
    request, response = partial(_request, path.parent), partial(_response, path.parent)
    return read_calls(entries, files.display_path(path), request, response, "startedDateTime")


def _request(folder: Path, entry: dict[str, Any]) -> Request:
    node = need(entry, "request", dict)
    posted = expect(node.get("postData") or {}, dict, "`postData`")
    headers = _headers(node, posted)
    body = _body(posted, headers, folder)
    if not body and posted.get("params"):
        if "x-www-form-urlencoded" not in header(headers, "content-type"):
            raise Lacking("the file has the fields of this upload, but not its body")
        fields = [(name, value or "") for name, value in _pairs(posted, "params")]
        body = urlencode(fields, errors="backslashreplace").encode()
    if not body and whole(node.get("bodySize")) > 0:
        raise Lacking("the file lacks the request's body")
    return messages.request_of(need(node, "method", str), need(node, "url", str), headers, body or b"")


def _response(folder: Path, entry: dict[str, Any], request: Request, tape: Tape) -> Response:
    node = expect(entry.get("response") or {"status": 0}, dict, "`response`")
    if node.get("status") in (0, -1) or node.get("_error") or node.get("_failureText"):
        raise Lacking("it failed or was blocked, and has no whole response")
    content = expect(node.get("content") or {}, dict, "`content`")
    headers = _headers(node, content)
    body, size = _body(content, headers, folder), whole(content.get("size"))
    if not body:  # some tools write empty text, or a size of 0, for a body that they did not keep
        was_sent = size > 0 or (whole(node.get("bodySize")) > 0 and not header(headers, "content-encoding"))
        body = None if was_sent else b"" if size == 0 else body
    elif body.startswith(b"\x1f\x8b") or _is_in_pieces(content):
        body = messages.unpacked(body, headers)
    return messages.response_of(request, node.get("status"), node.get("statusText"), headers, body, tape)


def _headers(message: dict[str, Any], content: dict[str, Any]) -> Headers:
    pairs = _pairs(message, "headers")
    headers = messages.headers_of(
        (name, each) for name, value in pairs for each in (value if isinstance(value, list) else [value])
    )
    kind = content.get("mimeType")
    if header(headers, "content-type") or not isinstance(kind, str) or "/" not in kind:
        return headers
    return headers + messages.headers_of([("Content-Type", kind)])


def _pairs(node: dict[str, Any], key: str) -> list[tuple[str, Any]]:
    items = (expect(item, dict, f"each of `{key}`") for item in expect(node.get(key) or [], list, f"`{key}`"))
    return [(need(item, "name", str), item.get("value")) for item in items]


def _body(content: dict[str, Any], headers: Headers, folder: Path) -> bytes | None:
    if content.get("_file") and not content.get("text"):
        return _attached(need(content, "_file", str), folder)
    if content.get("text") is None:
        return None
    text, encoding, size = need(content, "text", str), content.get("encoding"), whole(content.get("size"))
    try:
        pieces = json.loads(text) if _is_in_pieces(content) else [text]
        if content.get("_isBinary"):
            body = b"".join(map(bytes.fromhex, pieces))
        elif encoding == "base64":
            body = b"".join(base64.b64decode("".join(piece.split()), validate=True) for piece in pieces)
        elif encoding in (None, "", "utf-8", "utf8"):
            body = _encoded(text, header(headers, "content-type"), size)
        else:
            raise ValueError
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise Lacking("a body is not in the `encoding` that the file gives for it") from None
    if body and size > max(len(body), len(text)) + _SLACK and not _is_in_pieces(content):
        raise Lacking(f"the body is cut off: the file has {len(body):,} bytes, and its `size` is {size:,}")
    return body


def _is_in_pieces(content: dict[str, Any]) -> bool:
    """Polly.js keeps a compressed body as it came, in a JSON list."""
    is_binary = content.get("_isBinary") or content.get("encoding") == "base64"
    return bool(is_binary) and str(content.get("text")).startswith("[")


def _encoded(text: str, content_type: str, size: int) -> bytes:
    """The text in the charset that the client will be told to read it in."""
    is_markup = re.search("html|xml", content_type)
    declared = _CHARSET.search(f"{content_type} {text[:1024] if is_markup else ''}")
    charset = declared[1].lower() if declared else "utf-8"
    spellings = {}
    for name in (charset, _AS_BROWSERS_READ.get(charset, charset), "utf-8"):
        with suppress(UnicodeError, LookupError):
            if name not in spellings:
                spellings[name] = text.encode(name, "surrogateescape")
    for body in spellings.values():
        if len(body) == size:
            return body
    body = spellings.get(charset) or spellings.get(_AS_BROWSERS_READ.get(charset, charset), b"")
    if (text and not body and not text.isascii()) or ("\ufffd" in text and size > 0):
        raise Lacking("the file holds a body as text that has lost some of its bytes")
    return body or text.encode()


def _attached(name: str, folder: Path) -> bytes:
    """Playwright keeps bodies in files beside the HAR. One from elsewhere could be any file of the user's."""
    try:
        path = (folder / name).resolve()
        is_there = path.parent == folder.resolve() and path.is_file()
    except (ValueError, OSError, RuntimeError):
        is_there = False
    if not is_there or not re.fullmatch(r"[0-9a-f]{40}(\.\w+)?", name):
        raise Lacking(f"its body is in {name[:80]}, which is not one of Playwright's files beside this one")
    compression.check_size(path.stat().st_size)
    return path.read_bytes()
