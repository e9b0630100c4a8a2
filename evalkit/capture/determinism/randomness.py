"""`random` and `uuid4`, drawn from the recording's seed."""

import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evalkit.capture.determinism import task_ids
from evalkit.capture.import_hooks import when_imported, wrap
from evalkit.capture.libraries import importer
from evalkit.capture.nested_calls import inside_call

_seed = 0
_state: object = None
_drew_uuid = False
# For libraries as they load. The same always, so that recordings can share an import.
_library_draws = random.Random(0)


def new_seed() -> int:
    """Each recording has its own, so that a live service never sees an idempotency key twice."""
    return int.from_bytes(os.urandom(8)) >> 1


def start(seed: int) -> None:
    global _seed, _state
    _seed = seed
    random.seed(seed)
    _state = random.getstate()
    if "numpy.random" in sys.modules:
        _seed_numpy(sys.modules["numpy.random"])


def was_used() -> bool:
    return _drew_uuid or random.getstate() != _state


@contextmanager
def aside() -> Iterator[None]:
    """For code that does not run at replay: its draws must not shift everyone else's."""
    state = random.getstate()
    random.seed()
    try:
        yield
    finally:
        random.setstate(state)


def install() -> None:
    when_imported("uuid", _patch_uuid)
    when_imported("numpy.random", _seed_numpy)


def _seed_numpy(module: Any) -> None:
    module.seed(_seed % 2**32)


def _patch_uuid(uuid: Any) -> None:
    @wrap(uuid, "uuid4")
    def uuid4(original: Any) -> Any:
        global _drew_uuid
        if inside_call.get():
            return original()
        if importer(sys._getframe()) == "library":
            return uuid.UUID(int=_library_draws.getrandbits(128), version=4)
        _drew_uuid = True
        strand = task_ids.current.get()  # one sequence each, so thread timing does not swap them
        strand.random = strand.random or random.Random(f"{_seed} {strand.path}")
        return uuid.UUID(int=strand.random.getrandbits(128), version=4)

    # A process that the target forks must not repeat its parent's draws.
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lambda: task_ids.current.get().number("fork"),
            after_in_child=lambda: task_ids.current.set(
                task_ids.TaskState(task_ids.current.get().number("fork"))
            ),
        )
