"""The patches of time, races and randomness, in this process: the names they store, and their undoing."""

import asyncio
import concurrent.futures.thread
import copy
import datetime
import gc
import multiprocessing.connection
import multiprocessing.process
import os
import queue
import signal
import subprocess
import threading
import time
import uuid
import weakref
from types import SimpleNamespace

import pytest
import time_machine

from evalkit.capture import determinism, session
from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.races.log import RaceLog
from evalkit.capture.determinism.time import stdlib
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.patching import PatchError, Patches

HOUR = 3600
MOMENT = 0.01
RECORDED = datetime.datetime(2019, 3, 4, 12, tzinfo=datetime.UTC)

PATCHED_OWNERS = [
    *(time, threading, threading.Thread, queue, signal, uuid),
    *(subprocess, subprocess.Popen, multiprocessing.connection, multiprocessing.process.BaseProcess),
    *(asyncio, asyncio.BaseEventLoop, concurrent.futures, concurrent.futures.Future),
    *(concurrent.futures.ThreadPoolExecutor, concurrent.futures.thread._WorkItem),
]


@pytest.fixture
def case(monkeypatch):
    """What the patches need of the current case."""
    case = SimpleNamespace(races=RaceLog({}), live=False, without_secrets=str)
    monkeypatch.setattr(session, "current", lambda: case)
    token = task_ids.current.set(task_ids.TaskState(""))
    yield case
    task_ids.current.reset(token)
    clock.reset()


def replaying():
    """Install the patches of a replay, and return them."""
    patches = Patches()
    try:
        determinism.install(patches, live=False)
    except PatchError:
        patches.undo()
        raise
    stdlib.start(RECORDED.timestamp(), skew=0)
    return patches


def seconds_taken(function, *args):
    began = time.monotonic()
    function(*args)
    return time.monotonic() - began


pytestmark = pytest.mark.usefixtures("case")


def test_undo_puts_every_attribute_back():
    before = [dict(vars(owner)) for owner in PATCHED_OWNERS]
    with replaying():
        for owner, attributes in zip(PATCHED_OWNERS, before, strict=True):
            assert dict(vars(owner)) != attributes, owner
    for owner, attributes in zip(PATCHED_OWNERS, before, strict=True):
        assert dict(vars(owner)) == attributes, owner


def test_undo_restores_the_date():
    before = datetime.datetime.now(datetime.UTC)
    with replaying():
        time.sleep(HOUR)
        assert datetime.datetime.now(datetime.UTC).strftime("%F %H:%M") == "2019-03-04 13:00"
    assert not time_machine.escape_hatch.is_travelling()
    assert before <= datetime.datetime.now(datetime.UTC) < before + datetime.timedelta(minutes=5)


def test_functions_imported_by_name_follow_real_time_after_the_undo():
    with replaying():
        from time import monotonic, sleep

        assert seconds_taken(sleep, HOUR) == pytest.approx(HOUR)
    assert time.monotonic() <= monotonic() <= time.monotonic()
    assert seconds_taken(sleep, MOMENT) >= MOMENT * 0.9


def test_an_object_that_holds_a_patched_timer_can_be_copied():
    with replaying():
        cache = copy.deepcopy(SimpleNamespace(timer=time.monotonic))
        assert cache.timer() == pytest.approx(time.monotonic())


def test_a_lock_that_outlives_the_patches_waits_in_real_time():
    with replaying():
        lock = threading.Lock()
        lock.acquire()
        assert seconds_taken(lock.acquire, True, HOUR) == pytest.approx(HOUR)
    assert seconds_taken(lock.acquire, True, MOMENT) >= MOMENT * 0.9


def test_a_loop_that_outlives_the_patches_waits_in_real_time():
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        resolution = loop._clock_resolution
        with replaying():
            assert seconds_taken(runner.run, asyncio.sleep(HOUR)) == pytest.approx(HOUR)
        assert loop._clock_resolution == resolution
        assert "_write_to_self" not in vars(loop)
        assert "select" not in vars(loop._selector)
        assert seconds_taken(runner.run, asyncio.sleep(MOMENT)) >= MOMENT * 0.9


def test_the_patches_keep_no_finished_loop_alive():
    async def reference_to_loop():
        return weakref.ref(asyncio.get_running_loop())

    with replaying():
        loop = asyncio.run(reference_to_loop())
        gc.collect()
        assert loop() is None


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="this system has no alarms")
def test_undo_cancels_an_alarm_that_has_not_rung():
    others = set(threading.enumerate())
    with replaying():
        signal.alarm(HOUR)
        (timer,) = set(threading.enumerate()) - others
        assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)
    timer.join(20)
    assert not timer.is_alive()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_fork_is_noticed_only_until_the_undo():
    def fork():
        if not (pid := os.fork()):
            os._exit(0)
        os.waitpid(pid, 0)

    with replaying():
        fork()
        assert clock.is_paced()
    clock.reset()
    fork()
    assert not clock.is_paced()
    assert task_ids.current.get().next_name("fork") == "fork#2"


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (threading, "_CRLock"),
        (threading, "_time"),
        (queue, "time"),
        (subprocess, "_time"),
        (concurrent.futures, "_base"),
        (concurrent.futures.thread, "_WorkItem"),
    ],
)
def test_a_private_name_that_is_gone_is_an_error(monkeypatch, owner, name):
    monkeypatch.delattr(owner, name)
    with pytest.raises(PatchError, match=f"{owner.__name__}.{name}"):
        replaying()


def test_pool_races_have_the_names_that_cassettes_hold(case):
    def search(query):
        time.sleep(1)

    case.live = True
    with replaying(), concurrent.futures.ThreadPoolExecutor(1) as pool:
        futures = [pool.submit(search, "a"), pool.submit(search, "b")]
        clock.settle()
        futures[1].cancel()
        futures[0].result(timeout=5)
        list(concurrent.futures.as_completed(futures))
    assert sorted(case.races.watched) == [
        "as_completed(2)#1",
        "begun at cancel#1",
        "never begun 1c5cbf94#1",
        "wait(1)#1",
    ]


def test_asyncio_races_have_the_names_that_cassettes_hold(case):
    async def main():
        tasks = [asyncio.create_task(asyncio.sleep(1))]
        await asyncio.create_task(asyncio.wait(tasks, timeout=5))
        (next_result,) = asyncio.as_completed(tasks)
        task = asyncio.create_task(next_result)
        await task
        return task_ids.sort_key(task)[0]

    with replaying():
        assert asyncio.run(main()) == "_result _AsCompleted"
    assert sorted(case.races.watched) == [
        "_wait#1/asyncio.wait(1)#1",
        "asyncio.as_completed(1)#1",
    ]


def test_a_task_has_the_same_label_live_and_at_replay():
    def label():
        arguments = (time.monotonic, threading.Lock(), threading.RLock(), queue.SimpleQueue())
        return task_ids._label(time.sleep.__self__, time.sleep, *arguments)

    live = label()
    with replaying():
        assert label() == live


def test_a_log_that_is_older_than_the_patches_counts_on_the_replays_clock():
    stdlib.start(RECORDED.timestamp(), skew=0)
    log = RaceLog({})
    with replaying():
        time.sleep(HOUR)
        assert log.now() == pytest.approx(HOUR)
