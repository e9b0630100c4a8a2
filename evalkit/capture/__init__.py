"""Turns every way out of the target into one `Session.answer(request)`. The only place that patches anything.

Patches are made once, in a worker process, and last as long as it does.
"""

from functools import partial
from importlib import import_module
from types import ModuleType

from evalkit.model import Suite

# A library → what adapts it. Each is patched only if the target imports it.
_ADAPTERS = {
    "ssl": "network.certificates",
    "http.client": "clients.http_client",
    "requests": "clients.requests",
    "httpx": "clients.httpx",
    "httpx2": "clients.httpx",
    "aiohttp": "clients.aiohttp",
    "concurrent.futures": "determinism.races.threads",
    "concurrent.futures.thread": "determinism.races.pools",
    "asyncio": "determinism.races.tasks",
}


def install(suite: Suite, live: bool) -> None:
    """Call this before the target is imported."""
    from evalkit.capture import secret_variables
    from evalkit.capture.determinism import randomness, task_ids
    from evalkit.capture.determinism.time import stdlib
    from evalkit.capture.functions import swapping
    from evalkit.capture.import_hooks import when_imported, write_no_bytecode_under
    from evalkit.capture.network import guard
    from evalkit.capture.network.proxy import children

    write_no_bytecode_under(suite.root)
    if not live:
        stdlib.install()
    for module in (task_ids, randomness, secret_variables, guard, children):
        module.install()
    for library, adapter in _ADAPTERS.items():
        when_imported(library, partial(_adapt, adapter))
    swapping.install(suite.functions)


def _adapt(adapter: str, library: ModuleType) -> None:
    import_module(f"evalkit.capture.{adapter}").install(library)
