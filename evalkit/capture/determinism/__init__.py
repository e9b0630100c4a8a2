"""Makes time, races and randomness the same in every replay."""

from functools import partial
from importlib import import_module
from types import ModuleType

from evalkit.capture.patching import Patches

# A library → the module in `races` that patches it. That module is imported only if the library is.
_RACE_MODULES = {"concurrent.futures": "threads", "concurrent.futures.thread": "pools", "asyncio": "tasks"}


def install(patches: Patches, live: bool) -> None:
    """Patch the standard library's clocks, threads, futures and sources of randomness."""
    from evalkit.capture.determinism import randomness, task_ids
    from evalkit.capture.determinism.time import stdlib

    if not live:
        stdlib.install(patches)
    task_ids.install(patches)
    randomness.install(patches)
    patches.when_imported("trio", partial(_install_trio, live))
    for library, race_module in _RACE_MODULES.items():
        patches.when_imported(library, partial(_install_race_module, race_module))


def _install_trio(live: bool, patches: Patches, trio: ModuleType) -> None:
    from evalkit.capture.determinism import trio_runs

    trio_runs.install(patches, trio, live)


def _install_race_module(name: str, patches: Patches, library: ModuleType) -> None:
    import_module(f"{__name__}.races.{name}").install(patches, library)
