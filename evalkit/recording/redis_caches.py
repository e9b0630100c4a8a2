"""Asks about a Redis that is used like a cache, where the settings do not say what it is.

A hit would answer every replay, whether it is recorded, allowed or inside a recorded function. The code that
computes the value would then never run again.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import urlsplit

from evalkit.capture.cache_watch import StoreUse
from evalkit.capture.local_places import local_engines
from evalkit.cassette.calls import DNS_ENGINE, Call, Cassette
from evalkit.cassette.matching import endpoint_of, engine_of
from evalkit.errors import EvalkitError
from evalkit.model import Suite
from evalkit.recording.proof import Prover


def ask_about_caches(
    suite: Suite, cassette: Cassette, stores: Mapping[str, StoreUse], prover: Prover
) -> None:
    """Stop the recording with a question, if the user must say whether a store of the live run is a cache."""
    for url, use in stores.items():
        sign = _sign_of_cache(url, use, cassette) or _sign_on_a_miss(suite, url, cassette, prover)
        if sign:
            raise EvalkitError(_question(suite, url, sign))


def _sign_of_cache(url: str, use: StoreUse, cassette: Cassette) -> str | None:
    if use.filled_a_miss:
        return "a key was not found, and was then written"
    if use.found_expiring:
        return "a key that was read will expire"
    is_alone = all(call.kind == "redis" or call.engine == DNS_ENGINE for call in cassette.calls)
    if use.found_old and is_alone and _is_recorded(url, cassette.calls):
        return "it answered the case with no other engine"
    return None


def _sign_on_a_miss(suite: Suite, url: str, cassette: Cassette, prover: Prover) -> str | None:
    """Tell a warm cache from data: replay the case with nothing found, and see what the program does."""
    for trial in _with_misses(suite, url, cassette):
        facts = prover.on_a_miss(trial, url)
        if facts.stores.get(url, StoreUse()).filled_a_miss:
            return "where a key is not found, the program writes it"
        for engine, _, _ in _endpoints(facts.sent_requests) - _endpoints(cassette.every_call):
            return f"where a key is not found, the program asks {engine} instead"
    return None


def _with_misses(suite: Suite, url: str, cassette: Cassette) -> Iterator[Cassette]:
    """Yield the cassettes to try. Where a recorded function may have read the store, it returns None."""
    yield cassette
    if _is_recorded(url, cassette.calls):
        return
    for name in sorted(suite.functions.keys() & {call.request.url for call in cassette.calls}):
        calls = [_returning_none(call) if call.request.url == name else call for call in cassette.calls]
        yield cassette._replace(calls=tuple(calls))


def _returning_none(call: Call) -> Call:
    return call._replace(response=call.response and call.response._replace(body=b"null"))


def _is_recorded(url: str, calls: Sequence[Call]) -> bool:
    return any(call.request.url == url for call in calls)


def _endpoints(calls: Sequence[Call]) -> Counter[tuple[str, str, str]]:
    return Counter(endpoint_of(call.engine, call.request) for call in calls if call.kind != "redis")


def _question(suite: Suite, url: str, sign: str) -> str:
    rest = ""
    name = engine_of(url, {**suite.engines, **local_engines(suite)})
    engine = suite.engines.get(name)
    if engine:
        where = f"In evalkit.toml, replace `{name}` under [suites.{suite.name}.engines] with one of these"
        url = engine.url
        rest = f", base_url_env = {json.dumps(engine.base_url_env)}" if engine.base_url_env else ""
    else:
        where = f"Add one of these lines to evalkit.toml, under [suites.{suite.name}.engines]"
        name = "redis"
        if name in suite.engines:
            name = re.sub(r"\W", "_", f"redis_{urlsplit(url).netloc}{urlsplit(url).path}")
    key = name if re.fullmatch(r"[\w-]+", name, re.ASCII) else json.dumps(name)
    start = f"  {key} = {{url = {json.dumps(url)}{rest}"
    return (
        f"nothing more was stored, because {url} is used like a cache: {sign}. A hit would hide "
        f"every change to the code behind it.\n{where}, and record again:\n"
        f"{start}, cache = true}}   # a cache: reads miss, and writes go nowhere\n"
        f"{start}, cache = false}}  # it holds data: record what it answers"
    )
