"""Decides which names and values look like secrets, and makes the stand-ins that replace them.

A placeholder is a name such as `__SECRET_API_KEY__`. A stand-in is a placeholder inside as much of the
secret's shape as programs look at, such as `sk-__SECRET_API_KEY__`.
"""

import base64
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from enum import IntEnum

PLACEHOLDER = re.compile(r"__SECRET_([\w.]+?)__")

# One word of a name in any style: `X-APIKey` has the words X, API and Key.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

# The next five patterns search a name's words, in lower case and joined by `_`. Most look at the last words.
_SECRET_NAME = re.compile(
    r"(^|_)("
    r"pass(word|wd|phrase)|pgpassword|(db|pg|mysql|redis|smtp|mail|ftp|user|admin|proxy|auth)_pass|\w+_pwd"
    r"|\w+_secret|secret_(string|value)|client_assertion|access_key_id|\w*apikeys?|(amz|goog)_signature"
    r"|(api|access|secret|private|subscription|license|app|auth|client|consumer|master|admin|signing"
    r"|encryption|functions|account|service|session)_?keys?"
    r"|(api|access|refresh|id|auth|bearer|session|security|subscription|private|csrf|xsrf|bot|oauth)_?token"
    r")$"
)
_EVERYDAY_NAME = re.compile(r"(^|_)(secrets?|credentials?|authorization|cookie|jwt)$")
_MAYBE_NAME = re.compile(
    r"(^|_)(keys?|token|auth|sig|signature|appid|sid|session(_?id)?|pass|pat|dsn|webhook(_url)?)$"
)
# A variable with the secret word in the middle, such as API_KEY_PROD, but not one such as API_KEY_FILE.
_SUFFIXED_NAME = re.compile(
    r"(^|_)((api_?key|secret|password)_(?!.*(file|path|dir|url|uri|endpoint|name|id|type|arn)$)"
    r"|token_(prod|dev|test|staging))"
)
# Keys and tokens of paging, models and databases, and the variables of a desktop session.
_HARMLESS_NAME = re.compile(
    r"(^|_)(pag(e|ing|ination)|next|prev|previous|continuation|cursor|sync|scroll|max|min|stop|eos|bos|pad"
    r"|unk|sort|cache|primary|partition|foreign|public|idempotency|object|routing|group|lookup|gpg)"
    r"_?(keys?|token)$"
    r"|^(xdg|desktop|term|dbus)_"
)

# Values that turn something on or off. They are no secret under any name.
_SWITCH_VALUES = {
    "",
    "0",
    "1",
    "true",
    "false",
    "yes",
    "no",
    "on",
    "off",
    "none",
    "null",
    "undefined",
    "include",
    "omit",
}

# The prefix that says whose key this is. It also matches nothing, for a key that has none.
_KEY_PREFIX = re.compile(r"sk-ant-|sk-|pk-|[sp]k_(live|test)_|gh[pousr]_|xox[bp]-|hf_|tvly-|gsk_|")
# A stand-in of any name and shape, but not one that is numbered to tell it from others of the same name.
ANY_STAND_IN = re.compile(rf"(?:eyJ[\w-]+\.[\w-]+\.|{_KEY_PREFIX.pattern})__SECRET_\w+?__+")
# A JSON Web Token: its header, its claims (the group) and its signature. `eyJ` is `{"` in base64.
_JWT = re.compile(r"eyJ[\w-]+\.(eyJ[\w-]+)\.[\w-]*")
_JWT_TIME_CLAIMS = ("exp", "iat", "nbf")

# Lengths in characters.
_MIN_DISTINCTIVE = 8
_MIN_DISTINCTIVE_NUMBER_OR_PHRASE = 12
_MIN_DISTINCTIVE_WORD = 16
_MIN_RANDOM_LOWER_CASE = 20
_MIN_TOKEN_FIELD = 16


class Secrecy(IntEnum):
    """How strongly a name says that its value is a secret."""

    NO = 0
    MAYBE = 1  # such as `key`: a secret only if the value looks random
    EVERYDAY = 2  # such as `credentials`: a secret as a variable, header or parameter; as a field, only maybe
    YES = 3


class Names:
    """Judges the name of a variable, header, parameter or field. A suite's settings have the last word."""

    def __init__(self, secrets: Iterable[str] = (), not_secrets: Iterable[str] = ()) -> None:
        self._configured: dict[str, Secrecy] = {}
        for name in secrets:
            self._configured[name.lower()] = Secrecy.YES
        for name in not_secrets:
            self._configured[name.lower()] = Secrecy.NO
        self._cache: dict[str, Secrecy] = {}

    def secrecy(self, name: str) -> Secrecy:
        """Return how strongly a name says that its value is a secret."""
        if name not in self._cache:
            self._cache[name] = self._judge(name)
        return self._cache[name]

    def holds_secret(self, name: str, value: str) -> bool:
        """Return whether a variable, header or parameter holds a secret."""
        secrecy = self.secrecy(name)
        if secrecy is Secrecy.NO:
            return False
        if secrecy is Secrecy.MAYBE:
            return looks_random(value)
        return value.lower() not in _SWITCH_VALUES

    def field_holds_secret(self, name: str, value: str) -> bool:
        """Return whether a field of a body or an output holds a secret.

        This is stricter than `holds_secret`. Fields are mostly data, and to replace data would hide a
        change in it.
        """
        secrecy = self.secrecy(name)
        if secrecy is Secrecy.YES:
            is_sentence = " " in value and not re.search(r"\d", value)
            return value.lower() not in _SWITCH_VALUES and not is_sentence
        if secrecy is Secrecy.NO or " " in value:
            return False
        if secrecy is Secrecy.EVERYDAY:
            return looks_random(value)
        # `key` and `signature` are common fields of data, and a model's `token` is a short word.
        return name.lower().endswith("token") and len(value) >= _MIN_TOKEN_FIELD and looks_random(value)

    def _judge(self, name: str) -> Secrecy:
        if name.lower() in self._configured:
            return self._configured[name.lower()]
        words = "_".join(_WORD.findall(name)).lower()
        if _HARMLESS_NAME.search(words) or words.startswith("access_control"):
            return Secrecy.NO
        if _SECRET_NAME.search(words):
            return Secrecy.YES
        # `GITHUB_TOKEN` and `X-Vault-Token` are clear enough. In lower case, a token may be a word of text.
        if words.endswith("_token") and name[0].isupper():
            return Secrecy.YES
        if _EVERYDAY_NAME.search(words):
            return Secrecy.EVERYDAY
        if _MAYBE_NAME.search(words):
            return Secrecy.MAYBE
        if name.isupper() and _SUFFIXED_NAME.search(words):
            return Secrecy.MAYBE
        return Secrecy.NO


def is_distinctive(value: str) -> bool:
    """Return whether a value can be replaced wherever it appears.

    A value such as `postgres` or `2024` cannot, since ordinary text holds it too.
    """
    if len(value) < _MIN_DISTINCTIVE:
        return False
    if value.isalpha():
        has_mixed_case = len(_WORD.findall(value)) > 2
        return len(value) >= _MIN_DISTINCTIVE_WORD or has_mixed_case
    if len(value) >= _MIN_DISTINCTIVE_NUMBER_OR_PHRASE:
        return True
    is_number_or_phrase = re.fullmatch(r"[\d.-]+|(?:[^\W\d]|[ .-])+", value)
    return not is_number_or_phrase


def looks_random(value: str) -> bool:
    """Return whether a value is distinctive, and is not a plain name such as `page_content`."""
    if not is_distinctive(value):
        return False
    is_plain_name = len(value) < _MIN_RANDOM_LOWER_CASE and re.fullmatch(r"[a-z_., -]+", value)
    return not is_plain_name


def placeholder(name: str) -> str:
    """Return the placeholder for a secret of this name.

    No URL, JSON text or header escapes any of its characters, so it is spelled the same everywhere.
    """
    safe_name = re.sub(r"[^A-Za-z0-9.]+", "_", name).strip("_") or "value"
    return f"__SECRET_{safe_name}__"


def stand_in(secret: str, name: str) -> str:
    """Return what replaces a secret. It keeps what programs look at: a key's prefix, and a JWT's expiry."""
    token = _JWT.fullmatch(secret)
    if token:
        with suppress(ValueError):
            return _jwt_stand_in(token[1], name)
    prefix = _KEY_PREFIX.match(secret)
    assert prefix is not None  # the pattern matches any text
    return prefix[0] + placeholder(name)


def name_in(stand_in: str) -> str:
    """Return the secret's name that a stand-in holds, or the text itself if it holds no placeholder."""
    match = PLACEHOLDER.search(stand_in)
    return match[1] if match else stand_in


def _jwt_stand_in(encoded_claims: str, name: str) -> str:
    """Return a token that has only the times of the real one, and a placeholder for its signature."""
    claims = json.loads(base64.urlsafe_b64decode(encoded_claims + "=="))
    times = {key: claims[key] for key in _JWT_TIME_CLAIMS if key in claims}
    signature = placeholder(name.partition(".")[0])  # a dot would start a fourth part
    padding = "_" * (-len(signature) % 4)  # so that it is valid base64
    return ".".join([_jwt_part({"alg": "none"}), _jwt_part(times), signature + padding])


def _jwt_part(content: object) -> str:
    return base64.urlsafe_b64encode(json.dumps(content).encode()).decode().rstrip("=")
