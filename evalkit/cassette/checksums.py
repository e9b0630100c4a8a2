"""Keeps the headers that describe a body true, when redaction or another compressor has changed its bytes."""

import base64
import hashlib
import re
import zlib

from evalkit.cassette.calls import Call, Response, header

# Headers that hold one checksum in base64, with its algorithm.
_SINGLE = {
    "content-md5": "md5",
    "x-ms-blob-content-md5": "md5",
    "x-ms-content-crc64": "crc64",
    **{
        f"x-amz-checksum-{name}": name
        for name in ("crc32", "crc32c", "crc64nvme", "sha1", "sha256", "sha512")
    },
}
# Headers that hold a list, such as `crc32c=..., md5=...`.
_LISTS = ("x-goog-hash", "digest", "content-digest", "repr-digest")
_HEADERS = frozenset([*_SINGLE, *_LISTS])
_ENTRY = r"([\w-]+)=(:?)[\w+/=]+:?"
_HASHES = ("md5", "sha1", "sha256", "sha512")
_WHOLE_BODY = 200  # the status; with 206, a checksum is of more than was sent
_TAG_LENGTH = 22  # characters of a hash that an ETag holds at least


def has_checksum(response: Response) -> bool:
    """Say whether a response states a checksum of its body."""
    return response.status == _WHOLE_BODY and any(name.lower() in _HEADERS for name, _ in response.headers)


def with_checksums_of(response: Response, body: bytes) -> Response:
    """Return the response with this body's checksums. One that Python cannot compute is left out."""
    headers = []
    for name, value in response.headers:
        if name.lower() in _SINGLE and "-" not in value:  # with a dash, it is of an upload's parts
            value = _checksum(_SINGLE[name.lower()], body)
        elif name.lower() in _LISTS:
            value = _list_of_checksums(value, body)
        if value or name.lower() not in _HEADERS:
            headers.append((name, value))
    return response._replace(headers=tuple(headers))


def refitted(original: Call, redacted: Call) -> Call:
    """Return a redacted call with no length or hash of its old body, by which to guess a secret."""
    before, after = original.response, redacted.response
    if before is None or after is None or before.body == after.body:
        return redacted
    if has_checksum(after):
        after = with_checksums_of(after, after.body)
    headers = []
    for name, value in after.headers:
        if name.lower() == "etag":
            value = _tag_of(value, before.body, after.body)
        elif name.lower() == "content-length" and not original.failure:
            is_plain = not header(after.headers, "content-encoding")
            value = str(len(after.body)) if is_plain else value
        headers.append((name, value))
    return redacted._replace(response=after._replace(headers=tuple(headers)))


def _checksum(algorithm: str, body: bytes) -> str:
    if algorithm == "crc32":
        return base64.b64encode(zlib.crc32(body).to_bytes(4)).decode()
    if algorithm in _HASHES:
        return base64.b64encode(hashlib.new(algorithm, body).digest()).decode()
    return ""


def _list_of_checksums(value: str, body: bytes) -> str:
    entries = []
    for name, colon in re.findall(_ENTRY, value):
        checksum = _checksum(name.lower().replace("-", ""), body)
        if checksum:
            entries.append(f"{name}={colon}{checksum}{colon}")
    return ", ".join(entries)


def _tag_of(tag: str, before: bytes, after: bytes) -> str:
    """Return an ETag for the new body, if it was a hash of the old one."""
    for algorithm in _HASHES:
        old, new = (hashlib.new(algorithm, body).hexdigest() for body in (before, after))
        if old[:_TAG_LENGTH] in tag or _checksum(algorithm, before)[:_TAG_LENGTH] in tag:
            return f'"{new}"'
    return tag
