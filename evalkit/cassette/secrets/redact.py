"""Redaction: takes secrets out of variables, calls, outputs and messages.

A secret is recognised by its name: that of the variable, header, parameter or field that holds it. From then
on it is replaced wherever it appears. So show the redactor everything once, and keep the results of a second
pass.
"""

import json
import os
import re
from collections.abc import Mapping
from urllib.parse import unquote

from evalkit.cassette.calls import Call, Headers, Request, Response, header
from evalkit.cassette.secrets.env_file import read_env_file
from evalkit.cassette.secrets.names import Names, is_distinctive, looks_random, placeholder
from evalkit.cassette.secrets.redact_text import (
    URL_PASSWORD,
    Place,
    TextRedactor,
    with_value,
    without_auth_scheme,
)
from evalkit.cassette.unmatched import NOT_MATCHED
from evalkit.model import Json, Suite

# One setting of a connection string, as in `host=a password=b` or `Name=a;AccountKey=b`.
_CONNECTION_SETTING = re.compile(r"(?:^|(?<=[; ]))(?P<name>\w+)=(?P<value>[^; ]+)")
_COOKIE = re.compile(r"(?P<name>[^=;\s]+)=\"?(?P<value>[^;\"]+)")
# Ten or more of the characters that keys are made of.
_KEY_FRAGMENT = re.compile(r"[\w+/=-]{10,}")

_MIN_SECRET_COOKIE = 16  # characters; a cookie this long is taken for a secret, whatever its name
_BATCH_SIZE = 16


class Redactor(TextRedactor):
    """Redacts for one suite.

    It starts with the secrets among the variables in `environment`. By default those are the variables of
    this process and of the project's `.env` file.
    """

    def __init__(self, suite: Suite, environment: Mapping[str, str] | None = None) -> None:
        super().__init__(Names(suite.secrets, suite.not_secrets))
        if environment is None:
            sources: list[Mapping[str, str]] = [os.environ, read_env_file(suite.root / ".env")]
        else:
            sources = [environment]
        for variables in sources:
            for name, value in sorted(variables.items()):
                self.variable(name, value)

    def variable(self, name: str, value: str) -> str | None:
        """Learn the secrets in a variable. Return its value for a replay, or None if it holds no secret."""
        if "@" in value:
            login = URL_PASSWORD.search(value)
            if login and login["user"] is not None:
                return self._redact_url_variable(name, value, login["value"])
        if value.startswith("{") and self.names.secrecy(name):  # credentials as JSON
            return self.text(value, "sent body")
        if "=" in value.rstrip("="):  # at the end, it is the padding of base64
            redacted = self._redact_fields(_CONNECTION_SETTING, value, "sent")
            if redacted != value:
                return redacted

        if not self.names.holds_secret(name, value.strip()):
            return None
        if os.path.isabs(value) and os.path.exists(value):  # it only says where the secret is
            return None
        origin = re.match(r"https?://[^/]+/(?=.)", value)
        if origin:  # a webhook, whose path is the secret
            return origin[0] + self.learn(value[origin.end() :], name)
        if "," in value:  # a pool of keys stays a pool of the same size
            keys = enumerate(value.split(","), start=1)
            return ",".join(self.learn(key, f"{name}_{number}") for number, key in keys)
        return self.learn(value, name)

    def request(self, request: Request) -> Request:
        """Return a request without its secrets."""
        headers = self._redact_headers(request.headers)
        body = request.body
        if body:
            is_form = "x-www-form-urlencoded" in header(headers, "content-type")
            body = self._redact_body(body, "sent" if is_form else "sent body")
        url = self.text(request.url, "sent")
        return Request(method=request.method, url=url, headers=headers, body=body, kind=request.kind)

    def call(self, call: Call) -> Call:
        """Return a call without its secrets."""
        request = self.request(call.request)
        response = call.response
        if response:
            if call.kind == "function":
                self._learn_from_result(request.url, response.body)
            response = self._redact_response(response)
        failure = call.failure
        if failure:
            failure = failure._replace(message=self.text(failure.message))
        engine = self.replace_known(call.engine)
        return call._replace(engine=engine, request=request, response=response, failure=failure)

    def message(self, text: str) -> str:
        """Return an error or a log without its secrets. These often show only a part of one, so hide that."""
        secrets = "\n".join(filter(looks_random, self.known))

        def hide_if_secret(fragment: re.Match[str]) -> str:
            return "…" if fragment[0] in secrets else fragment[0]

        return _KEY_FRAGMENT.sub(hide_if_secret, self.everywhere(text))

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
            known_before = len(self.known)
            redacted = []
            # In batches, since the text of a whole suite is slow to allocate.
            for start in range(0, len(values), _BATCH_SIZE):
                redacted += self.value(values[start : start + _BATCH_SIZE])
            if len(self.known) == known_before:
                return redacted

    def _redact_url_variable(self, name: str, url: str, password: str) -> str:
        """Return the stand-in for a variable that holds a URL with a password."""
        password_stand_in = self.learn(unquote(password), name)
        if url.startswith("http") or password_stand_in == password:
            return url.replace(f":{password}@", f":{password_stand_in}@")
        if url not in self.known:  # a replay connects to no database, so its address need not be stored
            scheme = url.partition("://")[0]
            self.adopt({url: f"{scheme}://user:{password_stand_in}@host.invalid/name"})
        return self.known[url]

    def _learn_from_result(self, function: str, result: bytes) -> None:
        """Read a function's result as a field with the function's name, which may be `get_token`."""
        name = function.rpartition(".")[2]
        self._redact_body(b'"%b": %b' % (name.encode(), result), "received")

    def _redact_response(self, response: Response) -> Response:
        headers = self._redact_headers(response.headers)
        body = self._redact_body(response.body, "received")
        reason = self.text(response.reason)
        return response._replace(reason=reason, headers=headers, body=body)

    def _redact_body(self, body: bytes, place: Place) -> bytes:
        text = body.decode("utf-8", "surrogateescape")
        return self.text(text, place).encode("utf-8", "surrogateescape")

    def _redact_headers(self, headers: Headers) -> Headers:
        return tuple([(name, self._redact_header(name, value)) for name, value in headers])

    def _redact_header(self, name: str, value: str) -> str:
        if value == NOT_MATCHED:  # our own mark, which must not be learnt as a secret
            return value
        if not self.names.secrecy(name):
            return self.text(value)
        if name.lower() == "cookie":
            return _COOKIE.sub(self._redact_cookie, self.replace_known(value))
        if name.lower() == "set-cookie":  # it holds one cookie, and then attributes such as `Path=/`
            return _COOKIE.sub(self._redact_cookie, self.replace_known(value), count=1)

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
            return with_value(cookie, self.known[value])
        return cookie[0]
