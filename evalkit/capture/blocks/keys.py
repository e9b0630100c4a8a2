"""Matches the keys of a block's requests, where a client read them before the block or this machine has none.

Variables that a recording read are in its `secrets`. Those that it only sent, because a client had read them
earlier, are in the `secrets` of its `import` section.
"""

import os
import re
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

from evalkit.capture.patching import Patches
from evalkit.cassette.calls import Call, Cassette, Request
from evalkit.cassette.outages import hands_out_secret
from evalkit.cassette.secrets.fields import Field, Fields, fields_in
from evalkit.cassette.secrets.redactor import Redactor
from evalkit.cassette.secrets.stand_ins import ANY_STAND_IN, FINGERPRINT, MARK, PLACEHOLDER
from evalkit.cassette.secrets.values import looks_random


class ReplayKeys:
    """The keys of one replay. Making it begins the redactor's replay, and sets the stand-ins."""

    def __init__(self, patches: Patches, redactor: Redactor, cassette: Cassette, sandbox: Path) -> None:
        self._names = redactor.names
        self._cassette = cassette
        self._own: set[str] = set()  # the stand-ins of the keys that this machine has
        self.lacking: list[str] = []  # the variables that it lacks, and that a client may have asked for
        earlier = cassette.startup.secrets if cassette.startup else {}
        stand_ins = {**earlier, **cassette.secrets}
        for name, value in redactor.begin_replay(cassette._replace(secrets=stand_ins), None, sandbox).items():
            own = os.environ.get(name, "").strip()
            if MARK not in own and looks_random(own) and re.fullmatch(ANY_STAND_IN, value):
                redactor.masker.adopt({own: value})
                self._own.add(value)
                continue
            patches.on_undo(partial(_set_variable, name, os.environ.get(name)))
            os.environ[name] = value
            if name in earlier:
                self.lacking.append(name)

    def with_recorded_keys(self, engine: str, request: Request) -> Iterator[Request]:
        """Yield the request with each set of recorded credentials that this machine cannot be held to."""
        for credentials in self._unknowable.get(engine, ()):
            yield Fields(self._names, partial(_value_in, credentials)).request(request)

    @cached_property
    def _unknowable(self) -> dict[str, list[dict[str, str]]]:
        """By engine, the credentials that came from outside the block and its code, by field."""
        calls = self._cassette.calls
        sure = [*self._cassette.secrets.values(), *self._own]
        sure += [repr(call.response) for call in calls if hands_out_secret(call)]
        known = set(PLACEHOLDER.findall("\n".join(sure)))
        by_engine: dict[str, list[dict[str, str]]] = {}
        for call in calls:
            credentials = {each.name: each.value for each in self._fields(call) if _is_other(each, known)}
            if credentials and credentials not in by_engine.setdefault(call.engine, []):
                by_engine[call.engine].append(credentials)
        return by_engine

    def _fields(self, call: Call) -> list[Field]:
        return fields_in(self._names, lambda fields: fields.request(call.request))


def _is_other(field: Field, known: set[str]) -> bool:
    """Say whether a field holds a stand-in that is none of those known, and says nothing of its value."""
    names = PLACEHOLDER.findall(field.value)
    return bool(names) and known.isdisjoint(names) and not re.search(FINGERPRINT, field.value)


def _value_in(credentials: dict[str, str], field: Field) -> str:
    return credentials.get(field.name, field.value)


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
