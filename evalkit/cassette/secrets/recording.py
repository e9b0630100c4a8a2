"""Takes the secrets out of a finished live run: its calls, its output and its variables."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from evalkit.cassette import checksums
from evalkit.cassette.calls import Call, Request
from evalkit.cassette.secrets.call_texts import map_outcome
from evalkit.cassette.secrets.env_file import read_env_file
from evalkit.cassette.secrets.known import KnownSecrets
from evalkit.cassette.secrets.mask import Masker
from evalkit.cassette.secrets.names import Names
from evalkit.cassette.secrets.odd_passwords import with_endings
from evalkit.cassette.secrets.redactor import Redactor
from evalkit.cassette.secrets.spellings import to_text
from evalkit.cassette.secrets.withhold import Withheld
from evalkit.model import Suite

if TYPE_CHECKING:
    from evalkit.cassette.secrets.by_name import NameRedactor


class Redacted(NamedTuple):
    """A live run as it may be stored and shown."""

    calls: list[Call]
    outputs: list[str]  # as JSON
    stand_ins: dict[str, str]  # variable → its value at replay
    names: dict[str, str]  # each secret that a replay will not have → its name, as `not_secrets` takes it


class RunSoFar:
    """Redacts a live run's requests while it goes on, to find them among the `old` calls."""

    def __init__(self, redactor: Redactor, old: Sequence[Call], read: Mapping[str, str]) -> None:
        self._redactor = redactor
        self._old = old
        self._read = read
        self._seen: set[object] = set()

    def has_seen(self, exchange: object) -> bool:
        """Say whether `see` has had all of a call."""
        return exchange in self._seen

    def see(self, exchange: object, call: Call) -> None:
        """Learn from a call, unless it is still under way."""
        if not (call.failure and call.failure.kind == "abandoned"):
            self._seen.add(exchange)
            self._withheld.learn_request(call.request)
            self._withheld.learn_answer(call)

    def as_replayed(self, request: Request) -> Request:
        """Return the request that the replayed program would send."""
        self._withheld.learn_request(request)
        return self._withheld.request(request)

    def request(self, request: Request) -> Request:
        """Return a request as it would be stored."""
        return self._masker.request(self.as_replayed(request))

    def restore(self, call: Call) -> Call:
        """Return an old call whose answer echoes the real secrets of today's requests."""
        originals = KnownSecrets()
        originals.adopt({stand_in: secret for secret, stand_in in self._withheld.known.stand_ins.items()})
        return map_outcome(self._masker.restore(call), originals.replace)

    def without_variables(self, text: str) -> str:
        """Return a text with stand-ins for the secret variables that the program has read."""
        self._withheld.stand_ins()
        return self._withheld.known.replace(text)

    @cached_property
    def _masker(self) -> Masker:
        return self._redactor.new_masker(self._old, is_replay=True)

    @cached_property
    def _withheld(self) -> Withheld:
        return Withheld(self._masker, self._read, {})


def redact_run(
    redactor: Redactor,
    calls: Sequence[Call],
    outputs: Sequence[str],
    read: Mapping[str, str],
    unread: Mapping[str, str],
) -> Redacted:
    """Redact a run. `read` holds the variables that the program has read, and `unread` the others.

    First come the stand-ins that the replayed program will get. That gives the requests and outputs that it
    will make, and those are then masked just as a replay masks them.
    """
    masker = redactor.new_masker((), is_replay=False)
    withheld = learn_withheld(masker, calls, outputs, read, unread)
    as_replayed, replayed_outputs = _substitute(withheld, calls, outputs)

    # The first pass decides how each credential is stored, and the second follows that, as a replay does.
    masker.begin(as_replayed, is_replay=False)
    redactor.masker = redactor.new_masker(_mask(masker, as_replayed), is_replay=True)
    masked = _mask(redactor.masker, as_replayed)
    redactor.withheld = withheld.known.stand_ins
    return Redacted(
        calls=list(map(checksums.refitted, calls, masked)),
        outputs=list(map(redactor.masker.output, replayed_outputs)),
        stand_ins=with_endings(withheld.stand_ins(), withheld.known.stand_ins),
        names=withheld.known.names,
    )


def redact_imported(
    suite: Suite, seen: Sequence[Call], calls: Sequence[Call]
) -> tuple[list[Call], dict[str, str], "NameRedactor"]:
    """Redact the `calls` of another tool's file. `seen` are all that the file has, with all their headers.

    Return them with the stand-ins of the variables that they sent, and with what knows their secrets. Their
    requests are redacted by name, since nothing says where the program got its credentials.
    """
    from evalkit.cassette.secrets.by_name import NameRedactor

    names = Names(suite.secrets, suite.not_secrets)
    variables = {**read_env_file(suite.root / ".env"), **os.environ}
    withheld = learn_withheld(Masker(names), seen, (), {}, variables)
    by_name = NameRedactor(names)
    for call in seen:
        by_name.request(withheld.request(call.request))
    redacted = []
    for call in map(withheld.call, calls):
        request = by_name.request(call.request)
        redacted.append(map_outcome(call, by_name.known.replace)._replace(request=request))
    by_name.known.adopt(withheld.known.stand_ins)
    return list(map(checksums.refitted, calls, redacted)), withheld.stand_ins(), by_name


def learn_withheld(
    masker: Masker,
    calls: Sequence[Call],
    outputs: Sequence[str],
    read: Mapping[str, str],
    unread: Mapping[str, str],
) -> Withheld:
    """Return what knows the secrets of these calls that a replay will not have."""
    withheld = Withheld(masker, read, unread)
    for call in calls:
        withheld.learn_request(call.request)
        if call.response:
            withheld.learn_unread(f"{call.response.headers}\n{to_text(call.response.body)}")
        withheld.learn_answer(call)
    for output in outputs:
        withheld.learn_unread(output)
    return withheld


def _substitute(
    withheld: Withheld, calls: Sequence[Call], outputs: Sequence[str]
) -> tuple[list[Call], list[str]]:
    """Put the stand-ins in. Where that shows a secret to be cut up, do it again with one of its length."""
    substituted = list(map(withheld.call, calls)), list(map(withheld.output, outputs))
    if not withheld.known.cut:
        return substituted
    for secret in list(withheld.known.cut):
        withheld.known.pad(secret)
    return list(map(withheld.call, calls)), list(map(withheld.output, outputs))


def _mask(masker: Masker, calls: Sequence[Call]) -> list[Call]:
    requests = [masker.request(call.request) for call in calls]
    return [
        masker.outcome(call)._replace(request=request) for call, request in zip(calls, requests, strict=True)
    ]
