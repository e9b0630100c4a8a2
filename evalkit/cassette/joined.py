"""Joins the cassette of a revision or a variant with today's, which lacks some of its calls.

Where both have a request, it gets today's answer, so that only the code differs between the two sides.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from evalkit.cassette.calls import Call, Cassette, Timing
from evalkit.cassette.matching import engine_of, request_key
from evalkit.cassette.protocols import is_write
from evalkit.cassette.unmatched import without_marks
from evalkit.model import Suite


def join(old: Cassette, today: Cassette, suite: Suite, *, keep_old_run: bool) -> Cassette:
    """Return a cassette with the calls of both.

    It has today's date, seed and format, unless `keep_old_run` is set: the old calls may depend on theirs.
    """
    run, other = (old, today) if keep_old_run else (today, old)
    startup = None
    if old.startup or today.startup:
        old_import = (old.startup or Cassette())._replace(version=old.version)
        todays_import = (today.startup or Cassette())._replace(version=today.version)
        startup = join(old_import, todays_import, suite, keep_old_run=keep_old_run)
    return run._replace(
        calls=tuple(_joined_calls(old, today, suite, run.version)),
        startup=startup,
        secrets={**other.secrets, **run.secrets},
        variables_set=tuple(sorted({*old.variables_set, *today.variables_set})),
        variables_unset=tuple(sorted({*old.variables_unset, *today.variables_unset})),
        races=old.races,
        paced=old.paced or today.paced,
        failed_proof=old.failed_proof or today.failed_proof,
        live_checks={**old.live_checks, **today.live_checks},
        secret_uses={},
        latency_ms=None,
        plays=None,
    )


def _joined_calls(old: Cassette, today: Cassette, suite: Suite, version: int) -> Iterator[Call]:
    """Yield the old calls in their order, with today's answers where those hold, and then today's others."""

    def key_of(call: Call) -> tuple[str, str]:
        return call.engine, request_key(without_marks(call.request), suite.ignore_request)

    unpaired: dict[tuple[str, str], deque[Call]] = defaultdict(deque)
    for call in today.calls:
        unpaired[key_of(call)].append(call)
    pairs = []
    for call in old.calls:
        call = _with_todays_name(call, suite)
        twins = unpaired[key_of(call)]
        pairs.append((call, twins.popleft() if twins else None))

    # What an engine answers after a write that only the old code makes, today's cassette does not know.
    first_writes = _first_writes(call for call, twin in pairs if twin is None)
    for call, twin in pairs:
        if twin and call.timing.order < first_writes.get(call.engine, call.timing.order + 1):
            asked = twin if today.version == version else call
            call = twin._replace(request=asked.request, match=asked.match, timing=_placed(twin, call.timing))
        elif old.version < version and call.match == "exact":
            call = call._replace(match="no-headers")  # like an imported call, it was redacted by name
        yield call._replace(timing=call.timing._replace(start=None))
    for twins in unpaired.values():
        for twin in twins:
            if is_write(twin) or twin.engine not in first_writes:
                yield twin._replace(timing=_placed(twin, Timing()))


def _first_writes(calls: Iterable[Call]) -> dict[str, int]:
    """Return the `order` of each engine's first write among these calls."""
    first: dict[str, int] = {}
    for call in filter(is_write, calls):
        first[call.engine] = min(call.timing.order, first.get(call.engine, call.timing.order))
    return first


def _placed(call: Call, place: Timing) -> Timing:
    """Return a call's timing, at another's place among the calls of a cassette."""
    return call.timing._replace(
        order=place.order, by=place.by, after=place.after, before=place.before, start=None
    )


def _with_todays_name(call: Call, suite: Suite) -> Call:
    name = engine_of(call.request.url, suite.engines)
    return call._replace(engine=name) if name in suite.engines and call.kind != "function" else call
