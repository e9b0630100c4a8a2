"""Finds the secrets in one variable or setting, and makes the value that a replay gets in its place."""

import base64
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from evalkit.cassette.secrets import throwaway_keys
from evalkit.cassette.secrets.fields import Field, Fields
from evalkit.cassette.secrets.known import KnownSecrets
from evalkit.cassette.secrets.names import Format1Names, Names, Secrecy, names_password
from evalkit.cassette.secrets.stand_ins import MARK, stand_in
from evalkit.cassette.secrets.values import is_switch, looks_random
from evalkit.cassette.secrets.well_known import well_known_keys

FILE_PREFIX = "file:"  # before what a file held, in the stand-in for a variable that gave its path

_URL_PASSWORD = r"://[^\s/:@]*:([^\s/@?#]+)@"
# One setting of a connection string, as in `host=a password=b` or `Name=a;AccountKey=b`.
_CONNECTION_SETTING = r"(?:^|(?<=[; ]))(\w+)=([^; ]+)"
_WEBHOOK_ORIGIN = r"https?://[^/]+/(?=.)"
_URL_WITH_KEY = r"https?://(\w+)@[^/]+/(?:[\w-]+/)*\d+$"  # as Sentry's DSN, whose path is a project's number
_SEPARATOR = r"([.:|,])"
_QUERY_SETTING = r"(?<=[?&])(\w+)=([^&]+)"
_RECORDED_DATABASE = r"(postgres|postgresql|rediss?|unix)(\+\w+)?://"
_MIN_PIECE = 8  # characters; in a key such as `id.secret`, which programs take apart
_MAX_KEY_FILE_BYTES = 2**14


class Variables:
    """Teaches `known` the secrets of variables."""

    def __init__(self, names: Format1Names, known: KnownSecrets) -> None:
        self._names = names
        self._known = known
        self._is_format_1 = not isinstance(names, Names)  # whose stand-ins had fewer shapes

    def holds_secret(self, name: str, value: str) -> bool:
        """Say whether a variable holds a secret. This is quick for the many that plainly do not."""
        if self._names.is_exempt(name) or MARK in value:
            return False
        has_structure = "@" in value or "=" in value or value.startswith(("{", "eyJ", "ewo"))
        if not (has_structure or self._names.secrecy(name) or self._is_well_known(value)):
            return False
        return Variables(self._names, KnownSecrets()).learn(name, value) is not None

    def learn(self, name: str, value: str, label: str = "") -> str | None:
        """Learn the secrets in a variable. Return its value for a replay, or None if it holds no secret.

        The stand-ins are named after `label`, or else after the variable.
        """
        if self._names.is_exempt(name) or MARK in value:
            return None
        replaced = self._structured(name, value, label or name)
        if replaced != value:
            return replaced
        secret = value.strip()
        if not (self._names.holds_secret(name, secret) or self._is_well_known(secret)):
            return None
        if (value.startswith("{") and self._names.secrecy(name) is not Secrecy.NAMED) or (
            os.path.isabs(value) and os.path.exists(value)
        ):
            return None  # it only says where the secret is
        return self.learn_key(label or name, secret)

    def learn_key(self, name: str, secret: str) -> str:
        """Learn a value that is a secret as a whole, and return its stand-in."""
        if secret in self._known:
            return self._known.stand_ins[secret]
        if self._is_format_1 and "," not in secret and "://" not in secret:
            return self._known.add(secret, stand_in(secret, name))
        if "PRIVATE KEY-----" in secret and self._is_well_known(secret):
            for body, _ in well_known_keys(secret, self._names):
                self._known.learn(body, name, kind=throwaway_keys.kind_of(body))
            return self._known.replace(secret)
        user = re.match(_URL_WITH_KEY, secret)
        if user and not self._is_format_1:
            return secret.replace(user[1], self._known.learn(user[1], name), 1)
        origin = re.match(_WEBHOOK_ORIGIN, secret)
        if origin:  # a webhook, whose path is the secret
            return origin[0] + self._known.learn(secret[origin.end() :], name)
        scheme = re.match(r"(Bearer|Token|Basic) +(?=\S)", secret)
        if scheme:
            return scheme[0] + self.learn_key(name, secret[scheme.end() :])
        pieces = self._pieces(name, secret)
        if len(pieces) == 1:
            return self._known.learn(secret, name, kind=throwaway_keys.kind_of(secret))
        for number, piece in enumerate(pieces[::2]):
            pieces[2 * number] = piece.strip() and self._known.learn(piece.strip(), f"{name}_{number + 1}")
        return self._known.add(secret, "".join(pieces), name)

    def learn_key_file(self, name: str, path: str) -> str | None:
        """Learn the secrets of a service account's file. Return the stand-in for its path's variable."""
        if not (path.endswith(".json") and self._names.secrecy(name)):
            return None
        with suppress(OSError, ValueError):
            if os.path.getsize(path) <= _MAX_KEY_FILE_BYTES:
                text = Path(path).read_text(encoding="utf-8-sig").strip()
                replaced = self._json(text)
                return FILE_PREFIX + replaced if replaced != text else None
        return None

    def _is_well_known(self, value: str) -> bool:
        return not self._is_format_1 and any(well_known_keys(value, self._names))

    def _pieces(self, name: str, secret: str) -> list[str]:
        """Return a pool of keys, or a key in several parts, cut at its separators and with them."""
        if names_password(name) or secret.startswith("eyJ"):
            return [secret]
        pieces = re.split(_SEPARATOR, secret)
        if all(len(piece) >= _MIN_PIECE for piece in pieces[::2]):
            return pieces
        return re.split("(,)", secret)

    def _structured(self, name: str, value: str, label: str) -> str:
        """Return a URL, a connection string or JSON with stand-ins for the secrets inside it."""
        if value.startswith("{"):
            return value if self._is_format_1 and not self._names.secrecy(name) else self._json(value)
        if value.startswith(("eyJ", "ewo")) and "." not in value and not self._is_format_1:
            return self._json_in_base64(value)
        login = "@" in value and re.search(_URL_PASSWORD, value)
        if login:
            return self._url(label, value, login[1])
        if "=" in value.rstrip("="):  # at the end, it is the padding of base64
            return re.sub(_CONNECTION_SETTING, self._connection_setting, value)
        return value

    def _url(self, name: str, url: str, password: str) -> str:
        replacement = self._known.learn(unquote(password), name)
        if url.startswith("http"):
            return url.replace(f":{password}@", f":{replacement}@")
        if re.match(_RECORDED_DATABASE, url) and not self._is_format_1:  # its address names the engine
            start, _, rest = url.rpartition(f":{password}@")
            rest = re.sub(_QUERY_SETTING, self._connection_setting, rest)
            return f"{start}:{replacement}@{rest}"
        scheme, _, _ = url.partition("://")  # a replay does not connect there, so the address is not stored
        return self._known.add(url, f"{scheme}://user:{replacement}@host.invalid/name", name)

    def _connection_setting(self, setting: re.Match[str]) -> str:
        name, value = setting.groups()
        if not self._names.field_holds_secret(name, value) and name.lower() != "accountkey":
            return setting[0]
        return f"{name}={self.learn_key(name, value)}"

    def _json(self, text: str) -> str:
        def learn(field: Field) -> str:
            is_secret = field.secrecy >= Secrecy.YES or looks_random(field.value)
            if not is_secret or is_switch(field.value):
                return field.value
            return self.learn_key(field.name, field.value)

        names = self._names if isinstance(self._names, Names) else Names()
        return Fields(names, learn).json(text)

    def _json_in_base64(self, value: str) -> str:
        with suppress(ValueError):
            text = base64.b64decode(value).decode()
            replaced = self._json(text)
            if replaced != text:
                return self._known.add(value, base64.b64encode(replaced.encode()).decode())
        return value
