"""One adapter for each family of HTTP clients."""

from functools import partial
from importlib import import_module
from types import ModuleType

from evalkit.capture.patching import Patches

# A client library → the module in this package that adapts it. Each loads only if the target imports it.
ADAPTERS = {
    "http.client": "http_client",
    "requests": "requests",
    "httpx": "httpx",
    "httpx2": "httpx",
    "aiohttp": "aiohttp",
}


def install(patches: Patches) -> None:
    """Have each client library patched when it is imported."""
    for library, adapter in ADAPTERS.items():
        patches.when_imported(library, partial(_adapt, adapter))


def _adapt(adapter: str, patches: Patches, library: ModuleType) -> None:
    import_module(f"{__name__}.{adapter}").install(library)
