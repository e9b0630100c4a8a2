"""Makes the stand-ins that replace secrets.

A placeholder is a name such as `__SECRET_API_KEY__`. A stand-in is a placeholder inside as much of the
secret's shape as programs look at, such as `sk-__SECRET_API_KEY__`. A number's stand-in is a number.
"""

import base64
import hashlib
import json
import re
from contextlib import suppress
from datetime import date, timedelta

from evalkit.model import Json

MARK = "__SECRET_"
PLACEHOLDER = re.compile(r"__SECRET_([\w.]+?)__")

# The prefix that says whose key this is. It also matches nothing, for a key that has none.
_KEY_PREFIX = r"sk-ant-|sk-|pk-|[sp]k_(?:live|test)_|gh[pousr]_|xox[bp]-|hf_|tvly-|gsk_|"
# A stand-in of any name and shape, but not one that is numbered to tell it from others of the same name.
ANY_STAND_IN = rf"(?:eyJ[\w-]+\.[\w-]+\.|{_KEY_PREFIX})__SECRET_\w+?__+"
# The end of a placeholder that holds a fingerprint of its value.
FINGERPRINT = r"\.[0-9a-f]{8}(?=__)"

# What may follow a name: a number or a fingerprint, the kind of a key, or why it has no identity.
_AFTER_NAME = r"(\.(\d+|[0-9a-f]{8}|rsa|pkcs1|p256|sec1|ed25519|bytes\d+|computed|unseen))+$"

# A JSON Web Token: its header, its claims and its signature. `eyJ` is `{"` in base64.
_JWT = r"(eyJ[\w-]+)\.(eyJ[\w-]+)\.[\w-]*"
_JWT_TIMES = ("exp", "iat", "nbf")
_JWT_NONCES = ("jti", "nonce")

# Stand-ins for numbers fit in 32 bits, and all start as no telephone number or recent date does.
_NUMBER_START = "1046"
_NUMBER_DIGITS = 6
_FINGERPRINT_BYTES = 4

# A UUID's stand-in starts with those digits too, and a date's is a day of the 11th to the 13th century.
_UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_UUID_START = "10461046-1046-4046-8046-"
_DATE = r"\d{4}-\d\d-\d\d"
_FIRST_DAY = date(1046, 1, 1)
_LAST_DAY = date(1299, 12, 31)


def placeholder(name: str) -> str:
    """Return the placeholder for a secret of this name.

    No URL, JSON text or header escapes any of its characters, so it is spelled the same everywhere.
    """
    safe_name = re.sub(r"[^A-Za-z0-9.]+", "_", name).strip("_") or "value"
    return f"{MARK}{safe_name}__"


def stand_in(secret: str, name: str) -> str:
    """Return what replaces a secret. It keeps what programs look at: a key's prefix, and a JWT's expiry."""
    token = parse_jwt(secret)
    if token:
        _, claims = token
        times = {key: claims[key] for key in _JWT_TIMES if key in claims}
        signature = placeholder(name.replace(".", "_"))  # a dot would start a fourth part
        padding = "_" * (-len(signature) % 4)  # so that it is valid base64
        return ".".join([_jwt_part({"alg": "none"}), _jwt_part(times), signature + padding])
    prefix = re.match(_KEY_PREFIX, secret)
    assert prefix is not None  # the pattern matches any text
    return prefix[0] + placeholder(name)


def number_stand_in(number: str, name: str) -> str:
    """Return the number that replaces a number. It depends only on the name, and on having a fraction."""
    digits = int(fingerprint(name), 16) % 10**_NUMBER_DIGITS
    fraction = ".5" if "." in number else ""
    return f"{_NUMBER_START}{digits:0{_NUMBER_DIGITS}}{fraction}"


def typed_stand_in(value: str, name: str) -> str:
    """Return what replaces a value of data. A driver parses a UUID or a date, so it stays one."""
    if re.fullmatch(_UUID, value):
        return f"{_UUID_START}0000{fingerprint(name)}"
    if re.fullmatch(_DATE, value):
        return str(_FIRST_DAY + timedelta(int(fingerprint(name), 16) % (_LAST_DAY - _FIRST_DAY).days))
    return stand_in(value, name)


def is_number(value: str) -> bool:
    """Say whether a value is written as a number is in JSON."""
    return value[-1:].isdigit() and bool(re.fullmatch(r"-?\d+(\.\d+)?([eE][+-]?\d+)?", value, re.ASCII))


def holds_stand_in(value: str) -> bool:
    """Say whether a value is a stand-in, or has one inside."""
    whole = value.removesuffix(".5")
    if whole.isdigit():
        return whole.startswith(_NUMBER_START) and len(whole) == len(_NUMBER_START) + _NUMBER_DIGITS
    if value.startswith("1") and re.fullmatch(_DATE, value):
        return str(_FIRST_DAY) <= value <= str(_LAST_DAY)
    return MARK in value or value.startswith(_UUID_START)


def padded(stand_in: str, length: int) -> str:
    """Return a stand-in as long as its secret, so that a program which cuts either gets matching parts."""
    missing = max(length - len(stand_in), 0)
    return stand_in + hashlib.shake_128(stand_in.encode()).hexdigest(missing)[:missing]


def fingerprint(value: str) -> str:
    """Return eight characters that tell a value from others. A JWT's times and signature do not count."""
    token = parse_jwt(value)
    if token:
        head, claims = token
        lasting = {key: claim for key, claim in claims.items() if key not in _JWT_TIMES + _JWT_NONCES}
        value = json.dumps([head, lasting], sort_keys=True)
    data = value.encode("utf-8", "surrogatepass")
    return hashlib.blake2b(data, digest_size=_FINGERPRINT_BYTES, person=b"evalkit").hexdigest()


def name_in(stand_in: str) -> str:
    """Return the name in a stand-in, as `not_secrets` takes it. A text with no placeholder is kept."""
    match = PLACEHOLDER.search(stand_in)
    if match is None:
        return stand_in
    return re.sub(_AFTER_NAME, "", match[1]).rpartition(".")[2].removeprefix("cookie_")


def parse_jwt(value: str) -> tuple[Json, Json] | None:
    """Return the header and the claims of a JSON Web Token, or None if the value is not one."""
    token = value.startswith("eyJ") and re.fullmatch(_JWT, value)
    if token:
        with suppress(ValueError):
            head, claims = (json.loads(base64.urlsafe_b64decode(part + "==")) for part in token.groups())
            return head, claims
    return None


def _jwt_part(content: object) -> str:
    return base64.urlsafe_b64encode(json.dumps(content).encode()).decode().rstrip("=")
