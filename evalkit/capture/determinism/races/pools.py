"""A thread pool's queue: a cancellation catches the same tasks unbegun as it did when recording."""

import threading
import time
import zlib
from typing import Any

from evalkit.capture import session
from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.import_hooks import wrap
from evalkit.capture.nested_calls import inside_call
from evalkit.cassette.calls import Race

_held: dict[threading.Thread, Any] = {}  # a pool's thread → the future that it is not to begin


def install(module: Any) -> None:
    @wrap(module._WorkItem, "__init__")
    def queue(original: Any, item: Any, *args: Any) -> None:
        original(item, *args)
        log, strand = session.current().races, task_ids.current.get()
        work = zlib.crc32(session.current().redactor.known_in(strand.submitting).encode(errors="replace"))
        item.name = "" if inside_call.get() else strand.number(f"never begun {work:08x}")
        if item.name:
            log.watched[item.name] = lambda: Race((), ended=log.now())

    @wrap(module._WorkItem, "run")
    def run(original: Any, item: Any, *args: Any) -> None:
        log = session.current().races
        if race := log.recorded.get(item.name):
            _hold(item.future, log.time_left(race.ended))
        if item.name and not item.future.cancelled():
            log.watched.pop(item.name, None)
            log.begun.append(item.name)
        original(item, *args)

    @wrap(module._base.Future, "cancel")
    def cancel(original: Any, future: Any) -> Any:
        _catch_up()
        return original(future)

    @wrap(module.ThreadPoolExecutor, "shutdown")
    def shutdown(original: Any, pool: Any, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if cancel_futures:
            _catch_up()
            held = [_held[thread] for thread in pool._threads if thread in _held]
            original(pool, False, cancel_futures=True)
            for future in held:
                future.cancel()
        original(pool, wait)


def _hold(future: Any, seconds: float) -> None:
    cancelled = threading.Event()
    future.add_done_callback(lambda _: cancelled.set())
    _held[threading.current_thread()] = future
    cancelled.wait(seconds)
    del _held[threading.current_thread()]


def _catch_up() -> None:
    """Before a cancellation: as many tasks have begun as had when recording."""
    log = session.current().races
    if inside_call.get():
        return
    name = task_ids.current.get().number("begun at cancel")
    if not session.current().live:
        clock.settle()
        race = log.recorded.get(name)
        while race and len(log.begun) < sum(race.winners) and log.time_left(race.ended):
            time.sleep(0.001)
    elif len(log.begun) > log.begun_at_cancel:
        log.begun_at_cancel = len(log.begun)
        seen = Race((log.begun_at_cancel,), ended=log.now())
        log.watched[name] = lambda: seen
