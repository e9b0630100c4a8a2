"""What recording again does to a cassette that is already there."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable

from evalkit.cassette.calls import DNS_ENGINE, Call, Cassette
from evalkit.cassette.matching import request_key

VOLATILE_HEADER = re.compile(
    r"date|age|expires|last-modified|etag|via|content-length|server-timing|alt-svc|nel|report-to|set-cookie|cf-.*"
    r"|x-cache.*|x-served-by|x-amz-(cf-.*|id-2)|.*(id|trace|traceparent|time|timer|ms|runtime|duration|latency)"
    r"|.*rate-?limit.*",
    re.IGNORECASE,
)
_PASSING_VALUE = re.compile(
    rb'"(?:(?:request|trace|response|search)_?id|created|timestamp|took|q?time|\w*(?:latency|elapsed|duration)\w*'
    rb'|\w+_?time(?:_?ms)?|system_fingerprint|obfuscation)"\s*:\s*(?:"[^"]*"|[\d.e-]+)'
    rb"|\b(?:chatcmpl|cmpl|gen|msg|resp|req)[-_][\w-]+"
    rb"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[\d.]+",
    re.IGNORECASE,
)


def in_stable_order(calls: Iterable[Call], ignored: tuple[str, ...]) -> tuple[Call, ...]:
    """By engine, in call order, but for those that a thread or task made, which timing could swap.

    Those follow by size and request, as a conversation grows. Identical requests always stay in call order,
    and only they keep the name of who made them.
    """
    keyed = [(request_key(call.request, ignored, call.match), call) for call in calls]
    askers: dict[str, set[str]] = defaultdict(set)
    for key, call in keyed:
        askers[key].add(call.timing.by)
    keyed.sort(key=lambda pair: (pair[1].engine, (len(pair[0]), pair[0]) if any(askers[pair[0]]) else ()))
    return tuple(
        call._replace(timing=call.timing._replace(by=(call.timing.by or "main") * (len(askers[key]) > 1)))
        for key, call in keyed
    )


def candidates(old: Cassette | None, new: Cassette, ignored: tuple[str, ...]) -> list[Cassette]:
    """What could be stored, the smallest change first. The first that replays as it ran wins."""
    if old is None:
        return [new]
    merged, untouched = _merge(old, new, ignored)
    return [old] * untouched + [merged] * (merged != new) + [new]


def _merge(old: Cassette, new: Cassette, ignored: tuple[str, ...]) -> tuple[Cassette, bool]:
    """`new` with the old lines of its unchanged calls, and whether that is all of them."""
    spare: dict[object, deque[Call]] = defaultdict(deque)
    for call in old.calls:
        spare[_substance(call, ignored)].append(call)
    calls, same = [], len(old.calls) == len(new.calls) and old.secrets == new.secrets
    for call in new.calls:
        twins = spare[_substance(call, ignored)]
        same = same and bool(twins)
        calls.append(twins.popleft()._replace(timing=call.timing) if twins else call)
    startup = new.startup
    if old.startup and startup:
        startup, same_startup = _merge(old.startup, startup, ignored)
        same = same and same_startup
    return new._replace(calls=tuple(calls), startup=startup), same and bool(old.startup) == bool(startup)


def _substance(call: Call, ignored: tuple[str, ...]) -> object:
    """A call without its dates, request ids and latencies."""
    answer = None
    if (response := call.response) and call.engine != DNS_ENGINE:
        headers = sorted(pair for pair in response.headers if not VOLATILE_HEADER.fullmatch(pair[0]))
        answer = response.status, tuple(headers), _PASSING_VALUE.sub(b"", response.body)
    return (
        call.engine,
        request_key(call.request, ignored, call.match),
        answer,
        call.failure and call.failure.kind,
    )
