"""Makes `random`, `numpy.random` and `uuid4` follow the recording's seed."""

import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evalkit.capture.determinism import task_ids
from evalkit.capture.libraries import importer
from evalkit.capture.nested_calls import inside_call
from evalkit.capture.patching import Patches
from evalkit.cassette.calls import Cassette

_SEED_BYTES = 8
_NUMPY_SEED_LIMIT = 2**32
_UUID_BITS = 128


class _Draws:
    """The current seed, and what has been drawn from it."""

    def __init__(self) -> None:
        self.seed = 0
        self.state_at_start: object = None  # of the `random` module
        self.drew_uuid = False
        # For libraries while they load. It ignores the seed, so that recordings can share an import.
        self._for_libraries = random.Random(0)

    def uuid_bits(self) -> int:
        """Return the random bits of the next UUID."""
        if importer(sys._getframe()) == "library":
            return self._for_libraries.getrandbits(_UUID_BITS)
        self.drew_uuid = True
        # Each thread and task has its own sequence, so that their timing cannot swap two UUIDs.
        task = task_ids.current.get()
        if task.random is None:
            task.random = random.Random(f"{self.seed} {task.path}")
        return task.random.getrandbits(_UUID_BITS)


_draws = _Draws()


def new_seed() -> int:
    """Return a seed for a new recording, which fits in a signed 64-bit integer.

    Each recording has its own, so that a live service never sees an idempotency key twice.
    """
    return int.from_bytes(os.urandom(_SEED_BYTES)) >> 1


def start(cassette: Cassette) -> None:
    """Seed every source of randomness, for a case or for the import of the target."""
    seed = cassette.seed or 0
    _draws.seed = seed
    random.seed(seed)
    _draws.state_at_start = random.getstate()
    if "numpy.random" in sys.modules:
        _seed_numpy(sys.modules["numpy.random"])


def was_used() -> bool:
    """Return whether the program has made a UUID, or has drawn from `random` since `start`."""
    return _draws.drew_uuid or random.getstate() != _draws.state_at_start


@contextmanager
def separate_sequence() -> Iterator[None]:
    """Give the block a `random` sequence of its own.

    This is for code that does not run at replay. Its draws must not shift those of other code.
    """
    state = random.getstate()
    random.seed()
    try:
        yield
    finally:
        random.setstate(state)


def install(patches: Patches) -> None:
    """Patch `uuid` and seed `numpy.random`, each when it is imported."""
    patches.when_imported("uuid", _patch_uuid)
    patches.when_imported("numpy.random", lambda _, module: _seed_numpy(module))


def _seed_numpy(numpy_random: Any) -> None:
    numpy_random.seed(_draws.seed % _NUMPY_SEED_LIMIT)


def _patch_uuid(patches: Patches, uuid: Any) -> None:
    @patches.wrap(uuid, "uuid4")
    def uuid4(original: Any) -> Any:
        if inside_call.get():
            return original()
        return uuid.UUID(int=_draws.uuid_bits(), version=4)

    if hasattr(os, "register_at_fork"):
        _name_forks(patches)


def _name_forks(patches: Patches) -> None:
    """Make each forked process a new task, so that it does not repeat the UUIDs of its parent."""

    def count_fork() -> None:
        if patches.is_active:
            task_ids.current.get().next_name("fork")

    def name_child() -> None:
        if patches.is_active:
            path = task_ids.current.get().next_name("fork")
            task_ids.current.set(task_ids.TaskState(path))

    os.register_at_fork(before=count_fork, after_in_child=name_child)
