"""Another tool's calls as a cassette: named, in order, and with no secret in them."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from evalkit.cassette import matching, refresh
from evalkit.cassette.calls import Call, Cassette, Request, Timing
from evalkit.cassette.secrets.names import is_distinctive, placeholder
from evalkit.cassette.secrets.redact import Redactor
from evalkit.interop.foreign import Gap, Tape
from evalkit.model import Suite

# A parameter that may or may not be a key is stored with a checksum, which no stand-in has.
_UNSURE = re.compile(r"(?:^|[?&])([\w.-]{2,64})=[\w-]*__SECRET_\w+\.[0-9a-f]{4}__")


class Scrubbed(NamedTuple):
    cassette: Cassette
    notes: tuple[str, ...]
    left_out: tuple[str, ...]
    redactor: Redactor


def scrub(tape: Tape, suite: Suite, keys: Sequence[str]) -> Scrubbed:
    """`keys` are the variables that get a stand-in at replay."""
    redactor = Redactor(suite._replace(secrets=(*suite.secrets, *keys)))
    for request in filter(None, (gap.request for gap in tape.gaps)):
        redactor.request(request)
    for call in tape.calls:  # learns every secret, so that it is also found where it stood earlier
        redactor.call(call)

    def key_of(request: Request) -> str:
        return matching.request_key(matching.without_noise(request), suite.ignore_request, "no-headers")

    # Calls with one request play in order, so with one of them gone the others would answer out of turn.
    broken = {key_of(gap.request): gap for gap in tape.gaps if gap.request}
    gaps, calls = list(tape.gaps), list[Call]()
    for order, call in enumerate(tape.calls, 1):
        if broken and (gap := broken.get(key_of(call.request))):
            gaps.append(gap._replace(why="another call with this same request goes with it"))
        else:
            calls.append(redactor.call(call if call.match == "order" else _http(call, order, suite)))

    stand_ins = {name: placeholder(name) for name in keys} | _variables_in(tape, redactor)
    cassette = Cassette(
        refresh.in_stable_order(calls, suite.ignore_request),
        stand_ins,
        tape.recorded.isoformat(timespec="milliseconds").replace("+00:00", "Z") if tape.recorded else None,
        startup=Cassette(secrets=stand_ins) if stand_ins else None,  # for a key that is read on import
    )
    sent = (text for call in calls for text in (call.request.url, call.request.body.decode("latin-1")))
    unsure = {name for text in sent for name in _UNSURE.findall(text)} - set(suite.ignore_request)
    notes = tape.notes + [
        f'`{name}=` matches only its recorded value. If it is a key, set ignore_request = ["{name}"]'
        for name in sorted(unsure)
    ]
    left_out = tuple(redactor.everywhere(_described(gap)) for gap in gaps)
    return Scrubbed(cassette, tuple(notes), left_out, redactor)


def _http(call: Call, order: int, suite: Suite) -> Call:
    """Request headers are not matched, and some may be secrets that no rule knows: only the type is kept."""
    request = matching.without_noise(call.request)
    headers = tuple(pair for pair in request.headers if pair[0].lower() == "content-type")
    return call._replace(
        engine=matching.engine_of(request.url, suite.engines),
        request=request._replace(headers=headers),
        timing=Timing(order=order),
    )


def _variables_in(tape: Tape, redactor: Redactor) -> dict[str, str]:
    """Secret variables of this environment whose values were sent: the target must have read them."""
    sent = "\n".join(
        f"{call.request.url} {call.request.headers} {call.request.body!r}" for call in tape.calls
    )
    return {
        name: stand_in
        for name, value in os.environ.items()
        if is_distinctive(value) and value in sent
        if (stand_in := redactor.variable(name, value)) not in (None, value) and stand_in
    }


def _described(gap: Gap) -> str:
    if gap.request is None:
        return f"{gap.place}: {gap.why}"
    url = urlsplit(gap.request.url)
    return f"{gap.place}: {gap.request.method} {url.hostname}{url.path}: {gap.why}"
