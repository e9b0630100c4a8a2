"""Undoes a body's Content-Encoding for the cassette, and applies it again for the client."""

import io
import sys
import zlib
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from evalkit.errors import EvalkitError

_MIB = 2**20
MAX_BODY = 256 * _MIB

_ZLIB_WBITS = {"gzip": 31, "x-gzip": 31, "deflate": 15}  # zlib's way to choose the header and trailer
_USUAL_LEVELS = (6, 9, 1)  # of compression: zlib's default, its best and its fastest


def decompress(body: bytes, encoding: str) -> bytes | None:
    """Return the decompressed body, or None if the encoding is unknown or the body is not in it.

    A body that is cut off gives as much as it holds.
    """
    from urllib3 import HTTPResponse
    from urllib3.exceptions import DecodeError

    if encoding.lower() == "identity" or not body:
        return body
    if encoding.lower() not in HTTPResponse.CONTENT_DECODERS:
        return None

    decoded = bytearray()
    response = HTTPResponse(io.BytesIO(body), {"content-encoding": encoding}, preload_content=False)
    try:
        for piece in response.stream(_MIB):
            decoded += piece
            check_size(len(decoded))
    except DecodeError:
        return None
    return bytes(decoded)


def check_size(size: int) -> None:
    """Raise if a body of this many bytes is too large for a cassette."""
    if size > MAX_BODY:
        raise EvalkitError(f"a body is larger than {MAX_BODY // _MIB} MiB, the most that a cassette holds")


def compress(pieces: list[bytes], encoding: str, whole: bool, size: str) -> list[bytes]:
    """Compress the pieces of a body. Unless the body is `whole`, a zlib stream is left unfinished.

    `size` is the recorded Content-Length, or "". A level of compression that gives that size again most
    likely gives the recorded bytes.
    """
    encoding = encoding.lower()
    if encoding == "br":
        brotli = _import_any("brotli", "brotlicffi")
        return [brotli.compress(b"".join(pieces))]
    if encoding == "zstd":
        zstd = _import_any("compression.zstd", "backports.zstd", "zstandard")
        return [zstd.compress(b"".join(pieces))]
    if encoding not in _ZLIB_WBITS:
        return pieces

    for level in _USUAL_LEVELS:
        compressed = _zlib_compress(pieces, _ZLIB_WBITS[encoding], level, whole)
        if not size or size == str(sum(map(len, compressed))):
            break
    return compressed


def _zlib_compress(pieces: list[bytes], wbits: int, level: int, whole: bool) -> list[bytes]:
    """Compress the pieces as one stream, so that a client can read each as soon as it arrives."""
    compressor = zlib.compressobj(level, wbits=wbits)
    compressed = []
    for piece in pieces[:-1]:
        compressed.append(compressor.compress(piece) + compressor.flush(zlib.Z_SYNC_FLUSH))
    last_flush = zlib.Z_FINISH if whole else zlib.Z_SYNC_FLUSH
    compressed.append(compressor.compress(pieces[-1]) + compressor.flush(last_flush))
    return compressed


def _import_any(*names: str) -> ModuleType:
    """Import the first of these modules that is installed."""
    for name in names:
        with suppress(ImportError):
            return import_module(name)
    package = names[-1]
    raise EvalkitError(f"this cassette needs {package}. Run: {sys.executable} -m pip install {package}")
