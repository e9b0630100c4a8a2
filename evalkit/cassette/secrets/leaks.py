"""The last check: looks for secrets in a file before it is written, and for `lint`."""

import io
import json
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from evalkit.cassette import aws_stream
from evalkit.cassette.calls import Call, Cassette
from evalkit.cassette.secrets.call_texts import request_text
from evalkit.cassette.secrets.env_file import read_env_file
from evalkit.cassette.secrets.fields import ACCOUNT, USER, Field, fields_in
from evalkit.cassette.secrets.known import KnownSecrets
from evalkit.cassette.secrets.names import Names, Secrecy
from evalkit.cassette.secrets.spellings import decodings, to_text
from evalkit.cassette.secrets.stand_ins import holds_stand_in, is_number, name_in
from evalkit.cassette.secrets.values import is_sample, looks_random
from evalkit.cassette.secrets.variables import Variables
from evalkit.cassette.secrets.well_known import well_known_keys
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.model import Json, Suite

_MIN_VARIABLE = 16  # characters; or one machine's `PASSWORD=Passw0rd` would change the result
_MAX_UNPACKED_BYTES = 2**26
_GZIP_START = b"\x1f\x8b"
_ZIP_START = b"PK\x03\x04"


class Leak(NamedTuple):
    """Where a secret stands. It never holds the value."""

    name: str
    line: int
    place: str = ""  # in a cassette, such as "the answer to call 2 to wiki"


class LeakScanner:
    """Looks for this machine's secret variables, for well-known kinds of key, and for the `secrets` given.

    Those are secrets with their stand-ins. Only the ones that look random count, since text may hold any
    other by chance.
    """

    def __init__(self, suite: Suite, secrets: Mapping[str, str] = {}) -> None:
        self._names = Names(suite.secrets, suite.not_secrets)
        self._known = KnownSecrets()
        variables = Variables(self._names, found := KnownSecrets())
        for name, value in [*os.environ.items(), *read_env_file(suite.root / ".env").items()]:
            if len(value) >= _MIN_VARIABLE and variables.holds_secret(name, value):
                variables.learn(name, value)
        for secret, stand_in in {**found.stand_ins, **secrets}.items():
            if looks_random(secret) and (secret in secrets or len(secret) >= _MIN_VARIABLE):
                self.add(secret, name_in(stand_in))

    @classmethod
    def for_suites(cls, suites: Sequence[Suite]) -> "LeakScanner":
        """Return a scanner for a file that several suites of one project have a part in."""
        secrets = tuple(name for suite in suites for name in suite.secrets)
        not_secrets = tuple(name for suite in suites for name in suite.not_secrets)
        return cls(suites[0]._replace(secrets=secrets, not_secrets=not_secrets))

    def add(self, secret: str, name: str) -> None:
        """Look for one more secret."""
        self._known.add(secret, name, name)

    def in_text(self, text: str) -> list[Leak]:
        """Return the secrets in a file's text: one leak for each, with a line that holds it."""
        return [Leak(name, _line_of(secret, text)) for secret, name in self._find(text).items()]

    def in_archive(self, data: bytes) -> list[Leak]:
        """Return the secrets in what a gzip or zip file holds."""
        return [Leak(name, 1) for name in self._in_archive(data).values()]

    def in_cassette(self, cassette: Cassette, text: str = "", *, by_name: bool = False) -> list[Leak]:
        """Return the secrets in a cassette, also those that only decoding shows. `text` is its file's.

        `by_name` adds the credentials' fields that hold no stand-in, where the run's secrets are unknown.
        """
        leaks: dict[str, Leak] = {}
        for number, call in enumerate(cassette.every_call, 1):
            for part, found in (*self._in_call(call), *(self._in_fields(call) if by_name else ())):
                for secret, name in found.items():
                    place = f"the {part} of call {number}, to {call.engine}"
                    leaks.setdefault(secret, Leak(name, _line_of(secret, text), place))
        for section in filter(None, (cassette, cassette.startup)):
            for name, value in section.secrets.items():
                if not (holds_stand_in(value) or value.startswith(("eyJ", "ewo"))):
                    leaks.setdefault(value, Leak(name, _line_of(value, text), "the list of variables"))
            rest = repr(section._replace(calls=(), startup=None))
            for secret, name in self._find(rest).items():
                leaks.setdefault(secret, Leak(name, _line_of(secret, text), "the facts of the run"))
        return list(leaks.values())

    def checked(self, pieces: Iterable[str], path: Path) -> list[str]:
        """Return the pieces of a text that is to be written to `path`, or raise if it holds a secret."""
        pieces = list(pieces)
        if any(map(self._find, pieces)):
            refuse(self.in_text("".join(pieces)), path)
        return pieces

    def require_sendable(self, *texts: Json) -> None:
        """Raise if what is to go to a judge or an embedding model holds a secret."""
        for name in self._find(json.dumps(texts, ensure_ascii=False)).values():
            raise EvalkitError(
                f"not asked: the model would get a secret ({name}), in a form that cannot be replaced. "
                f'If it is no secret, add "{name}" to `not_secrets`.'
            )

    def _in_call(self, call: Call) -> Iterator[tuple[str, dict[str, str]]]:
        yield "request", self._find(request_text(call.request)) | self._in_archive(call.request.body)
        if call.failure:
            yield "error", self._find(call.failure.message)
        response = call.response
        if response:
            yield "answer", self._find(f"{response.reason}\n{response.headers}")
            yield "answer", self._find(to_text(response.body)) | self._in_archive(response.body)

    def _in_fields(self, call: Call) -> Iterator[tuple[str, dict[str, str]]]:
        request, response = call.request, call.response
        yield "request", _credentials(fields_in(self._names, lambda fields: fields.request(request)))
        if response:
            yield (
                "answer",
                _credentials(fields_in(self._names, lambda fields: fields.response(response, request))),
            )

    def _find(self, text: str) -> dict[str, str]:
        found: dict[str, str] = {}
        for decoded in decodings(text):
            found |= dict(well_known_keys(decoded, self._names))
            found |= {edit.secret: self._known.names[edit.secret] for edit in self._known.find(decoded)}
        return found

    def _in_archive(self, body: bytes) -> dict[str, str]:
        found: dict[str, str] = {}
        for content in _unpacked(body):
            found |= self._find(to_text(content))
        return found


def refuse(leaks: list[Leak], path: Path) -> None:
    """Raise if there is a leak in what was to be written to `path`."""
    if not leaks:
        return
    name, line, place = leaks[0]
    raise EvalkitError(
        f"{display_path(path)} was not written: a secret ({name}) would stand in {place or f'line {line}'}, "
        f'in a form that cannot be replaced. If it is no secret, add "{name}" to `not_secrets`.'
    )


def _credentials(fields: list[Field]) -> dict[str, str]:
    """Return each value that stands where a credential goes and is no sample or stand-in, with its name."""
    found = {}
    for name, value, secrecy, _ in fields:
        is_account = name == USER or name.startswith(ACCOUNT)
        is_frame = value.startswith(('{"', "-----"))  # what is inside it is looked at by itself
        if secrecy < Secrecy.YES or is_account or is_frame:
            continue
        if not (holds_stand_in(value) or is_sample(value) or is_number(value)):
            found[value] = name
    return found


def _unpacked(body: bytes) -> Iterator[bytes]:
    """Yield the start of what a gzip or zip file holds, or the events of an AWS stream."""
    if aws_stream.is_stream(body):
        yield aws_stream.as_lines(body)
    elif body.startswith(_GZIP_START):
        with suppress(zlib.error):
            yield zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, _MAX_UNPACKED_BYTES)
    elif body.startswith(_ZIP_START):
        import zipfile

        left = _MAX_UNPACKED_BYTES
        with suppress(Exception), zipfile.ZipFile(io.BytesIO(body)) as archive:  # it may be damaged or locked
            for member in archive.infolist():
                content = archive.open(member).read(left) if left else b""
                left -= len(content)
                yield content


def _line_of(secret: str, text: str) -> int:
    """Return the number of a line that holds the secret or its end, or 1 if it is encoded."""
    position = max(text.find(secret), text.find(secret[-8:]) if secret not in text else -1, 0)
    return text.count("\n", 0, position) + 1
