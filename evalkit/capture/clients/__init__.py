"""One adapter for each family of HTTP clients. An adapter is loaded only if the target imports its library.

A client that is built on http.client, urllib3 or httpx needs no adapter. To add any other client:

1. Write a module here with `install(patches, library)`, and add it to `ADAPTERS`. httpx.py is a good model.
2. Wrap the lowest function that still sees a whole request, and call `session.current().answer(request)`.
   For a `Playback`, give the client the recorded events. For a `LiveCall`, make the real call inside
   `within_call()`, and report what arrives. For None, only make the real call.
3. Add the client to tests/conformance/program/clients.py and matrix.py, and to docs/clients.md.
4. Put the oldest version that passes those tests in versions.py.
"""

from functools import partial
from importlib import import_module
from types import ModuleType

from evalkit.capture.clients.versions import is_too_old
from evalkit.capture.patching import Patches
from evalkit.model import Suite

# A client library → the module in this package that adapts it.
ADAPTERS = {
    "http.client": "http_client",
    "httpx": "httpx",
    "httpx2": "httpx",
    "aiohttp": "aiohttp",
    "asyncpg": "postgres.asyncpg",
    "psycopg": "postgres.psycopg",
    "psycopg2": "postgres.psycopg2",
    "psycopg_pool": "postgres.psycopg_pool",
    "sqlalchemy.dialects.postgresql": "postgres.sqlalchemy",
    "grpc": "grpc",
    "redis": "redis",
}


def install(patches: Patches, live: bool) -> None:
    """Have each client library patched when it is imported."""
    for library, adapter in ADAPTERS.items():
        patches.when_imported(library, partial(_install_adapter, adapter))
    if not live:
        patches.when_imported("concurrent.interpreters", partial(_install_adapter, "interpreters"))
        patches.when_imported("requests", partial(_install_adapter, "requests_shortcut"))


def speed_up_worker(patches: Patches, suite: Suite) -> None:
    """Spare a worker's replays what they would all repeat."""
    patches.when_imported("requests", partial(_speed_up_requests, suite))
    patches.when_imported("httpx", _warm_up_httpx)
    patches.when_imported("httpx2", _warm_up_httpx)


def _install_adapter(adapter: str, patches: Patches, library: ModuleType) -> None:
    if not is_too_old(library):
        import_module(f"{__name__}.{adapter}").install(patches, library)


def _speed_up_requests(suite: Suite, patches: Patches, library: ModuleType) -> None:
    from evalkit.capture.clients import requests_shortcut

    requests_shortcut.skip_netrc_search(patches, library, suite)
    requests_shortcut.warm_up(library)


def _warm_up_httpx(patches: Patches, library: ModuleType) -> None:
    from evalkit.capture.clients import httpx

    if not is_too_old(library):
        httpx.warm_up(library)
