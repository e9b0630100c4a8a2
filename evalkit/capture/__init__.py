"""Turns every way out of the target into one `Session.answer(request)`. The only place that patches anything.

Patches are made once, in a worker process, and last as long as it does.
"""

from functools import partial
from importlib import import_module
from types import ModuleType

from evalkit.model import Suite

# A library → what adapts it. Each is patched only if the target imports it.
_ADAPTERS = {
    "ssl": "certificates",
    "http.client": "clients.connections",
    "requests": "clients.requests",
    "httpx": "clients.httpx",
    "httpx2": "clients.httpx",
    "aiohttp": "clients.aiohttp",
    "concurrent.futures": "races.threads",
    "concurrent.futures.thread": "races.pools",
    "asyncio": "races.tasks",
}


def install(suite: Suite, live: bool) -> None:
    """Call this before the target is imported."""
    from evalkit.capture import chance, environment, guard, strands, swapping
    from evalkit.capture.imports import when_imported, write_no_bytecode_under
    from evalkit.capture.proxy import children
    from evalkit.capture.time import patches

    write_no_bytecode_under(suite.root)
    if not live:
        patches.install()
    for module in (strands, chance, environment, guard, children):
        module.install()
    for library, adapter in _ADAPTERS.items():
        when_imported(library, partial(_adapt, adapter))
    swapping.install(suite.functions)


def _adapt(adapter: str, library: ModuleType) -> None:
    import_module(f"evalkit.capture.{adapter}").install(library)
