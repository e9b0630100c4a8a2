"""What a new recording would lose, and which recorded calls are not worth playing again."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from evalkit.cassette.calls import DNS_ENGINE, Call, Cassette
from evalkit.cassette.secrets.names import PLACEHOLDER

_PASSING = (401, 403, 407, 408, 429)  # and 5xx: these say that the service is out, not that a page is gone
_ROUTING_COOKIE = re.compile(r"_*cf|awsalb|arraffinity|gclb", re.IGNORECASE)


def lost_engines(old: Cassette, new: Cassette) -> dict[str, str]:
    """Engines that answered before and now do not, each with how."""
    found = {}
    for group, is_failure in ((_engine, _failed), (_endpoint, is_outage)):
        before, now = _grouped(old.every_call, group), _grouped(new.every_call, group)
        for name in before.keys() & now.keys():
            answered = [call for call in before[name] if not _failed(call) and call.response]
            if answered and all(is_failure(call) or _hung(call, answered) for call in now[name]):
                found[now[name][-1].engine] = f"now only: {now[name][-1].outcome}"
    # Code may drop an engine. But not every engine, and not just as its key has gone.
    keys = sorted(_keys(old) - _keys(new))
    gone = {call.engine for call in old.every_call if call.response} - {
        call.engine for call in new.every_call
    }
    if keys or not new.every_call:
        why = f"{', '.join(keys)} is not set" if keys else "nor is any other: did a cache answer?"
        found |= dict.fromkeys(gone - {DNS_ENGINE}, f"is now not called ({why})")
    return dict(sorted(found.items()))


def failing_engines(calls: Iterable[Call]) -> dict[str, str]:
    grouped = _grouped(calls, _engine)
    return {name: own[-1].outcome for name, own in grouped.items() if all(map(is_outage, own))}


def reusable_calls(calls: Iterable[Call]) -> list[Call]:
    """For `record --missing`. Not a request that never got an answer, nor one that handed out a secret.

    The program would send that secret's stand-in to a live service.
    """
    by_request = _grouped(calls, lambda call: repr(call.request))
    return [
        call
        for same in by_request.values()
        if any(call.response and not is_outage(call) for call in same) and not any(map(_hands_out, same))
        for call in same
    ]


def is_outage(call: Call) -> bool:
    if call.response and call.response.status:
        return call.response.status in _PASSING or call.response.status >= 500
    return _failed(call)


def _failed(call: Call) -> bool:
    if call.response and (call.response.status or call.response.body):
        return call.response.status >= 400
    return call.failure is not None and call.failure.kind != "abandoned"


def _hung(call: Call, answered: list[Call]) -> bool:
    """Losing a race is no outage, but hanging is."""
    slowest = max(each.timing.latency + each.timing.transfer for each in answered)
    return not call.response and call.timing.silence > 3 * slowest + 200


def _hands_out(call: Call) -> bool:
    if not call.response:
        return False
    headers = [value for name, value in call.response.headers if not _ROUTING_COOKIE.match(value)]
    received = PLACEHOLDER.finditer(f"{headers}{call.response.body!r}")
    return any(secret[0] not in repr(call.request) for secret in received)


def _keys(cassette: Cassette) -> set[str]:
    return cassette.secrets.keys() | (cassette.startup.secrets if cassette.startup else {})


def _engine(call: Call) -> str:
    return call.engine


def _endpoint(call: Call) -> str:
    return f"{call.engine} {call.request.method} {urlsplit(call.request.url).path}"


def _grouped(calls: Iterable[Call], name_of: Callable[[Call], str]) -> dict[str, list[Call]]:
    grouped = defaultdict(list)
    for call in calls:
        grouped[name_of(call)].append(call)
    return grouped
