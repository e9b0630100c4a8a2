"""Each function without parameters is one case: a race that is decided by a few milliseconds.

Live, the test fixes the outcome, as computing might. At replay, the constants give each runner's time.
"""

import asyncio
import os
import queue
import threading
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, as_completed, wait

import requests

LIVE = time.sleep.__module__ == "time"
BEFORE_THE_RACE = 0
BEFORE_EACH_RUNNER = 0
BEFORE_THE_WAIT = 0
WINNER_DELAY = 0
LOSER_DELAY = 0.012
DEADLINE = 0.03
RETURN_WHEN = FIRST_COMPLETED
CANCEL_AFTER = 0.009


def pause(seconds):
    time.sleep(0 if LIVE else seconds)


def seconds_of(name):
    """The loser is 2 ms behind. One that is quick is ahead, and lost only because it computes."""
    own = {"winner": 0.02 + WINNER_DELAY, "loser": 0.01 + LOSER_DELAY, "quick": 0.01}
    return BEFORE_EACH_RUNNER + own[name]


def runner(name):
    if LIVE and name != "winner":
        threading.Event().wait()
    pause(seconds_of(name))
    return name


async def async_runner(name):
    if LIVE and name != "winner":
        await asyncio.Event().wait()
    await asyncio.sleep(0 if LIVE else seconds_of(name))
    return name


def start(*names):
    pause(BEFORE_THE_RACE)
    pool = ThreadPoolExecutor()
    futures = [pool.submit(runner, name) for name in names]
    pause(BEFORE_THE_WAIT)
    return futures


def results(futures):
    return sorted(future.result() for future in futures)


def first_completed():
    return next(as_completed(start("winner", "loser"))).result()


def won_by_computing():
    return results(wait(start("winner", "quick"), return_when=RETURN_WHEN, timeout=60).done)


async def async_first_completed():
    pause(BEFORE_THE_RACE)
    return await next(asyncio.as_completed([async_runner("winner"), async_runner("loser")]))


async def async_won_by_computing():
    pause(BEFORE_THE_RACE)
    tasks = [asyncio.create_task(async_runner(name)) for name in ("winner", "quick")]
    done, _ = await asyncio.wait(tasks, return_when=FIRST_COMPLETED)
    return results(done)


def late_by_computing():
    deadline = time.monotonic() + BEFORE_THE_RACE + BEFORE_EACH_RUNNER + DEADLINE
    futures = start("quick")
    if LIVE:
        time.sleep(0.03)
    return results(wait(futures, timeout=max(deadline - time.monotonic(), 0)).done)


def cancelled_in_the_queue():
    """The pool's one thread is free for the second task after 10 ms."""
    (first,) = start("quick")
    pool = ThreadPoolExecutor(1)
    pool.submit(first.result)
    second = pool.submit(time.sleep, 0.5)
    pause(BEFORE_EACH_RUNNER + CANCEL_AFTER)
    return second.cancel()


def bare_threads():
    """The slow call wins live, since the other thread computes until it is over."""
    answers = queue.Queue()
    has_won = threading.Event()

    def ask(name, seconds, delay):
        if LIVE and name == "quick":
            has_won.wait()
        pause(BEFORE_EACH_RUNNER + delay)
        answers.put(requests.get(os.environ["URL"], params={"name": name, "wait": seconds}).json()["name"])
        has_won.set()

    pause(BEFORE_THE_RACE)
    threading.Thread(target=ask, args=("winner", 0.3, WINNER_DELAY)).start()
    threading.Thread(target=ask, args=("quick", 0.01, 0)).start()
    return [answers.get(), answers.get()]


def given_up():
    try:
        return requests.get(os.environ["URL"], params={"wait": 30}, timeout=0.5 + 3 * DEADLINE).text
    except requests.Timeout:
        return "gave up"
