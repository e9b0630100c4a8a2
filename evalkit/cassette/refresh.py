"""Keeps the change to a cassette small when its case is recorded again."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable

from evalkit.cassette.calls import DNS_ENGINE, Call, Cassette, Request, Response
from evalkit.cassette.matching import request_key
from evalkit.cassette.protocols import is_setup, is_turn
from evalkit.cassette.secrets.odd_passwords import without_endings

# Response headers that differ from one call to the next: dates, caches, ids, timings and rate limits.
VOLATILE_HEADER = re.compile(
    r"date|age|expires|last-modified|etag|via|content-length|server-timing|alt-svc|nel|report-to|set-cookie"
    r"|cf-.*|x-cache.*|x-served-by|x-amz-(cf-.*|id-2)"
    r"|.*(id|trace|traceparent|time|timer|ms|runtime|duration|latency)"
    r"|.*rate-?limit.*",
    re.IGNORECASE,
)
# The same in a response's body.
_VOLATILE_VALUE = re.compile(
    # a JSON field that holds a request's id or a time, with its value
    rb'"(?:(?:request|trace|response|search)_?id|created|timestamp|took|q?time'
    rb"|\w*(?:latency|elapsed|duration)\w*|\w+_?time(?:_?ms)?|system_fingerprint|obfuscation)"
    rb'"\s*:\s*(?:"[^"]*"|[\d.e-]+)'
    # the id of a model's answer
    rb"|\b(?:chatcmpl|cmpl|gen|msg|resp|req)[-_][\w-]+"
    # a date with a time
    rb"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[\d.]+",
    re.IGNORECASE,
)


def in_stable_order(calls: Iterable[Call], ignored: tuple[str, ...]) -> tuple[Call, ...]:
    """Sort calls into an order that does not depend on timing.

    Within each engine, the main thread's calls come first, in call order. Timing could swap those of other
    threads and tasks, so they follow by size and then by request, which is how a conversation grows.
    Identical requests always stay in call order, and only they keep the name of who made them.
    """
    keyed_calls = []
    askers: dict[str, set[str]] = defaultdict(set)  # by request key; "" is the main thread
    for call in _without_repeated_setup(list(calls)):
        key = request_key(call.request, ignored, call.match)
        keyed_calls.append((key, call))
        askers[key].add(call.timing.by)

    def sort_key(keyed_call: tuple[str, Call]) -> tuple[str, int, str]:
        key, call = keyed_call
        if askers[key] == {""}:
            return call.engine, -1, ""
        if is_turn(call):  # each stream is a task, whose turns have an order of their own
            return call.engine, 0, f"{len(call.timing.by):06}{call.timing.by}"
        return call.engine, len(key), key

    ordered = []
    for key, call in sorted(keyed_calls, key=sort_key):
        asker = ""
        if len(askers[key]) > 1:
            asker = call.timing.by or "main"
        ordered.append(call._replace(timing=call.timing._replace(by=asker)))
    return tuple(ordered)


def _without_repeated_setup(calls: list[Call]) -> list[Call]:
    """Keep one of each call that set up connections, where it always got the same answer."""
    answers: dict[Request, set[Response | None]] = defaultdict(set)
    for call in filter(is_setup, calls):
        answers[call.request].add(call.response)
    kept = []
    seen = set()
    for call in calls:
        if is_setup(call) and len(answers[call.request]) == 1:
            if call.request in seen:
                continue
            seen.add(call.request)
        kept.append(call)
    return kept


def candidates(
    old: Cassette | None,
    new: Cassette,
    ignored: tuple[str, ...],
    with_shared_import: Callable[[Cassette], list[Cassette]] = lambda _: [],
) -> list[Cassette]:
    """Return the cassettes that could be stored, with the smallest change first.

    The caller stores the first that replays as the live run went.
    """
    merged, is_unchanged = _merge(old, new, ignored) if old else (new, False)
    choices = []
    if old and is_unchanged and old.version == new.version and not old.failed_proof:
        choices.append(old)
    changed: list[Cassette] = []
    for choice in (*with_shared_import(merged), merged, *with_shared_import(new)):
        if choice != new and choice not in changed:
            changed.append(choice)
    return [*choices, *changed, new]


def has_same_calls(old: Cassette, new: Cassette, ignored: tuple[str, ...]) -> bool:
    """Say whether two runs made the same calls in order, but for dates, request ids and latencies."""
    if len(old.calls) != len(new.calls):
        return False
    return all(
        one == other
        or (one.outage == other.outage and _stable_parts(one, ignored) == _stable_parts(other, ignored))
        for one, other in zip(old.calls, new.calls, strict=True)
    )


def has_same_order(old: Cassette, proved: Cassette) -> bool:
    """Say whether a new proof of a cassette has put each call between the same two as before."""
    return _neighbours(old) == _neighbours(proved)


def _neighbours(cassette: Cassette) -> list[tuple[int, int]]:
    return [(call.timing.after, call.timing.before) for call in cassette.calls]


def variables(cassette: Cassette) -> object:
    """Return all that a run knows of the variables that it asked for, to compare."""
    return without_endings(cassette.secrets), set(cassette.variables_set), set(cassette.variables_unset)


def _merge(old: Cassette, new: Cassette, ignored: tuple[str, ...]) -> tuple[Cassette, bool]:
    """Return `new` with the old text of each call that has not changed, and whether nothing has changed."""
    old_calls: dict[object, deque[Call]] = defaultdict(deque)
    for call in old.calls:
        old_calls[_stable_parts(call, ignored)].append(call)

    is_unchanged = len(old.calls) == len(new.calls) and variables(old) == variables(new)
    is_unchanged &= old.untracked_files == new.untracked_files
    calls = []
    for call in new.calls:
        equal_calls = old_calls[_stable_parts(call, ignored)]
        if equal_calls:
            calls.append(equal_calls.popleft()._replace(timing=call.timing))
        else:
            calls.append(call)
            is_unchanged = False

    startup = new.startup
    if old.startup and new.startup:
        startup, is_startup_unchanged = _merge(old.startup, new.startup, ignored)
    else:
        is_startup_unchanged = old.startup is None and new.startup is None
    return new._replace(calls=tuple(calls), startup=startup), is_unchanged and is_startup_unchanged


def _stable_parts(call: Call, ignored: tuple[str, ...]) -> object:
    """Return a call without its dates, request ids and latencies, in a form that can be a key."""
    response = call.response
    answer = None
    if response and call.engine != DNS_ENGINE:
        headers = [(name, value) for name, value in response.headers if not VOLATILE_HEADER.fullmatch(name)]
        answer = response.status, tuple(sorted(headers)), _VOLATILE_VALUE.sub(b"", response.body)
    failure_kind = call.failure.kind if call.failure else None
    return call.engine, request_key(call.request, ignored, call.match), answer, failure_kind, call.model_cache
