"""Redaction by name alone, for where nothing is known of a value's origin.

It takes too much rather than too little, so it serves only where that hides no change: in messages and other
text that is shown and never compared, and in requests that were stored in this way. Those are the ones of
format 1, and the ones from other tools' files.
"""

import json
import os
import re

from evalkit.cassette.calls import Headers, Request, header
from evalkit.cassette.secrets.by_name_text import Place, TextRedactor, with_value, without_auth_scheme
from evalkit.cassette.secrets.call_texts import map_request
from evalkit.cassette.secrets.env_file import read_env_file
from evalkit.cassette.secrets.names import Format1Names, Names, names_password
from evalkit.cassette.secrets.phrases import Phrase, Phrases
from evalkit.cassette.secrets.spellings import to_bytes, to_text
from evalkit.cassette.secrets.stand_ins import ANY_STAND_IN, MARK, placeholder
from evalkit.cassette.secrets.values import is_distinctive, is_unusual, looks_random
from evalkit.cassette.secrets.variables import Variables
from evalkit.cassette.unmatched import NOT_MATCHED
from evalkit.model import Json, Suite

_COOKIE = r'(?P<name>[^=;\s]+)="?(?P<value>[^;"]+)'
# Ten or more of the characters that keys are made of.
_KEY_FRAGMENT = r"[\w+/=-]{10,}"
_ANY_SECRET = "__SECRET__"

_MIN_SECRET_COOKIE = 16  # characters; a cookie this long is taken for a secret, whatever its name
_BATCH_SIZE = 16


def for_display(suite: Suite) -> "NameRedactor":
    """Return a redactor for text that people read. It knows this machine's secret variables."""
    redactor = NameRedactor(Names(suite.secrets, suite.not_secrets))
    for variables in (os.environ, read_env_file(suite.root / ".env")):
        for name, value in sorted(variables.items()):
            redactor.variable(name, value)
    return redactor


def blurred(request: Request, variables: frozenset[str]) -> Request:
    """Return a request that was redacted by name, with nothing left that tells its secrets apart.

    Their names say only where each was found first. But a header that holds one of the `variables`, which are
    stand-ins, is known exactly.
    """
    headers = []
    for name, value in request.headers:
        if name.lower() == "cookie":
            value = _blur(value)
        elif MARK in value and not any(stand_in in value for stand_in in variables):
            value = _ANY_SECRET
        headers.append((name, value))
    return map_request(request._replace(headers=()), _blur)._replace(headers=tuple(headers))


class NameRedactor(TextRedactor):
    """Redacts requests, messages and JSON values by name."""

    def __init__(self, names: Format1Names) -> None:
        super().__init__(names)
        self._variables = Variables(names, self.known)

    def variable(self, name: str, value: str) -> None:
        """Learn the secrets in a variable, if it has any."""
        if self._variables.holds_secret(name, value):
            self._variables.learn(name, value)

    def request(self, request: Request) -> Request:
        """Return a request without its secrets."""
        headers = self._redact_headers(request.headers)
        body = request.body
        if body:
            is_form = "x-www-form-urlencoded" in header(headers, "content-type")
            body = self._redact_body(body, "sent" if is_form else "sent body")
        url = self.text(request.url, "sent")
        request = Request(method=request.method, url=url, headers=headers, body=body, kind=request.kind)
        if isinstance(self.names, Names):
            return Phrases(self.names, self._redact_phrase).request(request)
        return request

    def prose(self, text: str) -> str:
        """Return a text, or JSON, without the credentials that it spells out, as in "password is …"."""
        assert isinstance(self.names, Names)
        return Phrases(self.names, self._redact_phrase).body(text)

    def message(self, text: str) -> str:
        """Return an error or a log without its secrets. These often show only a part of one, so hide that."""
        secrets = "\n".join(filter(is_unusual, self.known.stand_ins))

        def hide_if_secret(fragment: re.Match[str]) -> str:
            return "…" if fragment[0] in secrets else fragment[0]

        return re.sub(_KEY_FRAGMENT, hide_if_secret, self.prose(self.everywhere(text)))

    def value(self, value: Json) -> Json:
        """Return a JSON value, such as an output, without its secrets."""
        text = json.dumps(value, ensure_ascii=False)
        redacted = self.everywhere(text)
        if redacted == text:
            return value
        return json.loads(redacted)

    def values(self, values: list[Json]) -> list[Json]:
        """Return JSON values without their secrets, even one that only a later value shows to be a secret."""
        while True:
            known_before = len(self.known.stand_ins)
            redacted = []
            # In batches, since the text of a whole suite is slow to allocate.
            for start in range(0, len(values), _BATCH_SIZE):
                redacted += self.value(values[start : start + _BATCH_SIZE])
            if len(self.known.stand_ins) == known_before:
                return redacted

    def _redact_phrase(self, phrase: Phrase) -> str:
        is_secret = names_password(phrase.name) or looks_random(phrase.value)
        return self.learn(phrase.value, phrase.name) if is_secret else phrase.value

    def _redact_body(self, body: bytes, place: Place) -> bytes:
        return to_bytes(self.text(to_text(body), place))

    def _redact_headers(self, headers: Headers) -> Headers:
        return tuple([(name, self._redact_header(name, value)) for name, value in headers])

    def _redact_header(self, name: str, value: str) -> str:
        if value == NOT_MATCHED:  # our own mark, which must not be learnt as a secret
            return value
        if not self.names.secrecy(name):
            return self.text(value)
        if name.lower() == "cookie":
            return re.sub(_COOKIE, self._redact_cookie, self.known.replace(value))

        value = self.text(value)
        credential = without_auth_scheme(value)
        if not self.names.holds_secret(name, credential):
            return value
        if "Signature=" in credential:  # made anew for each request, from a key that is not in it
            return value.replace(credential, placeholder(name.lower()))
        return value.removesuffix(credential) + self.learn(credential, name.lower())

    def _redact_cookie(self, cookie: re.Match[str]) -> str:
        name, value = cookie.groups()
        has_secret_name = self.names.secrecy(name)
        if is_distinctive(value) and (has_secret_name or len(value) >= _MIN_SECRET_COOKIE):
            return with_value(cookie, self.learn(value, f"cookie_{name}"))
        if has_secret_name and value in self.known:
            return with_value(cookie, self.known.stand_ins[value])
        return cookie[0]


def _blur(text: str) -> str:
    return re.sub(ANY_STAND_IN, _ANY_SECRET, text) if MARK in text else text
