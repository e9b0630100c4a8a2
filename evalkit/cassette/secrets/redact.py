"""Takes secrets out of calls, outputs and messages.

A secret is found by where it stands (a variable, header, parameter or field with a telling name), and from
then on replaced wherever it appears. So `learn` from everything first, then redact.
"""

import base64
import html
import json
import os
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Literal, TypeAlias
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from evalkit.cassette.calls import Call, Headers, Request, header
from evalkit.cassette.secrets.env_file import read_env_file
from evalkit.cassette.secrets.names import (
    PLACEHOLDER,
    Names,
    Secrecy,
    is_distinctive,
    looks_random,
    placeholder,
    stand_in,
)
from evalkit.model import Json, Suite

_STRING = r'(?:[^"\\]++|\\[^"\\]|\\\\(?![\\"]))++'
_FIELD = re.compile(rf'"([\w.-]{{2,64}})(\\*)"\s*:\s*\2"({_STRING})(?=\2")')  # also in JSON inside JSON
_FIELD_NAME = re.compile(r'"([\w.-]{2,64}+)\\*+"\s*+:')
_LIST = re.compile(r'"([\w.-]{2,64})(")\s*:\s*\[((?:\s*"[^"\\]*+"\s*,?)++)\]')
_PARAMETER = re.compile(r"[?&;]([\w.%\[\]-]{2,64})(=)([^&#\s\"'<>\\]+)")
_SETTING = re.compile(r"(?:^|(?<=[; ]))(\w+)(=)([^; ]+)")  # of a connection string
_RUN = re.compile(r"[\w+/=-]{10,}")
_PART = re.compile(r'; name="([\w.-]{2,64})("\r\n\r\n)([^\r\n]+)')
_ELEMENT = re.compile(r'<([\w:]{2,64})(>)([^<\s"\\]+)(?=</)')
_USERINFO = re.compile(r"://(?:([^\s/:@\"'\\]*):)?([^\s/@\"'\\?#]+)@")
_BASIC = re.compile(r"Basic ([A-Za-z0-9+/]{4,}={0,2})")
_COOKIE = re.compile(r"([^=;\s]+)=\"?([^;\"]+)")
_SCHEME = re.compile(r"(?:(?:Bearer|Basic|Token|Digest|Bot|Api-?Key|AWS4-HMAC-SHA256) )?", re.IGNORECASE)
_AT_ONCE = 16

# Where a text stands. In what is sent a telling name is enough; what is received may hand secrets out.
Place: TypeAlias = Literal["sent", "sent body", "received", "elsewhere"]


class Redactor:
    def __init__(self, suite: Suite, environment: Mapping[str, str] | None = None) -> None:
        self.names = Names(suite.secrets, suite.not_secrets)
        self.known: dict[str, str] = {}  # secret → its stand-in
        self._spellings: list[tuple[str, str]] = []
        self._handed_out: Counter[str] = Counter()
        for variables in (
            (os.environ, read_env_file(suite.root / ".env")) if environment is None else (environment,)
        ):
            for name, value in sorted(variables.items()):
                self.variable(name, value)

    def variable(self, name: str, value: str) -> str | None:
        """Learns a variable. If it holds a secret, returns what stands in for it at replay."""
        if "@" in value and (userinfo := _USERINFO.search(value)) and userinfo[1] is not None:
            password = self.learn(unquote(userinfo[2]), name)
            if value.startswith("http") or password == userinfo[2]:
                return value.replace(f":{userinfo[2]}@", f":{password}@")
            if value not in self.known:  # a replay connects to no database, so its address need not be stored
                self.adopt({value: f"{value.partition('://')[0]}://user:{password}@host.invalid/name"})
            return self.known[value]
        if value.startswith("{") and self.names.secrecy(name):
            return self.text(value, "sent body")
        if "=" in value.rstrip("=") and (inner := _SETTING.sub(self._field_in("sent"), value)) != value:
            return inner
        if not self.names.holds_secret(name, value.strip()) or (
            os.path.isabs(value) and os.path.exists(value)
        ):
            return None
        if origin := re.match(r"https?://[^/]+/(?=.)", value):  # a webhook: its path is the secret
            return origin[0] + self.learn(value[origin.end() :], name)
        if "," in value:  # a pool of keys stays a pool of the same size
            return ",".join(self.learn(key, f"{name}_{n}") for n, key in enumerate(value.split(","), 1))
        return self.learn(value, name)

    def learn(self, secret: str, name: str, place: Place = "elsewhere") -> str:
        secret = secret.strip()
        if not secret or PLACEHOLDER.search(secret):
            return secret
        if secret not in self.known:
            if place == "received":  # the program will be handed the stand-ins, and must tell them apart
                self._handed_out[name] += 1
                name += f".{count}" if (count := self._handed_out[name]) > 1 else ""
            self.adopt({secret: stand_in(secret, name)})
        return self.known[secret]

    def adopt(self, known: Mapping[str, str]) -> None:
        self.known |= known
        spellings = dict(self._spellings)
        for secret in filter(is_distinctive, known):
            spellings.update(zip(_spellings(secret), _spellings(known[secret]), strict=True))
        # Longest first, since one secret may hold another. A new list, since other threads read it.
        self._spellings = sorted(spellings.items(), key=lambda pair: -len(pair[0]))

    def request(self, request: Request) -> Request:
        headers = self._headers(request.headers)
        is_form = "x-www-form-urlencoded" in header(headers, "content-type")
        body = request.body and self._bytes(request.body, "sent" if is_form else "sent body")
        return Request(request.method, self.text(request.url, "sent"), headers, body, request.kind)

    def call(self, call: Call) -> Call:
        response, failure = call.response, call.failure
        request = self.request(call.request)
        if response:
            if call.kind == "function":  # such as `get_token`
                name = request.url.rpartition(".")[2]
                self._bytes(b'"%b": %b' % (name.encode(), response.body), "received")
            headers, body = self._headers(response.headers), self._bytes(response.body, "received")
            response = response._replace(reason=self.text(response.reason), headers=headers, body=body)
        if failure:
            failure = failure._replace(message=self.text(failure.message))
        engine = self.known_in(call.engine)
        return call._replace(engine=engine, request=request, response=response, failure=failure)

    def message(self, text: str) -> str:
        """For errors and logs, which like to show the start or the end of a value."""
        secrets = "\n".join(filter(looks_random, self.known))
        return _RUN.sub(lambda run: "…" if run[0] in secrets else run[0], self.everywhere(text))

    def value(self, value: Json) -> Json:
        text = json.dumps(value, ensure_ascii=False)
        redacted = self.everywhere(text)
        return value if redacted == text else json.loads(redacted)

    def values(self, values: list[Json]) -> list[Json]:
        """As `value`, a few at a time, since the text of a whole suite is slow to allocate."""
        before = len(self.known)
        starts = range(0, len(values), _AT_ONCE)
        done = [each for at in starts for each in self.value(values[at : at + _AT_ONCE])]
        return done if len(self.known) == before else self.values(values)

    def everywhere(self, text: str) -> str:
        """As `text`, and again if that gave away a secret, which may stand earlier too."""
        before = len(self.known)
        text = self.text(text)
        return text if len(self.known) == before else self.known_in(text)

    def text(self, text: str, place: Place = "elsewhere") -> str:
        text = self.known_in(text)
        if "@" in text:
            text = _USERINFO.sub(lambda found: self._userinfo(found, place), text)
        if "Basic " in text:
            text = _BASIC.sub(self._basic, text)
        if "=" in text:
            text = _PARAMETER.sub(lambda found: self._parameter(found, place), f"&{text}")[1:]
        for pattern, sign in ((_PART, "form-data"), (_ELEMENT, "</")):
            if sign in text:
                text = pattern.sub(self._field_in(place), text)
        if any(map(self.names.secrecy, set(_FIELD_NAME.findall(text)))):  # seldom, and far quicker to ask
            text = _FIELD.sub(self._field_in(place), text)
            text = _LIST.sub(lambda found: self._list(found, place), text)
        return text

    def known_in(self, text: str) -> str:
        for spelling, instead in self._spellings:
            if spelling in text:
                # Not where it continues an escape such as \n, or a number: JSON must stay JSON.
                edge = r"(?<![\d.])(?<!: )" if spelling.isdigit() else r"(?<!(?<!\\)\\)"
                text = re.sub(edge + re.escape(spelling), instead, text)
        return text

    def _bytes(self, body: bytes, place: Place) -> bytes:
        return self.text(body.decode("utf-8", "surrogateescape"), place).encode("utf-8", "surrogateescape")

    def _headers(self, headers: Headers) -> Headers:
        return tuple([(name, self._header(name, value)) for name, value in headers])

    def _header(self, name: str, value: str) -> str:
        if not self.names.secrecy(name):
            return self.text(value)
        if name.lower() in ("cookie", "set-cookie"):
            return _COOKIE.sub(self._cookie, self.known_in(value), count=name.lower() == "set-cookie")
        value = self.text(value)
        credential = _SCHEME.sub("", value, count=1)
        if not self.names.holds_secret(name, credential):
            return value
        if "Signature=" in credential:  # made anew for each request, from a key that is not in it
            return value.replace(credential, placeholder(name.lower()))
        return value.removesuffix(credential) + self.learn(credential, name.lower())

    def _cookie(self, cookie: re.Match[str]) -> str:
        name, value = cookie.groups()
        if is_distinctive(value) and (self.names.secrecy(name) or len(value) >= 16):
            return _swap(cookie, 2, self.learn(value, f"cookie_{name}"))
        return _swap(cookie, 2, self.known.get(value, value)) if self.names.secrecy(name) else cookie[0]

    def _userinfo(self, found: re.Match[str], place: Place) -> str:
        secret = unquote(found[2])
        if place == "sent" or is_distinctive(secret) or (found[1] is not None and secret in self.known):
            return _swap(found, 2, self.learn(secret, "password"))
        return found[0]

    def _basic(self, found: re.Match[str]) -> str:
        with suppress(ValueError):
            user, password = base64.b64decode(found[1]).decode().split(":", 1)
            if (user + password).isprintable():
                self.learn(password or user, "password")
                self.learn(found[1], "basic")
                return f"Basic {placeholder('basic')}"
        return found[0]

    def _parameter(self, found: re.Match[str], place: Place) -> str:
        name = found[1]
        secrecy = self.names.secrecy(name)
        if not secrecy:
            return found[0]
        value = unquote_plus(found[3])
        if value in self.known:
            return _swap(found, 3, self.known[value])
        if not self.names.holds_secret(name, value) or PLACEHOLDER.search(value):
            return found[0]
        if secrecy > Secrecy.MAYBE and (place == "sent" or looks_random(value)):
            return _swap(found, 3, self.learn(value, name, place))
        if place == "sent":
            # `key=` may as well name a record. Sixteen bits tell two values apart and give neither away.
            return _swap(found, 3, self.learn(value, f"{name}.{zlib.crc32(found[3].encode()) & 0xFFFF:04x}"))
        return found[0]

    def _field_in(self, place: Place) -> Callable[[re.Match[str]], str]:
        def field(found: re.Match[str]) -> str:
            if not self.names.secrecy(found[1]):
                return found[0]
            return _swap(found, 3, self._field_value(found[1], found[3], place))

        return field

    def _list(self, found: re.Match[str], place: Place) -> str:
        if not self.names.secrecy(found[1]):
            return found[0]
        items = re.sub(
            r'"([^"]*)"', lambda item: f'"{self._field_value(found[1], item[1], place)}"', found[3]
        )
        return _swap(found, 3, items)

    def _field_value(self, name: str, written: str, place: Place) -> str:
        value = written
        with suppress(ValueError):
            value = json.loads(f'"{written}"')
        credential = _SCHEME.sub("", value, count=1)
        if PLACEHOLDER.search(value) or not self.names.field_holds_secret(name, credential):
            return written
        is_word = credential.isalpha() and not is_distinctive(credential)
        if is_word and not place.startswith("sent") and credential not in self.known:
            return written  # such as "password": "required"
        return value.removesuffix(credential) + self.learn(credential, name, place)


def _swap(found: re.Match[str], group: int, text: str) -> str:
    return (
        found[0][: found.start(group) - found.start()] + text + found[0][found.end(group) - found.start() :]
    )


def _spellings(secret: str) -> Iterator[str]:
    """The ways that programs write a value. Each gives way to the same spelling of its placeholder."""
    raw = secret.encode("utf-8", "surrogateescape")
    escaped = json.dumps(secret)[1:-1]
    yield from (secret, escaped, escaped.replace("/", "\\/"), json.dumps(escaped)[1:-1], html.escape(secret))
    yield json.dumps(secret, ensure_ascii=False)[1:-1]
    yield re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", escaped)  # as Go writes JSON
    yield raw.decode("latin-1")
    for encoded in (quote(raw), quote(raw, safe=""), quote_plus(raw), quote(raw, safe="!$'()*+,/:;=?@&")):
        yield from (encoded, re.sub("%..", lambda found: found[0].lower(), encoded), quote(encoded, safe=""))
    for suffix in (b"", b":"):
        yield base64.b64encode(raw + suffix).decode()
