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
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from evalkit.cassette.calls import Call, Headers, Request, header
from evalkit.cassette.secrets import PLACEHOLDER, Names, Secrecy, is_distinctive, placeholder
from evalkit.model import Json, Suite

_FIELD = re.compile(r'"([\w.-]{2,64})(\\*"\s*:\s*\\*")((?:[^"\\\s]|\\[/u]|\\\\(?![\\"]))+)(?=\\*")')
_PARAMETER = re.compile(r"(?<=[?&;])([\w.%\[\]-]{2,64})(=)([^&#\s\"'<>\\]+)")
_PART = re.compile(r'; name="([\w.-]{2,64})("\r\n\r\n)([^\r\n]+)')
_ELEMENT = re.compile(r"<([\w:]{2,64})(>)([^<\s]+)(?=</)")
_USERINFO = re.compile(r"://(?:([^\s/:@\"'\\]*):)?([^\s/@\"'\\?#]+)@")
_BASIC = re.compile(r"Basic ([A-Za-z0-9+/]{4,}={0,2})")
_COOKIE = re.compile(r"([^=;\s]+)=\"?([^;\"]+)")
_SCHEME = re.compile(r"(?:(?:Bearer|Basic|Token|Digest|Bot|Api-?Key|AWS4-HMAC-SHA256) )?", re.IGNORECASE)


class Redactor:
    def __init__(self, suite: Suite, environment: Mapping[str, str] = os.environ) -> None:
        self.names = Names(suite.secrets, suite.not_secrets)
        self.known: dict[str, str] = {}  # secret → its placeholder
        self._spellings: list[tuple[str, str]] = []
        for name, value in sorted(environment.items()):
            self.variable(name, value)

    def variable(self, name: str, value: str) -> str | None:
        """Learns a variable. If it holds a secret, returns what stands in for it at replay."""
        if "@" in value and (userinfo := _USERINFO.search(value)) and userinfo[1] is not None:
            return value.replace(f":{userinfo[2]}@", f":{self.learn(unquote(userinfo[2]), name)}@")
        if not self.names.holds_secret(name, value.strip()) or (
            os.path.isabs(value) and os.path.exists(value)
        ):
            return None
        if "," in value:  # a pool of keys stays a pool of the same size
            return ",".join(self.learn(key, f"{name}_{n}") for n, key in enumerate(value.split(","), 1))
        return self.learn(value, name)

    def learn(self, secret: str, name: str) -> str:
        secret = secret.strip()
        if not secret or PLACEHOLDER.search(secret):
            return secret
        if secret not in self.known:
            self.adopt({secret: placeholder(name)})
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
        url = self.text(request.url, sent=True)
        body = request.body
        if body and "x-www-form-urlencoded" in header(headers, "content-type"):
            body = self._bytes(b"&" + body, sent=True)[1:]
        elif body:
            body = self._bytes(body, sent=False)
        return Request(request.method, url, headers, body)

    def call(self, call: Call) -> Call:
        response, failure = call.response, call.failure
        request = self.request(call.request)
        if response:
            headers, body = self._headers(response.headers), self._bytes(response.body, sent=False)
            response = replace(response, reason=self.text(response.reason), headers=headers, body=body)
        if failure:
            failure = replace(failure, message=self.text(failure.message))
        return replace(
            call, engine=self._known(call.engine), request=request, response=response, failure=failure
        )

    def value(self, value: Json) -> Json:
        text = json.dumps(value, ensure_ascii=False)
        redacted = self.everywhere(text)
        return value if redacted == text else json.loads(redacted)

    def everywhere(self, text: str) -> str:
        """As `text`, and again if that gave away a secret, which may stand earlier too."""
        before = len(self.known)
        text = self.text(text)
        return text if len(self.known) == before else self._known(text)

    def text(self, text: str, sent: bool = False) -> str:
        """`sent` marks a request's own URL or form, where a telling name is enough to make a credential."""
        text = self._known(text)
        if "@" in text:
            text = _USERINFO.sub(lambda found: self._userinfo(found, sent), text)
        if "Basic " in text:
            text = _BASIC.sub(self._basic, text)
        if "=" in text:
            text = _PARAMETER.sub(lambda found: self._parameter(found, sent), text)
        for pattern, sign in ((_FIELD, '"'), (_PART, "form-data"), (_ELEMENT, "</")):
            if sign in text:
                text = pattern.sub(self._field, text)
        return text

    def _known(self, text: str) -> str:
        for spelling, stand_in in self._spellings:
            if spelling in text:
                # Not where it continues an escape such as \n, or a number: JSON must stay JSON.
                edge = r"(?<![\d.])(?<!: )" if spelling.isdigit() else r"(?<!(?<!\\)\\)"
                text = re.sub(edge + re.escape(spelling), stand_in, text)
        return text

    def _bytes(self, body: bytes, sent: bool) -> bytes:
        return self.text(body.decode("utf-8", "surrogateescape"), sent).encode("utf-8", "surrogateescape")

    def _headers(self, headers: Headers) -> Headers:
        return tuple([(name, self._header(name, value)) for name, value in headers])

    def _header(self, name: str, value: str) -> str:
        if not self.names.secrecy(name):
            return self.text(value)
        if name.lower() in ("cookie", "set-cookie"):
            return _COOKIE.sub(self._cookie, self._known(value), count=name.lower() == "set-cookie")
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

    def _userinfo(self, found: re.Match[str], sent: bool) -> str:
        secret = unquote(found[2])
        if sent or is_distinctive(secret) or (found[1] is not None and secret in self.known):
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

    def _parameter(self, found: re.Match[str], sent: bool) -> str:
        name = found[1]
        secrecy = self.names.secrecy(name)
        if not secrecy:
            return found[0]
        value = unquote_plus(found[3])
        if value in self.known:
            return _swap(found, 3, self.known[value])
        if not self.names.holds_secret(name, value) or PLACEHOLDER.search(value):
            return found[0]
        if secrecy is Secrecy.YES and (sent or is_distinctive(value)):
            return _swap(found, 3, self.learn(value, name))
        if sent:
            # `key=` may as well name a record. Sixteen bits tell two values apart and give neither away.
            return _swap(found, 3, self.learn(value, f"{name}.{zlib.crc32(found[3].encode()) & 0xFFFF:04x}"))
        return found[0]

    def _field(self, found: re.Match[str]) -> str:
        name, _, value = found.groups()
        secrecy = self.names.secrecy(name)
        if not secrecy:
            return found[0]
        with suppress(ValueError):
            value = json.loads(f'"{value}"')
        if secrecy is Secrecy.YES:
            secret = self.names.holds_secret(name, value)
        else:  # `key` and `signature` are everyday fields, and a model's `token` is a short word
            secret = name.lower().endswith("token") and len(value) >= 16 and bool(re.search(r"\d", value))
        return _swap(found, 3, self.learn(value, name)) if secret else found[0]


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
