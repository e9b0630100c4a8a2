"""Finds the threads, tasks and timers that a case has left at work."""

import sys
import threading
import traceback
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.patching import Patches
from evalkit.runner.worker import idle_pools
from evalkit.runner.worker.sharing.ownership import Ownership, identity
from evalkit.runner.worker.sharing.survey import Survey

_MAX_IDLE_THREADS = 64


class Leftovers:
    """Knows what the import has left, which every case finds and may leave."""

    def __init__(self, patches: Patches, ownership: Ownership, survey: Survey) -> None:
        self._ownership = ownership
        self._known = survey.parents  # by id, the objects whose state is watched
        self._threads = set(threading.enumerate())
        self._started = clock.now
        self._loops: WeakKeyDictionary[Any, None] = WeakKeyDictionary()
        if "asyncio" in sys.modules:
            loop_class = sys.modules["asyncio"].BaseEventLoop
            self._loops.update({each: None for each in survey.objects if issubclass(type(each), loop_class)})
        patches.when_imported("asyncio", self._watch_loops)

    def clear(self) -> bool:
        """End idle pools and set the clock back. Return False if something is still at work."""
        if clock.met_real_time or self.has_tasks():
            return False
        idle_pools.end_threads()
        new_threads = [thread for thread in threading.enumerate() if thread not in self._threads]
        if len(new_threads) > _MAX_IDLE_THREADS or any_runs_project_code(new_threads, self._ownership):
            return False
        return clock.rewind(self._started)

    def has_tasks(self) -> bool:
        """Say whether an event loop has work that the import did not leave there."""
        return any(map(self._has_work, list(self._loops)))

    def _watch_loops(self, patches: Patches, asyncio: Any) -> None:
        @patches.wrap(asyncio.BaseEventLoop, "run_forever")
        def run_forever(original: Any, loop: Any) -> None:
            self._loops[loop] = None
            original(loop)

    def _has_work(self, loop: Any) -> bool:
        if loop.is_closed():
            return False
        if any(not handle.cancelled() for handle in (*loop._ready, *loop._scheduled)):
            return True
        return any(identity(task) not in self._known for task in sys.modules["asyncio"].all_tasks(loop))


def any_runs_project_code(threads: Iterable[threading.Thread], ownership: Ownership) -> bool:
    """Say whether a thread is inside the project's code, whose local variables nothing watches."""
    tops = sys._current_frames()
    stacks = (traceback.walk_stack(tops[thread.ident]) for thread in threads if thread.ident in tops)
    return any(ownership.has_namespace(frame.f_globals) for stack in stacks for frame, _ in stack)
