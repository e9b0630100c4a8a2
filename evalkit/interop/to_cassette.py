"""Turns another tool's calls into a cassette: with engine names, in order, and with no secret in them."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlsplit

from evalkit.cassette import matching, refresh
from evalkit.cassette.calls import Call, Cassette, Request, Timing
from evalkit.cassette.secrets.by_name import NameRedactor
from evalkit.cassette.secrets.recording import redact_imported
from evalkit.cassette.secrets.stand_ins import placeholder
from evalkit.cassette.unmatched import without_noise
from evalkit.interop.source_calls import LeftOutCall, SourceCalls
from evalkit.model import Suite

# A parameter that may or may not be a key is stored with a checksum, which no stand-in has.
_POSSIBLE_KEY = re.compile(r"(?:^|[?&])([\w.-]{2,64})=[\w-]*__SECRET_\w+\.[0-9a-f]{4}__")


class Conversion(NamedTuple):
    """A cassette that was made from another tool's calls, and what the user should know about it."""

    cassette: Cassette
    notes: tuple[str, ...]
    left_out: tuple[str, ...]  # a line for each call that is not in the cassette
    redactor: NameRedactor  # knows every secret that the calls held


def to_cassette(source: SourceCalls, suite: Suite, keys: Sequence[str]) -> Conversion:
    """Make the cassette of these calls. `keys` are the variables that get a stand-in at replay."""
    playable, left_out = _playable_calls(source, suite)
    seen = [*(Call("", call.request) for call in source.left_out if call.request), *source.calls]
    calls, sent_variables, redactor = redact_imported(
        suite._replace(secrets=(*suite.secrets, *keys)), seen, playable
    )
    stand_ins = {name: placeholder(name) for name in keys} | sent_variables
    cassette = Cassette(
        calls=refresh.in_stable_order(calls, suite.ignore_request),
        secrets=stand_ins,
        recorded=_format_date(source.recorded),
        startup=Cassette(secrets=stand_ins) if stand_ins else None,  # for a key that is read on import
    )
    return Conversion(
        cassette=cassette,
        notes=(*source.notes, *_notes_on_possible_keys(calls, suite)),
        left_out=tuple(redactor.everywhere(_describe(call)) for call in left_out),
        redactor=redactor,
    )


def _playable_calls(source: SourceCalls, suite: Suite) -> tuple[list[Call], list[LeftOutCall]]:
    """Return the calls to store, and all those that are left out.

    Calls with the same request play in order. If one of them is left out then all must be, or the others
    would answer out of turn.
    """
    left_out = list(source.left_out)
    left_out_by_key = {_request_key(call.request, suite): call for call in left_out if call.request}
    playable = []
    for order, call in enumerate(source.calls, 1):
        same_request = None
        if left_out_by_key:
            same_request = left_out_by_key.get(_request_key(call.request, suite))
        if same_request:
            left_out.append(
                same_request._replace(reason="another call with the same request is left out too")
            )
        elif call.match == "order":  # a function's call, which has its engine already
            playable.append(call)
        else:
            playable.append(_stored_http_call(call, order, suite))
    return playable, left_out


def _request_key(request: Request, suite: Suite) -> str:
    return matching.request_key(without_noise(request), suite.ignore_request, "no-headers")


def _stored_http_call(call: Call, order: int, suite: Suite) -> Call:
    """Return the call with its engine and its order, and with no request header but Content-Type.

    The other headers are not matched, and some may be secrets that no rule knows.
    """
    request = without_noise(call.request)
    headers = tuple((name, value) for name, value in request.headers if name.lower() == "content-type")
    return call._replace(
        engine=matching.engine_of(request.url, suite.engines),
        request=request._replace(headers=headers),
        timing=Timing(order=order),
    )


def _format_date(date: datetime | None) -> str | None:
    if date is None:
        return None
    return date.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _notes_on_possible_keys(calls: list[Call], suite: Suite) -> list[str]:
    names: set[str] = set()
    for call in calls:
        names.update(_POSSIBLE_KEY.findall(call.request.url))
        names.update(_POSSIBLE_KEY.findall(call.request.body.decode("latin-1")))
    return [
        f'`{name}=` matches only its recorded value. If it is a key, set ignore_request = ["{name}"]'
        for name in sorted(names.difference(suite.ignore_request))
    ]


def _describe(call: LeftOutCall) -> str:
    if call.request is None:
        return f"{call.place}: {call.reason}"
    url = urlsplit(call.request.url)
    return f"{call.place}: {call.request.method} {url.hostname}{url.path}: {call.reason}"
