"""Builds valid HTTP requests and responses from the separate parts that other tools store."""

import gzip
import re
import zlib
from collections.abc import Iterable
from urllib.parse import quote, urlsplit

from evalkit.cassette import compression
from evalkit.cassette.calls import Headers, Request, Response, header
from evalkit.errors import InvalidValue
from evalkit.interop.fields import NOT_A_COUNT, parse_count, require_type
from evalkit.interop.source_calls import SourceCalls, UnusableCall

GZIP_MAGIC = b"\x1f\x8b"

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)  # what HTTP allows in a method or a header's name
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_MAX_HOST_LENGTH = 253  # the limit of DNS
_MAX_SHOWN = 20  # characters of a scheme or an encoding in a message

_STATUSES = range(100, 1000)
_INFORMATIONAL_STATUSES = range(100, 200)
_STATUSES_WITHOUT_BODY = (204, 304)
REDIRECT_STATUSES = (301, 302, 303, 307, 308)

_PACKAGE_FOR_ENCODING = {"br": "brotli", "zstd": "backports.zstd"}


def build_headers(pairs: Iterable[tuple[object, object]]) -> Headers:
    """Return names and values as the headers that a client would read."""
    headers = []
    for stored_name, value in pairs:
        name = _header_text(stored_name, "a header's name").strip()
        if name.startswith(":"):  # a pseudo-header of HTTP/2
            continue
        if value is None:  # the other tool filtered it out
            continue
        if not _TOKEN.fullmatch(name):
            raise InvalidValue("a header's name is empty, or has a space or punctuation in it")
        if isinstance(value, int | float):
            value = str(value)
        for line in _split_values(_header_text(value, f"the header {name}")):
            headers.append((name, line.strip(" \t")))
    return tuple(headers)


def _split_values(text: str) -> list[str]:
    """Split the values of a repeated header, which browsers join with line breaks.

    An indented line is not a new value: it continues the one before.
    """
    unfolded = re.sub(r"\r?\n[ \t]+", " ", text.strip(" \t\r\n"))
    return re.split(r"[\r\n]+", unfolded)


def _header_text(value: object, name: str) -> str:
    """Return header text as a client reads it: its bytes, as Latin-1."""
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    text = str(require_type(value, str, name))
    if _CONTROL_CHARACTER.search(text):
        raise InvalidValue(f"{name} holds a control character")
    if max(text, default="") <= "\xff":
        return text
    return text.encode("utf-8", "replace").decode("latin-1")


def build_request(method: str, url: str, headers: Headers, body: bytes) -> Request:
    """Return the request as a client would have sent it, with its body decompressed."""
    method = method.strip()
    if not _TOKEN.fullmatch(method):
        raise InvalidValue("`method` must be one word, such as GET")
    method = method.upper()
    try:
        url = _clean_url(url)
    except ValueError:
        raise InvalidValue("the URL must be complete, as in https://host/path") from None
    if not body and _content_length(headers) > 0:
        raise UnusableCall(f"the file lacks the body of this {method} request")
    return Request(method, url, headers, decompressed(body, headers))


def _clean_url(url: str) -> str:
    """Return the URL in ASCII and without its fragment. Raise ValueError if it is not complete."""
    url = re.sub(r"[^!-~]+", lambda match: quote(match[0]), url.strip())
    parts = urlsplit(url)
    if parts.scheme and parts.scheme not in ("http", "https"):
        raise UnusableCall(f"a {parts.scheme[:_MAX_SHOWN]}: URL is not an HTTP call")
    if not parts.scheme or not parts.hostname:
        raise ValueError
    if parts.port == 0 or len(parts.hostname) > _MAX_HOST_LENGTH:
        raise ValueError
    return url.partition("#")[0]


def build_response(
    request: Request,
    source: SourceCalls,
    *,
    status: object,
    reason: object,
    headers: Headers,
    body: bytes | None,
) -> Response:
    """Return the response to `request`. `body` is decompressed already, or None if the file has none."""
    code = parse_count(status)
    if code not in _STATUSES:
        raise InvalidValue("the status must be a number such as 200")
    if code in _INFORMATIONAL_STATUSES:
        raise UnusableCall(f"status {code} starts a WebSocket or is not the final answer")

    if request.method == "HEAD" or code in _STATUSES_WITHOUT_BODY:
        body = b""
    elif _is_missing(body, headers):
        is_redirect = code in REDIRECT_STATUSES and header(headers, "location") != ""
        if not is_redirect:
            raise UnusableCall("the file lacks the response's body")
        source.add_note("the file lacks the body of a redirect, which replays with its headers alone")

    words = _header_text(reason or "", "the status message").split()
    return Response(status=code, reason=" ".join(words), headers=headers, body=body or b"")


def _is_missing(body: bytes | None, headers: Headers) -> bool:
    """Say whether the response had a body, or may have had one, that the file does not hold."""
    if body:
        return False
    if body is None:
        return _content_length(headers) != 0
    return _content_length(headers) > 0


def _content_length(headers: Headers) -> int:
    return parse_count(header(headers, "content-length"))


def decompressed(body: bytes, headers: Headers) -> bytes:
    """Return the body with its Content-Encoding undone, if the other tool has not undone it already."""
    encoding = header(headers, "content-encoding").lower()
    if not _looks_compressed(body, encoding):
        return body
    plain = compression.decompress(body, encoding)
    if plain is not None and _is_complete(body, plain, encoding, headers):
        return plain

    # The body cannot be kept as it is, since compressed bytes could hide a secret.
    reason = f"a body is not complete {encoding[:_MAX_SHOWN]} data"
    if encoding in _PACKAGE_FOR_ENCODING:
        reason += f", or {_PACKAGE_FOR_ENCODING[encoding]} is not installed"
    raise UnusableCall(reason)


def _looks_compressed(body: bytes, encoding: str) -> bool:
    """Judge by the bytes, because tools keep the header whether or not they have decompressed the body."""
    if encoding in ("", "identity"):
        return False
    if _is_gzip(encoding):
        return body.startswith(GZIP_MAGIC)
    try:
        return _CONTROL_CHARACTER.search(body.decode()) is not None
    except UnicodeDecodeError:
        return True


def _is_complete(body: bytes, plain: bytes, encoding: str, headers: Headers) -> bool:
    """Say whether a compressed body goes on to its end. One that is cut off still decompresses in part."""
    if _is_gzip(encoding):
        try:
            gzip.decompress(body)
        except (OSError, EOFError, zlib.error):
            return False
        return True
    length = _content_length(headers)
    if length == NOT_A_COUNT:
        return bool(plain)
    return len(body) == length


def _is_gzip(encoding: str) -> bool:
    return encoding in ("gzip", "x-gzip")
