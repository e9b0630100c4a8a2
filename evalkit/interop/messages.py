"""HTTP requests and responses out of the loose parts that other tools store."""

import gzip
import re
import zlib
from collections.abc import Iterable
from urllib.parse import quote, urlsplit

from evalkit.cassette import compression
from evalkit.cassette.calls import Headers, Request, Response, header
from evalkit.errors import InvalidValue
from evalkit.interop.foreign import Lacking, Tape, expect, whole

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_GZIP = b"\x1f\x8b"


def headers_of(pairs: Iterable[tuple[object, object]]) -> Headers:
    headers = []
    for key, value in pairs:
        name = _on_the_wire(key, "a header's name").strip()
        if name.startswith(":") or value is None:  # HTTP/2's pseudo-headers; a header that was filtered out
            continue
        if not _TOKEN.fullmatch(name):
            raise InvalidValue("a header's name is empty, or has a space or punctuation in it")
        text = _on_the_wire(str(value) if isinstance(value, int | float) else value, f"the header {name}")
        # An indented line continues the value. Browsers join a repeated header's values with line breaks.
        lines = re.split(r"[\r\n]+", re.sub(r"\r?\n[ \t]+", " ", text.strip(" \t\r\n")))
        headers += [(name, line.strip(" \t")) for line in lines]
    return tuple(headers)


def request_of(method: str, url: str, headers: Headers, body: bytes) -> Request:
    if not _TOKEN.fullmatch(method := method.strip()):
        raise InvalidValue("`method` must be one word, such as GET")
    try:
        url = re.sub(r"[^!-~]+", lambda found: quote(found[0]), url.strip())
        parts = urlsplit(url)
        if parts.scheme and parts.scheme not in ("http", "https"):
            raise Lacking(f"a {parts.scheme[:20]}: URL is not an HTTP call")
        if not (parts.scheme and parts.hostname) or parts.port == 0 or len(parts.hostname) > 253:
            raise ValueError
    except ValueError:
        raise InvalidValue("the URL must be whole, as in https://host/path") from None
    if not body and whole(header(headers, "content-length")) > 0:
        raise Lacking(f"the file lacks the body of this {method.upper()} request")
    return Request(method.upper(), url.partition("#")[0], headers, unpacked(body, headers))


def response_of(
    request: Request, status: object, reason: object, headers: Headers, body: bytes | None, tape: Tape
) -> Response:
    """`body` is decompressed, or None where the file has none."""
    code = whole(status)
    if not 100 <= code <= 999:
        raise InvalidValue("the status must be a number such as 200")
    if code < 200:
        raise Lacking(f"status {code} starts a WebSocket or is not the final answer")
    length = whole(header(headers, "content-length"))
    if request.method == "HEAD" or code in (204, 304):
        body = b""
    elif not body and (length > 0 or (body is None and length != 0)):
        if not (code in (301, 302, 303, 307, 308) and header(headers, "location")):
            raise Lacking("the file lacks the response's body")
        tape.note("the file lacks the body of a redirect, which replays with its headers alone")
    phrase = " ".join(_on_the_wire(reason or "", "the status message").split())
    return Response(code, phrase, headers, body or b"")


def unpacked(body: bytes, headers: Headers) -> bytes:
    """Tools keep the Content-Encoding header whether or not they have undone it."""
    encoding = header(headers, "content-encoding").lower()
    is_gzip = encoding in ("gzip", "x-gzip")
    if encoding in ("", "identity") or (not body.startswith(_GZIP) if is_gzip else _is_text(body)):
        return body
    plain = compression.decompress(body, encoding)
    if plain is None or not (_is_whole_gzip(body) if is_gzip else _is_all_there(body, plain, headers)):
        # Kept as it is, it could hide a secret.
        package = {"br": "brotli", "zstd": "backports.zstd"}.get(encoding)
        raise Lacking(
            f"a body is not whole {encoding[:20]} data" + (f", or {package} is not installed" * bool(package))
        )
    return plain


def _is_text(body: bytes) -> bool:
    try:
        return not _CONTROL.search(body.decode())
    except UnicodeDecodeError:
        return False


def _is_whole_gzip(body: bytes) -> bool:
    try:
        gzip.decompress(body)
    except (OSError, EOFError, zlib.error):
        return False
    return True


def _is_all_there(body: bytes, plain: bytes, headers: Headers) -> bool:
    length = whole(header(headers, "content-length"))
    return len(body) == length if length >= 0 else bool(plain)


def _on_the_wire(value: object, name: str) -> str:
    """Header text as a client reads it: its bytes, as Latin-1."""
    text = value.decode("latin-1") if isinstance(value, bytes) else str(expect(value, str, name))
    if _CONTROL.search(text):
        raise InvalidValue(f"{name} holds a control character")
    return text if max(text, default="") <= "\xff" else text.encode("utf-8", "replace").decode("latin-1")
