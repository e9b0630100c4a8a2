"""Each function without parameters is one case, whose time on the replay's clock is known."""

import asyncio
import hashlib
import os
import platform
import select
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

LIVE = time.sleep.__module__ == "time"


def nap(seconds):
    """Sleep at replay, and let the live run be quick."""
    time.sleep(0.01 if LIVE else seconds)
    return "rested"


def compute(size=200_000):
    hashlib.sha256(bytes(size)).digest()


def reads_the_clock_on_a_slow_machine():
    started = time.monotonic()
    for _ in range(25):
        time.monotonic()
        if os.environ.get("SLOW"):
            select.select([], [], [], 0.09)  # real time that the clock cannot see, as computing is
    nap(0.05)
    return time.monotonic() - started < 1


def works_until_a_deadline():
    deadline = time.monotonic() + (0.01 if LIVE else 30)
    while time.monotonic() < deadline:
        compute()


def works_until_a_break():
    started = time.time()
    while True:
        compute()
        elapsed = time.time() - started
        if elapsed > (0.01 if LIVE else 30):
            break


def finishes_before_its_deadline():
    deadline = time.monotonic() + 20
    items = list(range(5000))
    while items and time.monotonic() < deadline:
        items.pop()
    return len(items)


def spins_until_a_thread_is_done():
    future = ThreadPoolExecutor().submit(nap, 0.5)
    deadline = time.monotonic() + 20
    while not future.done() and time.monotonic() < deadline:
        pass
    return future.done()


def polls_a_future():
    future = ThreadPoolExecutor().submit(nap, 0.5)
    while not future.done():
        time.sleep(0)
    return future.result()


async def polls_a_task():
    task = asyncio.create_task(asyncio.to_thread(nap, 0.5))
    while not task.done():
        await asyncio.sleep(0)
    return task.result()


async def yields_between_items():
    for _ in range(3000):
        await asyncio.sleep(0)


def busy_waits():
    future = ThreadPoolExecutor().submit(nap, 0.01)
    while not future.done():
        pass
    return future.result()


def runs_chores():
    subprocess.run(["uname"], capture_output=True, check=True)
    platform.processor()
    return nap(0.2)


def runs_a_child():
    subprocess.run([sys.executable, "-Sc", ""], check=True)
    return nap(0.2)


def runs_a_shell():
    os.system("exit")


def waits_for_nothing():
    return [len(futures) for futures in wait([], timeout=0.01)]


def cannot_start_a_thread():
    threading.stack_size(2**58)
    try:
        threading.Thread(target=compute).start()
    except RuntimeError:
        return nap(0.2)
    finally:
        threading.stack_size(0)


def shares_two_slots():
    slots = threading.Semaphore(2)

    def use_slot(seconds, rounds):
        for _ in range(0 if LIVE else rounds):
            compute()
        with slots:
            nap(seconds)

    with ThreadPoolExecutor(3) as pool:
        pool.map(use_slot, (1, 0.5, 0.5), (200, 0, 0))
