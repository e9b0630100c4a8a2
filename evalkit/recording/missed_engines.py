"""Finds the engines that a run has left out, and names the cache that may have answered in their place.

Code behind a cache that hits does not run, so no change to it could be seen.
"""

from collections.abc import Iterable
from pathlib import Path

from evalkit.capture.network.allowed import Allowed
from evalkit.capture.silenced import is_silenced
from evalkit.cassette import outages
from evalkit.cassette.calls import Call, Cassette
from evalkit.cassette.matching import engine_of
from evalkit.model import Function, Suite

_NEVER_CACHES = ("http", "sql", "grpc")  # or too seldom to be named as one


def lost_engines(suite: Suite, old: Cassette, new: Cassette) -> dict[str, str]:
    """Return the engines that answered in `old` and do not in `new`, each with what happened instead."""
    return outages.lost_engines(_as_recorded_today(suite, old), new, cache_question(suite, new.every_call))


def cache_question(suite: Suite, calls: Iterable[Call] = ()) -> str:
    """Ask whether a cache answered, naming the likely ones among these calls and the `allow` setting."""
    suspects = {call.engine for call in calls if _may_be_cache(suite, call)}
    names = [*sorted(suspects), *suite.allow]
    if not names:
        return "did a cache outside HOME answer?"
    return f"did {' or '.join(names)} answer as a cache? If so, give it cache = true"


def _may_be_cache(suite: Suite, call: Call) -> bool:
    if call.kind == "function":
        return call.request.url in suite.functions
    engine = suite.engines.get(call.engine)
    return call.kind not in _NEVER_CACHES and not (engine and engine.cache is False)


def _as_recorded_today(suite: Suite, cassette: Cassette) -> Cassette:
    """Return the calls that today's settings would record, under today's names of their engines."""
    allowed = Allowed(suite.allow, Path())
    calls = []
    for call in cassette.calls:
        if call.kind == "function":
            function = suite.functions.get(call.request.url, Function())
            name = function.engine or call.engine
            is_recorded = not function.cache
        else:
            name = _engine_today(suite, call)
            is_recorded = not (
                is_silenced(call.request, suite.engines.get(name)) or allowed.url(call.request.url)
            )
        if is_recorded:
            calls.append(call._replace(engine=name))
    startup = cassette.startup and _as_recorded_today(suite, cassette.startup)
    return cassette._replace(calls=tuple(calls), startup=startup)


def _engine_today(suite: Suite, call: Call) -> str:
    name = engine_of(call.request.url, suite.engines)
    if name in suite.engines:
        return name
    keeps_its_name = call.engine in suite.engines or not name  # its address has changed, or was never known
    return call.engine if keeps_its_name else name
