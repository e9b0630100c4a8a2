"""Visits the places where credentials go: the named fields of a request, an answer or an output.

Only structure counts. What a document says about `?api_key=` in the middle of its text is no field.
"""

import base64
import json
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote, unquote_plus

from evalkit.cassette.calls import Headers, Request, Response
from evalkit.cassette.secrets import redis_hashes, tables
from evalkit.cassette.secrets.names import Names, Secrecy
from evalkit.cassette.secrets.spellings import to_bytes, to_text
from evalkit.cassette.secrets.stand_ins import holds_stand_in, is_number
from evalkit.cassette.secrets.values import looks_random
from evalkit.cassette.unmatched import NOT_MATCHED, SIGNATURES
from evalkit.model import Json

USER = "user"  # the name of the field that holds the user of a login
ACCOUNT = "account"  # starts the name of a field that holds the id of an account

_JSON_NAME = re.compile(r'"([^"\\\n]{1,64}+)"\s*+:\s*+')
_PARAMETER_NAME = re.compile(r"[?&]([\w.%\[\]-]{1,64}+)=")
_PARAMETER = re.compile(r"(?<![^?&#])([\w.%\[\]-]{1,64})=([^&#\s]+)")
# These are compiled on first use, which most programs never reach.
_URL_IN_JSON = r'"[a-z][\w+.-]{1,20}:\\?/\\?/[^"\s]*[=@][^"\s]*"'
_JSON_IN_JSON = r'"\[?\{(?:\\n|\s)*\\"(?:[^"\\]++|\\.)*+"'
_LOGIN_IN_URL = r"^([\w+.-]+://)(?:([^/?#:@]*):)?([^/?#@]+)@"
_MULTIPART_FIELD = r'(; name="([\w.-]{1,64})"\r\n\r\n)([^\r\n]+)'
_XML_ELEMENT = r"(<(?:\w+:)?([\w.-]{1,64})(?:\s[^<>]{0,200})?>)([^<]+)(?=</)"
_COOKIE = r'([^=;\s]+)="?([^;"]+)'
_SESSION_COOKIE = r"(?i)sess|auth|token|sid|jwt|srf|login"
_SCHEME = r"(?i)(?:bearer|basic|token|bot|[\w-]*key|jwt|oauth|[\w-]*hmac[\w-]*) +"
_SIGNED = r"(?i)\b(?:\w*signature|response)="
_SIGNER = r'(?i)\b(?:credential|keyid|oauth_consumer_key|oauth_token|username)="?([^/",\s]+)'

_JSON_STARTS = ("{", "[", '"', "data:", "event:", "id:", ":")
_ACCOUNT_WORDS = ("account", "org", "organization", "organisation", "project")
_MIN_SESSION_COOKIE = 4  # characters


class Field(NamedTuple):
    """A value in a place where it may be a secret."""

    name: str
    value: str
    secrecy: Secrecy
    is_repeated: bool = False  # other fields of this body have the same name, as a list of records has


class Fields:
    """Rewrites texts with what `decide` returns for each field. All other bytes stay as they are."""

    def __init__(self, names: Names, decide: Callable[[Field], str]) -> None:
        self._names = names
        self._decide = decide

    def request(self, request: Request) -> Request:
        """Return a request with its fields rewritten."""
        url = self.url(request.url)
        headers = self._headers(request.headers)
        body = self._bytes(request.body)
        if request.kind == "redis":
            body = redis_hashes.rewrite_commands(body, self._hash_field)
        return Request(request.method, url, headers, body, request.kind)

    def response(self, response: Response, request: Request) -> Response:
        """Return an answer with its fields rewritten. A function's value is a field with its name."""
        body = self._bytes(response.body)
        if request.kind == "redis":
            body = redis_hashes.rewrite_replies(body, request.body, self._hash_field)
        if request.kind == "function" and body.startswith(b'"'):
            name = request.url.rpartition(".")[2]
            body = to_bytes(self._json_value(to_text(body), 0, name, is_repeated=False)[0]) or body
        return response._replace(headers=self._headers(response.headers), body=body)

    def url(self, url: str) -> str:
        """Return a URL with its login and its parameters rewritten."""
        if "@" in url:
            url = re.sub(_LOGIN_IN_URL, self._login_in_url, url)
        return self._parameters(url) if "=" in url else url

    def body(self, text: str) -> str:
        """Return JSON, a stream of it, a form or XML with its fields rewritten."""
        start = text[:200].lstrip("\ufeff \t\r\n")
        is_quoted_header = start.startswith('"') and '",' in start and "\n" in text  # of CSV
        if start.startswith(_JSON_STARTS) and not is_quoted_header:
            return self.json(text)
        if start.startswith("--"):
            return self.json(re.sub(_MULTIPART_FIELD, self._element, text))
        if start.startswith("<"):
            is_page = start.lower().startswith(("<!doctype", "<html"))
            return text if is_page else re.sub(_XML_ELEMENT, self._element, text)
        if _PARAMETER.match(start) and " " not in text:
            return self._parameters(text)
        return tables.rewrite_csv(text, self._is_named, self._cell) if self._names.named else text

    def json(self, text: str) -> str:
        """Return JSON with its fields rewritten, also those of URLs and JSON that a string holds."""
        # Each test is far quicker than the work that it guards.
        names = _JSON_NAME.findall(text)
        if any(map(self._names.secrecy, set(names))):
            text = self._json_fields(text, Counter(names))
        if self._names.named:
            text = tables.rewrite_json_tables(text, self._is_named, self._cell)
        if "@" in text or any(map(self._names.secrecy, set(_PARAMETER_NAME.findall(text)))):
            text = re.sub(_URL_IN_JSON, lambda string: _within_string(string[0], self.url), text)
        if '\\":' in text:
            text = re.sub(_JSON_IN_JSON, lambda string: _within_string(string[0], self._inner_json), text)
        return text

    def _bytes(self, body: bytes) -> bytes:
        if not body:
            return body
        text = to_text(body)
        rewritten = self.body(text)
        return body if rewritten is text else to_bytes(rewritten)

    def _field(self, name: str, value: str, is_repeated: bool = False) -> str:
        secrecy = self._names.secrecy(name)
        if not secrecy or not value:
            return value
        if name.lower() in ("authorization", "cookie", "set-cookie") and re.match(rf"{_SCHEME}|\S+=", value):
            return self._header(name, value)
        return self._decide(Field(name, value, secrecy, is_repeated))

    # JSON

    def _json_fields(self, text: str, counts: Counter[str]) -> str:
        pieces = []
        position = 0
        for match in _JSON_NAME.finditer(text):
            name = match[1]
            if match.start() >= position and self._names.secrecy(name):
                written, end = self._json_value(text, match.end(), name, counts[name] > 1)
                pieces += [text[position : match.end()], written]
                position = end
        return "".join(pieces) + text[position:]

    def _json_value(self, text: str, start: int, name: str, is_repeated: bool) -> tuple[str, int]:
        """Return what to write for the value that starts here, and where that value ends."""
        if text.startswith("{", start) and not self._is_named(name):
            return "", start  # its own fields speak for themselves
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            return "", start
        rewritten = self._leaves(name, value, is_repeated)
        if rewritten == value:
            return "", start
        return json.dumps(rewritten, ensure_ascii=text[start:end].isascii()), end

    def _leaves(self, name: str, value: Json, is_repeated: bool) -> Json:
        if isinstance(value, str):
            return self._field(name, value, is_repeated)
        if isinstance(value, list):
            return [self._leaves(name, item, is_repeated=True) for item in value]
        if isinstance(value, dict):
            is_named = self._is_named(name)
            return {key: self._leaves(name if is_named else key, item, True) for key, item in value.items()}
        if isinstance(value, bool) or value is None:
            return value
        written = self._field(name, repr(value), is_repeated)
        return json.loads(written) if is_number(written) else value

    def _is_named(self, name: str) -> bool:
        return self._names.secrecy(name) is Secrecy.NAMED

    def _cell(self, column: str, value: Json) -> Json:
        return self._leaves(column, value, is_repeated=True)

    def _hash_field(self, name: str, value: Json) -> Json:
        return self._cell(name, value) if self._names.secrecy(name) >= Secrecy.YES else value

    def _inner_json(self, text: str) -> str:
        with suppress(ValueError, RecursionError):
            json.loads(text)
            return self.json(text)
        return text

    # URLs, forms and XML

    def _parameters(self, text: str) -> str:
        return _PARAMETER.sub(self._parameter, text)

    def _parameter(self, match: re.Match[str]) -> str:
        name = match[1]
        if not self._names.secrecy(name):
            return match[0]
        value = unquote_plus(match[2])
        if name.lower() in SIGNATURES and looks_random(value):
            rewritten = self._decide(Field(name, value, Secrecy.YES))
        else:
            rewritten = self._field(name, value)
        return match[0] if rewritten == value else f"{name}={quote(to_bytes(rewritten), safe='')}"

    def _login_in_url(self, match: re.Match[str]) -> str:
        scheme, user, password = match.groups()
        if user is None and not (scheme.startswith(("http", "ws")) or looks_random(password)):
            return match[0]  # only a user's name, as in `postgresql://shop@localhost`
        rewritten = self._decide(Field("password", unquote(password), Secrecy.YES))
        if rewritten == unquote(password):
            return match[0]
        return f"{scheme}{rewritten}@" if user is None else f"{scheme}{user}:{rewritten}@"

    def _element(self, match: re.Match[str]) -> str:
        return match[1] + self._field(match[2], match[3])

    # Headers

    def _headers(self, headers: Headers) -> Headers:
        return tuple([(name, self._header(name, value)) for name, value in headers])

    def _header(self, name: str, value: str) -> str:
        lower_name = name.lower()
        secrecy = self._names.secrecy(name)
        if not value or value == NOT_MATCHED:
            return value
        if not secrecy:
            return self._plain_header(lower_name, value)
        if lower_name in ("cookie", "set-cookie"):  # after its one cookie, Set-Cookie has attributes
            return re.sub(_COOKIE, self._cookie, value, count=int(lower_name == "set-cookie"))
        if secrecy is Secrecy.MAYBE:
            return self._decide(Field(lower_name, value, secrecy))
        return self._credential(lower_name, value, max(secrecy, Secrecy.YES))

    def _plain_header(self, name: str, value: str) -> str:
        if name.removesuffix("-id").endswith(_ACCOUNT_WORDS) and not self._names.is_exempt(name):
            return self._decide(Field(f"{ACCOUNT}.{name}", value, Secrecy.YES))
        return self.url(value) if "://" in value else value

    def _credential(self, name: str, value: str, secrecy: Secrecy) -> str:
        """Rewrite the value of a header such as Authorization, and keep its frame."""
        scheme, _, credential = value.partition(" ")
        if not credential or not (name.endswith("authorization") or re.match(_SCHEME, value)):
            return self._decide(Field(name, value, secrecy))
        if credential.endswith(NOT_MATCHED):
            return value
        if "=" in credential and re.search(_SIGNED, credential):  # made anew for each request
            signers = [
                self._decide(Field(name, signer, secrecy)) for signer in re.findall(_SIGNER, credential)
            ]
            return " ".join([scheme, *signers, NOT_MATCHED])
        login = _basic_login(credential) if scheme.lower() == "basic" else None
        if login is None:
            return f"{scheme} {self._decide(Field(name, credential, secrecy))}"
        user, password = login
        password = password and self._decide(Field("password", password, secrecy))
        user = user and self._decide(Field(USER, user, secrecy))
        if (user, password) == login and not holds_stand_in(password or user):
            return value
        return f"{scheme} {user}:{password}"

    def _cookie(self, cookie: re.Match[str]) -> str:
        name, value = cookie.groups()
        secrecy = self._names.secrecy(name)
        if self._names.is_exempt(name):
            return cookie[0]
        if len(value) >= _MIN_SESSION_COOKIE and (
            secrecy > Secrecy.MAYBE or re.search(_SESSION_COOKIE, name)
        ):
            secrecy = max(secrecy, Secrecy.YES)
        elif secrecy is not Secrecy.NAMED:
            secrecy = Secrecy.LIKELY
        return cookie[0].removesuffix(value) + self._decide(Field(f"cookie_{name}", value, secrecy))


_DECODER = json.JSONDecoder(strict=False)


def fields_in(names: Names, visit: Callable[[Fields], object]) -> list[Field]:
    """Return the fields that `visit` comes across, as in `fields_in(names, lambda each: each.url(url))`."""
    found = []

    def note(field: Field) -> str:
        found.append(field)
        return field.value

    visit(Fields(names, note))
    return found


def _within_string(written: str, rewrite: Callable[[str], str]) -> str:
    """Rewrite the text that a JSON string holds."""
    with suppress(ValueError):
        text = json.loads(written)
        rewritten = rewrite(text)
        if rewritten != text:
            return json.dumps(rewritten, ensure_ascii=written.isascii())
    return written


def _basic_login(credential: str) -> tuple[str, str] | None:
    """Return the user and the password of Basic authentication. A cassette shows them decoded."""
    if ":" not in credential:
        try:
            data = base64.b64decode(credential, validate=True)
        except ValueError:
            return None
        credential = to_text(data) if to_text(data).isprintable() else data.decode("latin-1")
    user, colon, password = credential.partition(":")
    return (user, password) if colon else None
