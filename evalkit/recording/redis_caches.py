"""Finds a Redis that is used like a cache although the settings do not say what it is.

A recorded hit would answer every replay, and the code that computes the value would never run again.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from evalkit.cassette.calls import DNS_ENGINE, Call, Cassette
from evalkit.cassette.matching import endpoint_of
from evalkit.cassette.protocols import redis as protocol
from evalkit.cassette.protocols.redis_commands import keys_filled
from evalkit.errors import EvalkitError
from evalkit.model import Suite
from evalkit.recording.proof import Prover

_SHOWN_KEY_LENGTH = 60


def ask_about_caches(suite: Suite, cassette: Cassette, prover: Prover) -> None:
    """Stop the recording with a question, if the user must say whether an engine is a cache."""
    databases: dict[tuple[str, str], list[Call]] = {}
    for call in cassette.every_call:
        engine = suite.engines.get(call.engine)
        if call.kind == "redis" and (engine is None or engine.cache is None):
            databases.setdefault((call.engine, call.request.url), []).append(call)
    for (name, url), calls in databases.items():
        sign = _sign_in_calls(calls) or _sign_of_warm_cache(calls, cassette, prover)
        if sign:
            raise EvalkitError(_question(suite, name, url, sign))


def _sign_in_calls(calls: list[Call]) -> str | None:
    missed: set[bytes] = set()
    for call in calls:
        missed.update(key for key, was_found in _look_ups(call) if not was_found)
        for key in _filled(call):
            if key in missed:
                return f"{_shown(key)} was not found, and was then written"
        if call.response and protocol.EXPIRING in call.response.headers:
            return "a key that was read will expire"
    return None


def _sign_of_warm_cache(calls: list[Call], cassette: Cassette, prover: Prover) -> str | None:
    """Look at what was there before the run: see what the program does, offline, if that is not found."""
    found = _found_from_before(calls)
    if not found:
        return None
    if all(call.kind == "redis" or call.engine == DNS_ENGINE for call in cassette.calls):
        return "it answered the case with no other engine"
    first = calls[0]
    sent = prover.calls_made_with(_emptied(cassette, first.request.url))
    for call in sent:
        if call.request.url == first.request.url:
            for key in found.intersection(_filled(call)):
                return f"if {_shown(key)} is not found, the program writes it"
    for engine, _, _ in _endpoints(sent) - _endpoints(cassette.every_call):
        return f"if {_shown(min(found))} is not found, the program asks {engine} instead"
    return None


def _found_from_before(calls: list[Call]) -> set[bytes]:
    written: set[bytes] = set()
    found: set[bytes] = set()
    for call in calls:
        written.update(_filled(call))
        found.update(key for key, was_found in _look_ups(call) if was_found and key not in written)
    return found


def _emptied(cassette: Cassette, url: str) -> Cassette:
    """Return a cassette in which every look-up in this database misses."""

    def emptied(call: Call) -> Call:
        if call.request.url == url and any(_look_ups(call)):
            return call._replace(response=protocol.empty_answer(call.request))
        return call

    startup = cassette.startup and _emptied(cassette.startup, url)
    return cassette._replace(calls=tuple(map(emptied, cassette.calls)), startup=startup)


def _endpoints(calls: Sequence[Call]) -> Counter[tuple[str, str, str]]:
    return Counter(endpoint_of(call.engine, call.request) for call in calls if call.kind != "redis")


def _look_ups(call: Call) -> Iterator[tuple[bytes, bool]]:
    if call.response and not call.failure:
        replies = protocol.replies_of(call.request, call.response.body)
        yield from protocol.look_ups(protocol.commands_of(call.request), replies)


def _filled(call: Call) -> list[bytes]:
    return [key for command in protocol.commands_of(call.request) for key in keys_filled(command)]


def _shown(key: bytes) -> str:
    return repr(key.decode("utf-8", "replace")[:_SHOWN_KEY_LENGTH])


def _question(suite: Suite, name: str, url: str, sign: str) -> str:
    rest = ""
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
        f"nothing more was stored, because {url} is used like a cache: {sign}. A recorded hit would hide "
        f"every change to the code behind it.\n{where}, and record again:\n"
        f"{start}, cache = true}}   # a cache: reads miss, and writes go nowhere\n"
        f"{start}, cache = false}}  # it holds data: record what it answers"
    )
