"""Finds the secrets in one text by the names that they stand under, even in the middle of prose."""

import base64
import json
import re
import zlib
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Literal, TypeAlias
from urllib.parse import unquote, unquote_plus

from evalkit.cassette.secrets.known import KnownSecrets
from evalkit.cassette.secrets.names import Format1Names, Names, Secrecy
from evalkit.cassette.secrets.stand_ins import PLACEHOLDER, placeholder, stand_in
from evalkit.cassette.secrets.values import is_distinctive, is_unusual
from evalkit.cassette.secrets.well_known import well_known_keys

# Where a text comes from. "sent" is a request's URL or form, and "sent body" any other body of a request. In
# those, a secret's name is evidence enough. "received" is a response's body, which may give out new secrets.
Place: TypeAlias = Literal["sent", "sent body", "received", "elsewhere"]

# The places where a secret can appear. The group `value` is the part that may be replaced.

# The inside of a JSON string, up to a quote or to the backslashes before one.
_STRING = r'(?:[^"\\]++|\\[^"\\]|\\\\(?![\\"]))++'
# "name": "value". Also in JSON inside a JSON string, where each quote has the same backslashes before it.
_JSON_FIELD = re.compile(
    r'"(?P<name>[\w.-]{2,64})(?P<backslashes>\\*)"\s*:\s*'
    rf'(?P=backslashes)"(?P<value>{_STRING})(?=(?P=backslashes)")'
)
# "name": alone
_JSON_FIELD_NAME = re.compile(r'"([\w.-]{2,64}+)\\*+"\s*+:')
# "name": ["value", "value"]
_JSON_LIST = re.compile(r'"(?P<name>[\w.-]{2,64})"\s*:\s*\[(?P<value>(?:\s*"[^"\\]*+"\s*,?)++)\]')
# ?name=value or &name=value
_PARAMETER = re.compile(r"[?&;](?P<name>[\w.%\[\]-]{2,64})=(?P<value>[^&#\s\"'<>\\]+)")
# A field of a multipart form: its header's `; name="name"`, an empty line, and the value.
_MULTIPART_FIELD = re.compile(r'; name="(?P<name>[\w.-]{2,64})"\r\n\r\n(?P<value>[^\r\n]+)')
# <name>value</
_XML_ELEMENT = re.compile(r'<(?P<name>[\w:]{2,64})>(?P<value>[^<\s"\\]+)(?=</)')
# ://user:value@ or ://value@
_URL_PASSWORD = re.compile(r"://(?:(?P<user>[^\s/:@\"'\\]*):)?(?P<value>[^\s/@\"'\\?#]+)@")
# HTTP Basic authentication: `user:password` in base64.
_BASIC_AUTH = re.compile(r"Basic (?P<value>[A-Za-z0-9+/]{4,}={0,2})")

# The word before a credential in an Authorization header, if there is one.
_AUTH_SCHEME = re.compile(r"(?:(?:Bearer|Basic|Token|Digest|Bot|Api-?Key|AWS4-HMAC-SHA256) )?", re.IGNORECASE)


class TextRedactor:
    """Replaces the secrets that it knows, and learns new ones from the names that they appear under."""

    def __init__(self, names: Format1Names) -> None:
        self.names = names
        self.known = KnownSecrets(is_data=lambda word: not is_distinctive(word))
        self._received_count: Counter[str] = Counter()  # by name

    def learn(self, secret: str, name: str, place: Place = "elsewhere") -> str:
        """Remember a secret, and return its stand-in."""
        secret = secret.strip()
        if not secret or PLACEHOLDER.search(secret):
            return secret
        if secret not in self.known:
            if place == "received":  # at replay the program gets the stand-ins, and must tell them apart
                self._received_count[name] += 1
                count = self._received_count[name]
                if count > 1:
                    name = f"{name}.{count}"
            self.known.add(secret, stand_in(secret, name))
        return self.known.stand_ins[secret]

    def text(self, text: str, place: Place = "elsewhere") -> str:
        """Return the text with the known secrets replaced, and also the new ones that it shows."""
        if isinstance(self.names, Names):
            for key, kind in well_known_keys(text, self.names):
                self.learn(key, kind)
        text = self.known.replace(text)
        # Each test is far quicker than the pattern that it guards.
        if "@" in text:
            text = _URL_PASSWORD.sub(partial(self._redact_url_password, place), text)
        if "Basic " in text:
            text = _BASIC_AUTH.sub(self._redact_basic_auth, text)
        if "=" in text:  # the `&` is for a form, whose first parameter has nothing before it
            text = _PARAMETER.sub(partial(self._redact_parameter, place), f"&{text}")[1:]
        if "form-data" in text:
            text = self._redact_fields(_MULTIPART_FIELD, text, place)
        if "</" in text:
            text = self._redact_fields(_XML_ELEMENT, text, place)
        field_names = set(_JSON_FIELD_NAME.findall(text))
        if any(map(self.names.secrecy, field_names)):
            text = self._redact_fields(_JSON_FIELD, text, place)
            text = _JSON_LIST.sub(partial(self._redact_list, place), text)
        return text

    def everywhere(self, text: str) -> str:
        """Redact like `text`, and also replace each new secret where it appears without its name."""
        known_before = len(self.known.stand_ins)
        text = self.text(text)
        if len(self.known.stand_ins) == known_before:
            return text
        return self.known.replace(text)

    def _redact_url_password(self, place: Place, match: re.Match[str]) -> str:
        password = unquote(match["value"])
        is_known_password = match["user"] is not None and password in self.known
        if place == "sent" or is_distinctive(password) or is_known_password:
            return with_value(match, self.learn(password, "password"))
        return match[0]

    def _redact_basic_auth(self, match: re.Match[str]) -> str:
        with suppress(ValueError):  # ordinary text, such as "Basic research"
            user, password = base64.b64decode(match["value"]).decode().split(":", 1)
            if (user + password).isprintable():
                self.learn(password or user, "password")
                self.learn(match["value"], "basic")
                return f"Basic {placeholder('basic')}"
        return match[0]

    def _redact_parameter(self, place: Place, match: re.Match[str]) -> str:
        name = match["name"]
        secrecy = self.names.secrecy(name)
        if not secrecy:
            return match[0]
        value = unquote_plus(match["value"])
        if value in self.known:
            return with_value(match, self.known.stand_ins[value])
        if not self.names.holds_secret(name, value) or PLACEHOLDER.search(value):
            return match[0]
        if secrecy > Secrecy.MAYBE and (place == "sent" or is_unusual(value)):
            return with_value(match, self.learn(value, name, place))
        if place == "sent":
            # `key=` may just as well name a record. Sixteen bits tell two values apart and reveal neither.
            checksum = zlib.crc32(match["value"].encode()) & 0xFFFF
            return with_value(match, self.learn(value, f"{name}.{checksum:04x}"))
        return match[0]

    def _redact_fields(self, pattern: re.Pattern[str], text: str, place: Place) -> str:
        """Redact each field that a pattern with the groups `name` and `value` finds."""

        def redact(match: re.Match[str]) -> str:
            if not self.names.secrecy(match["name"]):
                return match[0]
            return with_value(match, self._redact_field_value(match["name"], match["value"], place))

        return pattern.sub(redact, text)

    def _redact_list(self, place: Place, match: re.Match[str]) -> str:
        name = match["name"]
        if not self.names.secrecy(name):
            return match[0]

        def redact_item(item: re.Match[str]) -> str:
            return f'"{self._redact_field_value(name, item[1], place)}"'

        return with_value(match, re.sub(r'"([^"]*)"', redact_item, match["value"]))

    def _redact_field_value(self, name: str, written: str, place: Place) -> str:
        """Return what to write for a field's value. `written` is the value with any JSON escapes."""
        value = written
        with suppress(ValueError):
            value = json.loads(f'"{written}"')
        credential = without_auth_scheme(value)
        if PLACEHOLDER.search(value) or not self.names.field_holds_secret(name, credential):
            return written
        is_word = credential.isalpha() and not is_distinctive(credential)
        is_sent = place in ("sent", "sent body")
        if is_word and not is_sent and credential not in self.known:
            return written  # such as "password": "required"
        return value.removesuffix(credential) + self.learn(credential, name, place)


def with_value(match: re.Match[str], value: str) -> str:
    """Return the matched text, with `value` in place of the group of that name."""
    before = match.string[match.start() : match.start("value")]
    after = match.string[match.end("value") : match.end()]
    return before + value + after


def without_auth_scheme(value: str) -> str:
    """Return a credential without the word before it, such as `Bearer`."""
    return _AUTH_SCHEME.sub("", value, count=1)
