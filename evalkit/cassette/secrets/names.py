"""Which names and values look like secrets, and what takes their place."""

import base64
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from enum import IntEnum

PLACEHOLDER = re.compile(r"__SECRET_([\w.]+?)__")

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET = re.compile(
    r"(^|_)("
    r"pass(word|wd|phrase)|pgpassword|(db|pg|mysql|redis|smtp|mail|ftp|user|admin|proxy|auth)_pass|\w+_pwd"
    r"|\w+_secret|secret_(string|value)|client_assertion|access_key_id|\w*apikeys?|(amz|goog)_signature"
    r"|(api|access|secret|private|subscription|license|app|auth|client|consumer|master|admin|signing|encryption"
    r"|functions|account|service|session)_?keys?"
    r"|(api|access|refresh|id|auth|bearer|session|security|subscription|private|csrf|xsrf|bot|oauth)_?token"
    r")$"
)
_EVERYDAY = re.compile(r"(^|_)(secrets?|credentials?|authorization|cookie|jwt)$")
_MAYBE = re.compile(
    r"(^|_)(keys?|token|auth|sig|signature|appid|sid|session(_?id)?|pass|pat|dsn|webhook(_url)?)$"
)
_INSIDE = re.compile(
    r"(^|_)((api_?key|secret|password)_(?!.*(file|path|dir|url|uri|endpoint|name|id|type|arn)$)"
    r"|token_(prod|dev|test|staging))"
)
_HARMLESS = re.compile(
    r"(^|_)(pag(e|ing|ination)|next|prev|previous|continuation|cursor|sync|scroll|max|min|stop|eos|bos|pad|unk"
    r"|sort|cache|primary|partition|foreign|public|idempotency|object|routing|group|lookup|gpg)_?(keys?|token)$"
    r"|^(xdg|desktop|term|dbus)_"
)
_SWITCH = {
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
_KIND_OF_KEY = re.compile(r"sk-ant-|sk-|pk-|[sp]k_(live|test)_|gh[pousr]_|xox[bp]-|hf_|tvly-|gsk_|")
# A stand-in of any name and shape, but not one that is numbered to tell it from its kin.
ANY_STAND_IN = re.compile(rf"(?:eyJ[\w-]+\.[\w-]+\.|{_KIND_OF_KEY.pattern})__SECRET_\w+?__+")
_JWT = re.compile(r"eyJ[\w-]+\.(eyJ[\w-]+)\.[\w-]*")


class Secrecy(IntEnum):
    NO = 0
    MAYBE = 1  # such as `key`: a secret only if the value looks random
    EVERYDAY = 2  # such as `credentials`: a secret as a variable, header or parameter; as a field, only maybe
    YES = 3


class Names:
    """Judges the name of a variable, header, parameter or field."""

    def __init__(self, secrets: Iterable[str] = (), not_secrets: Iterable[str] = ()) -> None:
        self._told = {name.lower(): Secrecy.YES for name in secrets}
        self._told |= {name.lower(): Secrecy.NO for name in not_secrets}
        self._judged: dict[str, Secrecy] = {}

    def secrecy(self, name: str) -> Secrecy:
        if name not in self._judged:
            self._judged[name] = self._judge(name)
        return self._judged[name]

    def _judge(self, name: str) -> Secrecy:
        if name.lower() in self._told:
            return self._told[name.lower()]
        words = "_".join(_WORD.findall(name)).lower()
        if _HARMLESS.search(words) or words.startswith("access_control"):
            return Secrecy.NO
        # `GITHUB_TOKEN` and `X-Vault-Token` are plain enough; a bare `token` may be a word of text.
        if _SECRET.search(words) or (words.endswith("_token") and name[0].isupper()):
            return Secrecy.YES
        if _EVERYDAY.search(words):
            return Secrecy.EVERYDAY
        return (
            Secrecy.MAYBE
            if _MAYBE.search(words) or (name.isupper() and _INSIDE.search(words))
            else Secrecy.NO
        )

    def holds_secret(self, name: str, value: str) -> bool:
        """For a variable, header or parameter."""
        secrecy = self.secrecy(name)
        if secrecy is Secrecy.MAYBE:
            return looks_random(value)
        return bool(secrecy) and value.lower() not in _SWITCH

    def field_holds_secret(self, name: str, value: str) -> bool:
        """Fields are mostly data, and to replace data would hide a change in it."""
        secrecy = self.secrecy(name)
        if secrecy is Secrecy.YES:
            is_sentence = " " in value and not re.search(r"\d", value)
            return value.lower() not in _SWITCH and not is_sentence
        if secrecy is Secrecy.EVERYDAY:
            return looks_random(value) and " " not in value
        # `key` and `signature` are everyday fields, and a model's `token` is a short word.
        is_token = bool(secrecy) and name.lower().endswith("token")
        return is_token and len(value) >= 16 and looks_random(value) and " " not in value


def is_distinctive(value: str) -> bool:
    """Whether `value` can be replaced wherever it appears; `postgres` or `2024` would hit ordinary text."""
    if len(value) < 8:
        return False
    if value.isalpha():
        return len(value) >= 16 or len(_WORD.findall(value)) > 2
    return len(value) >= 12 or not re.fullmatch(r"[\d.-]+|(?:[^\W\d]|[ .-])+", value)


def looks_random(value: str) -> bool:
    """Distinctive, and no plain name such as `page_content`."""
    return is_distinctive(value) and not (len(value) < 20 and re.fullmatch(r"[a-z_., -]+", value))


def placeholder(name: str) -> str:
    """Made of characters that no URL, JSON or header escapes, so it is spelled the same everywhere."""
    return f"__SECRET_{re.sub(r'[^A-Za-z0-9.]+', '_', name).strip('_') or 'value'}__"


def stand_in(secret: str, name: str) -> str:
    """The placeholder, in as much of the secret's shape as programs look at: its kind, and a JWT's expiry."""
    if token := _JWT.fullmatch(secret):
        with suppress(ValueError):
            claims = json.loads(base64.urlsafe_b64decode(token[1] + "=="))
            parts = {"alg": "none"}, {key: claims[key] for key in ("exp", "iat", "nbf") if key in claims}
            encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in parts)
            signature = placeholder(name.partition(".")[0])
            return ".".join(
                [*(part.rstrip("=") for part in encoded), signature + "_" * (-len(signature) % 4)]
            )
    kind = _KIND_OF_KEY.match(secret)
    return (kind[0] if kind else "") + placeholder(name)


def name_in(stand_in: str) -> str:
    found = PLACEHOLDER.search(stand_in)
    return found[1] if found else stand_in
