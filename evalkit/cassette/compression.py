"""Undoes Content-Encoding for the cassette, and puts it back for the client."""

import io
import sys
import zlib
from contextlib import suppress
from importlib import import_module

from evalkit.errors import EvalkitError

MAX_BODY = 256 * 2**20

_ZLIB = {"gzip": 31, "x-gzip": 31, "deflate": 15}


def decompress(body: bytes, encoding: str) -> bytes | None:
    """As much as `body` holds, since it may be cut off; None where it is not what `encoding` says."""
    from urllib3 import HTTPResponse
    from urllib3.exceptions import DecodeError

    if encoding.lower() == "identity" or not body:
        return body
    if encoding.lower() not in HTTPResponse.CONTENT_DECODERS:
        return None
    decoded = bytearray()
    reader = HTTPResponse(io.BytesIO(body), {"content-encoding": encoding}, preload_content=False)
    with suppress(DecodeError):
        for piece in reader.stream(2**20):
            decoded += piece
            check_size(len(decoded))
        return bytes(decoded)
    return None


def check_size(size: int) -> None:
    if size > MAX_BODY:
        raise EvalkitError(f"a body is larger than {MAX_BODY // 2**20} MiB, the most that a cassette holds")


def compress(pieces: list[bytes], encoding: str, whole: bool, size: str) -> list[bytes]:
    """`size` is the recorded Content-Length: a level that gives it again most likely gives the same bytes."""
    encoding = encoding.lower()
    if encoding == "br":
        return [_first_of("brotli", "brotlicffi").compress(b"".join(pieces))]
    if encoding == "zstd":
        return [_first_of("compression.zstd", "backports.zstd", "zstandard").compress(b"".join(pieces))]
    if encoding not in _ZLIB:
        return pieces
    for level in (6, 9, 1):
        packer = zlib.compressobj(level, wbits=_ZLIB[encoding])
        packed = [packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH) for piece in pieces[:-1]]
        packed.append(
            packer.compress(pieces[-1]) + packer.flush(zlib.Z_FINISH if whole else zlib.Z_SYNC_FLUSH)
        )
        if size in ("", str(sum(map(len, packed)))):
            break
    return packed


def _first_of(*names: str):  # type: ignore[no-untyped-def]
    for name in names:
        with suppress(ImportError):
            return import_module(name)
    raise EvalkitError(f"this cassette needs {names[-1]}. Run: {sys.executable} -m pip install {names[-1]}")
