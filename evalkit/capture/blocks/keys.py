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
from evalkit.cassette.calls import Cassette, Request
from evalkit.cassette.outages import hands_out_secret
from evalkit.cassette.secrets.fields import Field, Fields, fields_in
from evalkit.cassette.secrets.redactor import Redactor
from evalkit.cassette.secrets.stand_ins import ANY_STAND_IN, FINGERPRINT, MARK, PLACEHOLDER
from evalkit.cassette.secrets.values import looks_random

_BARE_SCHEME = r"(?i)\s*(bearer|basic|token)\s*"  # what is left of a header whose key is empty


class ReplayKeys:
    """The keys of one replay. Making it begins the redactor's replay, and sets the stand-ins."""

    def __init__(self, patches: Patches, redactor: Redactor, cassette: Cassette, sandbox: Path) -> None:
        self._names = redactor.names
        self._cassette = cassette
        self._own: set[str] = set()  # the stand-ins of the keys that this machine has
        self._dummies: dict[str, str] = {}  # a stand-in → what this machine has in its variable, if anything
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
                if own:
                    self._dummies[value] = own

    def with_recorded_keys(self, engine: str, request: Request, as_sent: Request) -> Iterator[Request]:
        """Yield the request with each set of recorded credentials that its own may stand for."""
        for credentials in self._unknowable.get(engine, ()):
            masked = [each for each in self._fields(request) if each.name in credentials]
            sent = [each for each in self._fields(as_sent) if each.name in credentials]
            is_another_key = any(self._known.intersection(PLACEHOLDER.findall(each.value)) for each in masked)
            if not is_another_key and all(
                self._may_stand_for(each.value, credentials[each.name]) for each in sent
            ):
                yield Fields(self._names, partial(_value_in, credentials)).request(request)

    def _may_stand_for(self, sent: str, recorded: str) -> bool:
        """Say whether a client that worked as it did live could have sent this credential on this machine."""
        for stand_in, dummy in self._dummies.items():
            if stand_in in recorded:
                return sent.strip() == recorded.replace(stand_in, dummy)
        return len(sent.split()) == len(recorded.split()) and not re.fullmatch(_BARE_SCHEME, sent)

    @cached_property
    def _known(self) -> set[str]:
        """The names in the stand-ins whose values this replay knows."""
        sure = [*self._cassette.secrets.values(), *self._own]
        sure += [repr(call.response) for call in self._cassette.calls if hands_out_secret(call)]
        return set(PLACEHOLDER.findall("\n".join(sure)))

    @cached_property
    def _unknowable(self) -> dict[str, list[dict[str, str]]]:
        """By engine, the credentials that came from outside the block and its code, by field."""
        by_engine: dict[str, list[dict[str, str]]] = {}
        for call in self._cassette.calls:
            fields = self._fields(call.request)
            credentials = {each.name: each.value for each in fields if _is_other(each, self._known)}
            if credentials and credentials not in by_engine.setdefault(call.engine, []):
                by_engine[call.engine].append(credentials)
        return by_engine

    def _fields(self, request: Request) -> list[Field]:
        return fields_in(self._names, lambda fields: fields.request(request))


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
