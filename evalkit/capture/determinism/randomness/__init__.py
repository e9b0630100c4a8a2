"""Makes `random`, `numpy.random` and ids such as `uuid4` follow the recording's seed."""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.randomness import draws, generators
from evalkit.capture.determinism.time import date
from evalkit.capture.patching import Patches
from evalkit.cassette import kept_draws
from evalkit.cassette.calls import Cassette

_SEED_BYTES = 8

# A module that makes ids → the function of `ids` that patches it. Format 1 knew only the first.
_ID_MODULES = {
    "uuid": "patch_uuids",
    "uuid_utils": "patch_uuids",
    "uuid_utils.compat": "patch_uuids",
    "uuid6": "patch_uuids",
    "langgraph.checkpoint.base.id": "patch_uuids",
    "nanoid.algorithm": "patch_nanoid",
}


class _Sources:
    """The patched sources of randomness, from the target's import on."""

    def __init__(self, patches: Patches) -> None:
        self.patches = patches
        self.imported = draws.current
        self.is_importing = True
        self.generators: list[generators.GlobalGenerator] = []
        self.random = self.add(generators.of_random(patches, random))
        self.state_at_start = self.random.shared.getstate()

    def add(self, generator: generators.GlobalGenerator) -> generators.GlobalGenerator:
        """Seed a generator that has just been patched, and do so again for every case."""
        generator.start()
        self.generators.append(generator)
        return generator

    def remember_import(self) -> None:
        """Keep the seeds that the import has set. A fork would lose that of `random`."""
        if self.is_importing:
            for generator in self.generators:
                generator.remember_import()

    def start_case(self) -> None:
        """Seed the generators for a case."""
        self.remember_import()
        self.is_importing = False
        for generator in self.generators:
            generator.start()


_sources: _Sources | None = None


def new_seed() -> int:
    """Return a seed for a new recording, which fits in a signed 64-bit integer.

    Each recording has its own, so that a live service never sees an idempotency key twice.
    """
    return int.from_bytes(os.urandom(_SEED_BYTES)) >> 1


def start(cassette: Cassette) -> None:
    """Seed every source of randomness, for the import of the target before `install`, or for a case."""
    draws.current = draws.Draws(cassette, _sources.imported if _sources else None)
    if any(draws.TURN in name for name in cassette.races):
        _count_turns()
    _keep_date(cassette)
    if _sources:
        _sources.start_case()


def start_recording() -> draws.Draws:
    """Hear that the run which `start` began is live, and return its draws."""
    _count_turns()
    if _sources and date.shift:  # the date of a live import is patched already, as a replay's is
        date.install(_sources.patches, None)
    return draws.current


def was_used() -> bool:
    """Return whether the target's import has made an id or drawn a number."""
    assert _sources
    return draws.current.was_used or _sources.random.shared.getstate() != _sources.state_at_start


@contextmanager
def separate_sequence() -> Iterator[None]:
    """Keep the block's draws from the generator of `random` itself from shifting those of other code.

    This is for code that does not run at replay. Where the program has seeded that generator, other threads
    may draw from it meanwhile, so it is left alone.
    """
    if _sources is None or _sources.random.is_seeded:
        yield
        return
    generator = _sources.random
    state = generator.shared.getstate()
    generator.shared.seed()
    try:
        yield
    finally:
        if not generator.is_seeded:
            generator.shared.setstate(state)


def install(patches: Patches) -> None:
    """Patch `random` now, and NumPy and the makers of ids each when it is imported."""
    global _sources
    sources = _sources = _Sources(patches)
    patches.on_undo(_forget_sources)

    def patch_numpy(patches: Patches, module: Any) -> None:
        sources.add(generators.of_numpy(patches, module))

    patches.when_imported("numpy.random", patch_numpy)
    for module, patcher in _ID_MODULES.items():
        if module == "uuid" or not draws.current.is_format_1:
            patches.when_imported(module, partial(_patch_ids, patcher))
    if hasattr(os, "register_at_fork"):
        _watch_forks(sources)


def _forget_sources() -> None:
    global _sources
    _sources = None


def _patch_ids(patcher: str, patches: Patches, module: Any) -> None:
    getattr(import_module(f"{__name__}.ids"), patcher)(patches, module)


def _count_turns() -> None:
    from evalkit.capture.determinism.randomness.turns import Turns  # few replays need it

    draws.current.turns = {source: Turns(source) for source in draws.SOURCES}


def _keep_date(cassette: Cassette) -> None:
    date.shift = None
    kept = cassette.kept_draws.get(kept_draws.DATE)
    if kept and cassette.recorded:
        from evalkit.capture.determinism.randomness.kept_date import shift_to

        date.shift = shift_to(kept, cassette.recorded)


def _watch_forks(sources: _Sources) -> None:
    """Make each forked process a new task, so that it does not repeat the draws of its parent."""

    def count_fork() -> None:
        if sources.patches.is_active:
            sources.remember_import()
            task_ids.current.get().next_name("fork")

    def name_child() -> None:
        if sources.patches.is_active:
            sources.is_importing = False
            sources.random.is_seeded = False  # Python has seeded it anew
            draws.current.turns = {}
            path = task_ids.current.get().next_name("fork")
            task_ids.current.set(task_ids.TaskState(path))

    os.register_at_fork(before=count_fork, after_in_child=name_child)
