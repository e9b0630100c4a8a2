"""A thread pool's queue: at replay, a cancellation stops the same tasks as it did when recording.

Only a task that has not begun can be cancelled. So a task that never began in the recording is held back, and
a cancellation waits for the tasks that did begin. Cassettes store these two facts as races, under the names
"never begun" and "begun at cancel". The proof adds when each such wait began and ended, and a later replay
waits no longer than that.
"""

import threading
import time
import zlib
from collections.abc import Iterable
from functools import partial
from typing import Any

from evalkit.capture import session
from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.races.log import SAME_TIME_SECONDS, RaceLog, note_finish
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.nested_calls import inside_call
from evalkit.capture.patching import Patches
from evalkit.cassette.calls import Race

_POLL_SECONDS = 0.001


class _HeldTasks:
    """The tasks that a pool's threads have taken from the queue, and must not begin yet."""

    def __init__(self) -> None:
        self._futures: dict[threading.Thread, Any] = {}

    def hold(self, future: Any, seconds: float) -> None:
        """Block this thread until the future is cancelled, or the time is up."""
        cancelled = threading.Event()
        future.add_done_callback(lambda _: cancelled.set())
        thread = threading.current_thread()
        self._futures[thread] = future
        cancelled.wait(seconds)
        del self._futures[thread]

    def held_by(self, threads: Iterable[threading.Thread]) -> list[Any]:
        """Return the futures that these threads hold."""
        return [self._futures[thread] for thread in threads if thread in self._futures]


def install(patches: Patches, module: Any) -> None:
    """Patch `concurrent.futures.thread`."""
    patches.require(module, "_WorkItem", "_base")
    held_tasks = _HeldTasks()
    _patch_work_items(patches, module._WorkItem, held_tasks)
    _patch_cancellation(patches, module, held_tasks)


def _patch_work_items(patches: Patches, work_item_class: Any, held_tasks: _HeldTasks) -> None:
    @patches.wrap(work_item_class, "__init__")
    def create(original: Any, item: Any, *args: Any) -> None:
        original(item, *args)
        patches.require(item, "future")
        item.future.add_done_callback(note_finish)
        item._evalkit_name = _watch_new_task()

    @patches.wrap(work_item_class, "run")
    def run(original: Any, item: Any, *args: Any) -> None:
        log = session.current().races
        name = item._evalkit_name
        if name in log.recorded:
            _hold_back(log, name, item.future, held_tasks)
        if name and not item.future.cancelled():
            log.watched.pop(name, None)
            log.begun.append(name)
        original(item, *args)


def _hold_back(log: RaceLog, name: str, future: Any, held_tasks: _HeldTasks) -> None:
    """Give the program time to cancel a task that never began in the recording."""
    race = log.recorded[name]
    taken = log.now()

    def as_replayed() -> Race:
        released = log.finish_time(future) if future.cancelled() else log.now()
        return _with_wait(race, taken, released)

    log.replayed[name] = as_replayed
    held_tasks.hold(future, _longest_wait(log, race) + SAME_TIME_SECONDS)
    if not future.cancelled():
        log.replayed[name] = lambda: race


def _longest_wait(log: RaceLog, race: Race) -> float:
    """Return for how many seconds from now a pool may be held to what it did in the recording."""
    if not (race.replayed and clock.is_exact()):
        return log.time_left(race.ended)
    return max(race.replayed[-1] - race.replayed[0], 0) / 1000


def _with_wait(race: Race, began: float, ended: float) -> Race:
    return race._replace(replayed=(began * 1000, ended * 1000))


def _watch_new_task() -> str:
    """Log the task that is being submitted as never begun, until it begins.

    Return its name in the log. That is empty inside a recorded call, whose tasks do not run at replay.
    """
    if inside_call.get():
        return ""
    current_session = session.current()
    log = current_session.races
    submitter = task_ids.current.get()
    label = current_session.without_secrets(submitter.submitted_label)
    digest = zlib.crc32(label.encode(errors="replace"))
    name = submitter.next_name(f"never begun {digest:08x}")
    log.watched[name] = lambda: Race((), ended=log.now())
    if name in log.recorded:  # until a thread takes it, nothing has to hold it back
        log.replayed[name] = partial(_with_wait, log.recorded[name], log.now(), log.now())
    return name


def _patch_cancellation(patches: Patches, module: Any, held_tasks: _HeldTasks) -> None:
    @patches.wrap(module._base.Future, "cancel")
    def cancel(original: Any, future: Any) -> Any:
        _before_cancelling()
        return original(future)

    @patches.wrap(module.ThreadPoolExecutor, "shutdown")
    def shutdown(original: Any, pool: Any, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if cancel_futures:
            _before_cancelling()
            patches.require(pool, "_threads")
            held_futures = held_tasks.held_by(pool._threads)
            original(pool, wait=False, cancel_futures=True)
            for future in held_futures:  # they have left the queue, so the pool does not cancel them
                future.cancel()
        original(pool, wait)


def _before_cancelling() -> None:
    """Record how many tasks have begun. At replay, wait until that many have."""
    if inside_call.get():
        return
    current_session = session.current()
    log = current_session.races
    name = task_ids.current.get().next_name("begun at cancel")
    if current_session.live:
        _record_begun_count(log, name)
    else:
        _wait_for_begun_count(log, name)


def _record_begun_count(log: RaceLog, name: str) -> None:
    if len(log.begun) > log.begun_at_cancel:
        log.begun_at_cancel = len(log.begun)
        race = Race(winners=(log.begun_at_cancel,), ended=log.now())
        log.watched[name] = lambda: race


def _wait_for_begun_count(log: RaceLog, name: str) -> None:
    clock.settle()
    race = log.recorded.get(name)
    if race is None:
        return
    recorded_count = sum(race.winners)  # in this kind of race, `winners` holds only the count
    began = log.now()
    give_up_at = began + _longest_wait(log, race) - SAME_TIME_SECONDS
    while len(log.begun) < recorded_count and log.now() < give_up_at:
        time.sleep(_POLL_SECONDS)
    log.replayed[name] = partial(_with_wait, race, began, log.now())
