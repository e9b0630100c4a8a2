"""Says how strongly the name of a variable, header, parameter or field suggests a secret."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import cached_property

from evalkit.cassette.secrets.values import WORD, is_switch, is_unusual, looks_random

# These patterns search a name's words, in lower case and joined by `_`. Most look at the last words.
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

# Words that `Names` weighs otherwise than format 1 did.
_PASSWORD_WORDS = {"password", "passwd", "passphrase", "pgpassword", "pwd", "pw", "pass"}
_PASSWORD_VARIABLES = (
    *("PASSWORD", "DBPASS", "PGPASS", "DBPW", "DBPWD"),
    *("POSTGRES_PASS", "DATABASE_PASS", "SQL_PASS", "CACHE_PASS"),
)
_RECORD_KEYS = {"account", "service", "session"}  # before `key`, these more often name a record
_TELLING_KEYS = {"api", "secret", "private", "subscription", "signing", "encryption", "auth", "functions"}
_SHORT_NAMES = {"ak", "sk", "assertion", "bearer", "csrf", "xsrf"}
_FORM_TOKENS = {"csrfmiddlewaretoken", "authenticity_token", "_csrf", "__requestverificationtoken"}
_NO_SECRETS = {"PWD", "session_authorization"}  # a folder, and PostgreSQL's word for the user
_QUESTIONS = {"has", "is", "needs", "requires", "use", "show"}  # as in `has_secret`
_DATA_WORDS = {
    *("id", "ids", "uuid", "name", "model", "index", "collection", "bucket", "dataset", "deployment"),
    *("sha", "hash", "commit", "rev", "revision", "version", "build", "tag", "run", "seed"),
    *("url", "uri", "host", "hostname", "endpoint", "path", "file", "dir", "encoding"),
}

_MIN_TOKEN_FIELD = 16  # characters
_HALF_OF_LOGIN = "LANGFUSE_PUBLIC_KEY"  # without it the SDK is off, so a replay needs its stand-in too


class Secrecy(IntEnum):
    """How strongly a name says that its value is a secret."""

    NO = 0
    MAYBE = 1  # such as `key`: it depends on the value, and on where that came from
    LIKELY = 2  # such as `credentials`: a secret as a variable or a header; as a field, only maybe
    YES = 3
    NAMED = 4  # the suite's `secrets` lists it


class Format1Names:
    """Judges names as cassettes of format 1 and the ids of cases were written. It must never change."""

    def __init__(self, secrets: Iterable[str] = (), not_secrets: Iterable[str] = ()) -> None:
        self._secrets = tuple(secrets)
        self.configured = dict.fromkeys(map(str.lower, self._secrets), Secrecy.NAMED)
        self.configured |= dict.fromkeys(map(str.lower, not_secrets), Secrecy.NO)
        self._cache: dict[str, Secrecy] = {}

    def secrecy(self, name: str) -> Secrecy:
        """Return how strongly a name says that its value is a secret. The settings have the last word."""
        if name not in self._cache:
            configured = self.configured.get(name.lower())
            self._cache[name] = self._judge(name) if configured is None else configured
        return self._cache[name]

    def is_exempt(self, name: str) -> bool:
        """Say whether the suite's `not_secrets` lists this name."""
        spellings = {name.lower(), name.lower().replace("-", "_")}  # a placeholder has no dashes
        return any(self.configured.get(spelling) is Secrecy.NO for spelling in spellings)

    def holds_secret(self, name: str, value: str) -> bool:
        """Return whether a variable, header or parameter holds a secret, going by its name and its value."""
        secrecy = self.secrecy(name)
        if secrecy is Secrecy.NO:
            return False
        if secrecy is Secrecy.MAYBE:
            return self._could_be_key(value)
        return not is_switch(value)

    def field_holds_secret(self, name: str, value: str) -> bool:
        """Like `holds_secret`, but stricter, for a field of a body. Those are mostly data."""
        secrecy = self.secrecy(name)
        if secrecy >= Secrecy.YES:
            is_sentence = " " in value and not re.search(r"\d", value)
            return not is_switch(value) and not is_sentence
        if secrecy is Secrecy.NO or " " in value:
            return False
        if secrecy is Secrecy.LIKELY:
            return self._could_be_key(value)
        # `key` and `signature` are common fields of data, and a model's `token` is a short word.
        return name.lower().endswith("token") and len(value) >= _MIN_TOKEN_FIELD and self._could_be_key(value)

    def _could_be_key(self, value: str) -> bool:
        return is_unusual(value)

    def _judge(self, name: str) -> Secrecy:
        words = "_".join(words_of(name))
        if _HARMLESS_NAME.search(words) or words.startswith("access_control"):
            return Secrecy.NO
        if _SECRET_NAME.search(words):
            return Secrecy.YES
        # `GITHUB_TOKEN` and `X-Vault-Token` are clear enough. In lower case, a token may be a word of text.
        if words.endswith("_token") and name[0].isupper():
            return Secrecy.YES
        if _EVERYDAY_NAME.search(words):
            return Secrecy.LIKELY
        if _MAYBE_NAME.search(words):
            return Secrecy.MAYBE
        if name.isupper() and _SUFFIXED_NAME.search(words):
            return Secrecy.MAYBE
        return Secrecy.NO


class Names(Format1Names):
    """Judges names. A name that data uses too is only a hint, and the value and its origin decide."""

    @cached_property
    def named(self) -> set[tuple[str, ...]]:
        """The words of each name that the suite's `secrets` lists. `fullName` has those of `full_name`."""
        return {tuple(words_of(name)) for name in self._secrets} - {()}

    def _could_be_key(self, value: str) -> bool:
        says_so = not {"key", "secret", "token"}.isdisjoint(words_of(value))
        return looks_random(value) or (says_so and is_unusual(value))

    def _judge(self, name: str) -> Secrecy:
        words = words_of(name)
        if tuple(words) in self.named and not any(map(str.isdigit, name)):
            return Secrecy.NAMED
        if not words or words[0] in _QUESTIONS or name in _NO_SECRETS or self.is_exempt(name):
            return Secrecy.NO
        secrecy = super()._judge(name)
        if words[-1] in ("pwd", "pw") or name.lower() in _FORM_TOKENS or name == _HALF_OF_LOGIN:
            return Secrecy.YES
        if name.endswith(_PASSWORD_VARIABLES):
            return Secrecy.YES
        if secrecy is Secrecy.YES and words[-1] in ("key", "keys") and _TELLING_KEYS.isdisjoint(words):
            return Secrecy.LIKELY if _RECORD_KEYS.isdisjoint(words[-2:]) else Secrecy.MAYBE
        if words == ["token"]:
            return Secrecy.LIKELY
        starts_with_word = name.isupper() and words[0] in ("token", "key") and not names_data(name)
        if words[-1] in _SHORT_NAMES or starts_with_word:
            return max(secrecy, Secrecy.MAYBE)
        return secrecy


def words_of(name: str) -> list[str]:
    """Return the words of a name in any style, in lower case."""
    return [word.lower() for word in WORD.findall(name)]


def names_password(name: str) -> bool:
    """Say whether a name is that of a password, which a person chose and which may hold any character."""
    return not _PASSWORD_WORDS.isdisjoint(words_of(name)) or name.endswith(_PASSWORD_VARIABLES)


def names_record(name: str) -> bool:
    """Say whether a name such as `session_id` or `account_key` is more likely that of a record than a key."""
    words = words_of(name)
    return words[0] != "cookie" and not _RECORD_KEYS.isdisjoint(words)


def names_data(name: str) -> bool:
    """Say whether a variable's name tells what its random-looking value is, and that is no key."""
    return not _DATA_WORDS.isdisjoint(words_of(name))


def password_headers(*passwords: str) -> tuple[tuple[str, str], ...]:
    """Return the headers that hold the passwords of a database's call, to be redacted like any others."""
    return tuple(("Db-Password", password) for password in passwords if password)
