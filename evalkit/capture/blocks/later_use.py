"""Keeps the PostgreSQL connections of a block working after it, and in the blocks that follow."""

import json
import os
import sys
import threading
from collections.abc import Callable, Iterable

from evalkit.cassette.calls import Call, Cassette, Request, Timing
from evalkit.cassette.protocols import is_setup

_setups: dict[Request, Call] = {}  # those of every cassette that this process has used


def serve_connections() -> Callable[[], None]:
    """Lead the open connections of psycopg and psycopg2 to their servers. Return what ends that."""
    libpq = sys.modules.get("evalkit.capture.clients.postgres.libpq")
    if libpq is None or not libpq.open_relays:
        return lambda: None
    watched, signal = os.pipe()
    threads = [
        threading.Thread(target=relay.serve_until, args=(watched,), name="evalkit-postgres", daemon=True)
        for relay in libpq.open_relays
    ]
    for thread in threads:
        thread.start()

    def end() -> None:
        os.write(signal, b"\0")
        for thread in threads:
            thread.join()
        os.close(signal)
        os.close(watched)

    return end


def remember_setups(calls: Iterable[Call]) -> None:
    """Keep the calls with which a driver or a pool got a connection ready."""
    _setups.update((call.request, call) for call in calls if is_setup(call))


def with_earlier_setups(cassette: Cassette) -> Cassette:
    """Add what earlier blocks did to get this one's connections ready, so that it replays without them."""
    remember_setups(cassette.calls)
    used = [call.request for call in cassette.calls if call.kind == "sql"]
    databases = {request.url for request in used}
    statements = set(map(_statement_of, used))
    added = [
        call._replace(timing=Timing())
        for request, call in _setups.items()
        if request.url in databases and (request.method != "DESCRIBE" or _statement_of(request) in statements)
    ]
    own = set(used)
    calls = [*(call for call in added if call.request not in own), *cassette.calls]
    return cassette._replace(calls=tuple(sorted(calls, key=lambda call: call.engine)))


def _statement_of(request: Request) -> object:
    return json.loads(request.body or b"{}").get("sql")
