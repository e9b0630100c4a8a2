"""Makes time, races and randomness the same in every replay."""

from functools import partial
from importlib import import_module
from types import ModuleType

from evalkit.capture.patching import Patches

_RACES = {"concurrent.futures": "threads", "concurrent.futures.thread": "pools", "asyncio": "tasks"}


def install(patches: Patches, live: bool) -> None:
    """Patch the standard library's clocks, threads, futures and sources of randomness."""
    from evalkit.capture.determinism import randomness, task_ids
    from evalkit.capture.determinism.time import stdlib

    if not live:
        stdlib.install()
    task_ids.install()
    randomness.install()
    for library, adapter in _RACES.items():
        patches.when_imported(library, partial(_adapt, adapter))


def _adapt(adapter: str, patches: Patches, library: ModuleType) -> None:
    import_module(f"{__name__}.races.{adapter}").install(library)
