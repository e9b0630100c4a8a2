"""What the system tells of a thread that neither waits on the clock nor ends."""

import hashlib
import os
import sys
import threading
import time

import pytest

from evalkit.capture.determinism.time.stalls import CountedThread, Machine

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells")

HANG_SECONDS = 20


def is_seen(work, *, wanting_a_core):
    """Return whether a thread that repeats this work is ever seen to want a core, or not to."""
    others = [CountedThread() for _ in os.listdir("/proc/self/task")]
    for other, native_id in zip(others, os.listdir("/proc/self/task"), strict=False):
        other.native_id = int(native_id)
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            work(stop)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        deadline = time.monotonic() + HANG_SECONDS
        while time.monotonic() < deadline:
            if Machine().wants_a_core(others) is wanting_a_core:
                return True
        return False
    finally:
        stop.set()
        thread.join()


def test_a_thread_that_computes_wants_a_core():
    assert is_seen(lambda _: hashlib.sha256(bytes(1_000_000)), wanting_a_core=True)


def test_a_blocked_thread_does_not():
    assert is_seen(threading.Event.wait, wanting_a_core=False)
