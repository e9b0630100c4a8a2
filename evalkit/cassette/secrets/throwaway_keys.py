"""Keys that protect nothing, for a replayed program that parses its key and signs with it.

A cassette holds only the kind of key, as in `__SECRET_private_key.rsa__`. The key is made at replay, and is
the same on every machine.
"""

import base64
import hashlib
import re
from contextlib import suppress

from evalkit.cassette.secrets.stand_ins import PLACEHOLDER

_RSA_PRIMES = (3 * 2**1022 + 1037, 7 * 2**1021 + 309)
_RSA_EXPONENT = 65537
_CURVE_KEY_BYTES = 32
_MIN_BASE64_KEY_BYTES = 16

# The tags of DER, which is how key files are laid out.
_INTEGER, _BYTES, _NULL, _IDENTIFIER, _SEQUENCE, _CURVE = 0x02, 0x04, 0x05, 0x06, 0x30, 0xA0
_RSA_ID = bytes.fromhex("2a864886f70d010101")
_ELLIPTIC_ID = bytes.fromhex("2a8648ce3d0201")
_P256_ID = bytes.fromhex("2a8648ce3d030107")
_ED25519_ID = bytes.fromhex("2b6570")
_HEAD_BYTES = 64  # a key names its algorithm within these


def kind_of(secret: str) -> str:
    """Return the kind of a key in base64, which may be the body of a PEM file. It is empty for other text."""
    data = b""
    with suppress(ValueError):
        data = base64.b64decode("".join(secret.split()), validate=True)
    head = data[:_HEAD_BYTES]
    if _RSA_ID in head:
        return "rsa"
    if _ED25519_ID in head[:16]:
        return "ed25519"
    if _P256_ID in head:
        return "p256" if _ELLIPTIC_ID in head else "sec1"
    if head.startswith(b"\x30\x82") and head[4:7] == _integer(0):
        return "pkcs1"
    if secret.endswith("=") and len(data) >= _MIN_BASE64_KEY_BYTES:
        return f"bytes{len(data)}"
    return ""


def keys_for(text: str) -> dict[str, str]:
    """Return a key in base64 for each placeholder in the text that names a kind of key."""
    keys = {}
    for match in PLACEHOLDER.finditer(text):
        kind = re.search(r"\.(rsa|pkcs1|p256|sec1|ed25519|bytes\d{2,4})$", match[1])
        if kind:
            keys[match[0]] = base64.b64encode(_key(kind[1], match[1])).decode()
    return keys


def _key(kind: str, name: str) -> bytes:
    draw = hashlib.shake_128(name.encode()).digest
    on_curve = _integer(1) + _der(_BYTES, draw(_CURVE_KEY_BYTES))
    if kind == "pkcs1":
        return _rsa_key()
    if kind == "rsa":
        return _pkcs8(_der(_IDENTIFIER, _RSA_ID) + _der(_NULL, b""), _rsa_key())
    if kind == "sec1":
        return _der(_SEQUENCE, on_curve + _der(_CURVE, _der(_IDENTIFIER, _P256_ID)))
    if kind == "p256":
        algorithm = _der(_IDENTIFIER, _ELLIPTIC_ID) + _der(_IDENTIFIER, _P256_ID)
        return _pkcs8(algorithm, _der(_SEQUENCE, on_curve))
    if kind == "ed25519":
        return _pkcs8(_der(_IDENTIFIER, _ED25519_ID), _der(_BYTES, draw(_CURVE_KEY_BYTES)))
    return draw(int(kind.removeprefix("bytes")))


def _rsa_key() -> bytes:
    p, q = _RSA_PRIMES
    d = pow(_RSA_EXPONENT, -1, (p - 1) * (q - 1))
    numbers = (0, p * q, _RSA_EXPONENT, d, p, q, d % (p - 1), d % (q - 1), pow(q, -1, p))
    return _der(_SEQUENCE, b"".join(map(_integer, numbers)))


def _pkcs8(algorithm: bytes, key: bytes) -> bytes:
    return _der(_SEQUENCE, _integer(0) + _der(_SEQUENCE, algorithm) + _der(_BYTES, key))


def _integer(number: int) -> bytes:
    return _der(_INTEGER, number.to_bytes(number.bit_length() // 8 + 1))


def _der(tag: int, content: bytes) -> bytes:
    size = len(content)
    if size < 0x80:
        return bytes([tag, size]) + content
    length = size.to_bytes((size.bit_length() + 7) // 8)
    return bytes([tag, 0x80 + len(length)]) + length + content
