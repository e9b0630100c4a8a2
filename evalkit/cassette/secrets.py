"""Which names and values look like secrets."""

import re
from collections.abc import Iterable
from enum import IntEnum

PLACEHOLDER = re.compile(r"__SECRET_[\w.]+?__")

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET = re.compile(
    r"(^|_)("
    r"pass(word|wd|phrase)|\w*_(pass|pwd|pat)|pgpassword|secrets?|credentials?|authorization|cookie|jwt|assertion"
    r"|(api|access|secret|private|subscription|license|app|auth|client|consumer|master|admin|signing|encryption"
    r"|functions|account|service|session)_?keys?|access_key_id|\w*apikey|(amz|goog)_signature|session_?id"
    r"|(api|access|refresh|id|auth|bearer|session|security|subscription|private|csrf|xsrf|bot|oauth)_?token"
    r")$"
)
_MAYBE = re.compile(r"(^|_)(key|token|auth|sig|signature|appid|sid|session|pass|dsn|webhook|webhook_url)$")
_INSIDE = re.compile(r"(^|_)(api_?key|secret|password|token)_(?!.*(file|path|dir|url|uri|name|id|type|arn)$)")
_HARMLESS = re.compile(
    r"(^|_)(page|next|prev|previous|continuation|pagination|cursor|sync|scroll|max|min|stop|eos|bos|pad|unk|sort"
    r"|cache|primary|partition|foreign|public|idempotency|object|routing|group|lookup|gpg)_?(key|token)$"
    r"|^(xdg|desktop|term|dbus)_"
)
_SWITCH = {"", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null", "include", "omit"}


class Secrecy(IntEnum):
    NO = 0
    MAYBE = 1  # such as `key`: a secret only if the value is distinctive
    YES = 2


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
        if _SECRET.search(words):
            return Secrecy.YES
        if _MAYBE.search(words) or (name.isupper() and _INSIDE.search(words)):
            # `GITHUB_TOKEN` and `X-Vault-Token` are plain enough; a bare `token` may be a word of text.
            return Secrecy.YES if words.endswith("_token") and name[0].isupper() else Secrecy.MAYBE
        return Secrecy.NO

    def holds_secret(self, name: str, value: str) -> bool:
        secrecy = self.secrecy(name)
        if secrecy is Secrecy.MAYBE:
            return is_distinctive(value)
        return secrecy is Secrecy.YES and value.lower() not in _SWITCH


def is_distinctive(value: str) -> bool:
    """Whether `value` can be replaced wherever it appears; `postgres` or `2024` would hit ordinary text."""
    if len(value) < 8:
        return False
    if value.isalpha():
        return len(value) >= 16 or len(_WORD.findall(value)) > 2
    return len(value) >= 12 or not re.fullmatch(r"[\d.-]+|(?:[^\W\d]|[ .-])+", value)


def placeholder(name: str) -> str:
    """Made of characters that no URL, JSON or header escapes, so it is spelled the same everywhere."""
    return f"__SECRET_{re.sub(r'[^A-Za-z0-9.]+', '_', name).strip('_') or 'value'}__"
