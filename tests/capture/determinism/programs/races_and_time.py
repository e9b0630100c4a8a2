"""Each function without parameters is one case. The tests edit the constants, to imitate changed code."""

import asyncio
import datetime
import os
import queue
import random
import signal
import threading
import time
import uuid
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, as_completed, wait
from time import perf_counter

import httpx
import requests

URL = os.environ["URL"]
LIVE = time.sleep.__module__ == "time"  # lets a scenario stand for slow computing without doing any
YEAR = datetime.date.today().year
ENGINES = list("abcdef")
DEADLINE = 1.0
CLIENT_TIMEOUT = 0.3
PATIENT_TIMEOUT = 20
BACK_OFF = 0.01
DELAY = 0


def get(name, wait=0, timeout=30):
    return requests.get(URL, params={"name": name, "wait": wait}, timeout=timeout).json()["name"]


async def aget(name, wait=0):
    async with httpx.AsyncClient(verify=False, timeout=60) as client:
        return (await client.get(URL, params={"name": name, "wait": wait})).json()["name"]


def finishing_order():
    with ThreadPoolExecutor(6) as pool:
        return [future.result() for future in as_completed([pool.submit(get, name) for name in ENGINES])]


def first_wins():
    pool = ThreadPoolExecutor(6)
    done, _ = wait([pool.submit(get, name) for name in ENGINES], return_when=FIRST_COMPLETED)
    return [future.result() for future in done]


def small_pool_stops_early():
    pool, results = ThreadPoolExecutor(2), []
    for future in as_completed({pool.submit(get, name, 0.02) for name in "uvwxyz"}):
        results.append(future.result())
        if len(results) == 3:
            pool.shutdown(wait=False, cancel_futures=True)
            break
    return results


def cancels_the_queue_and_waits():
    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(get, name) for name in ENGINES * 2]
        first = next(as_completed(futures)).result()
        return first, [future.cancel() for future in futures]


def leaves_a_slow_starter_behind():
    def slow_starter():
        if LIVE:
            os.system("sleep 20")
        return get("unsent")

    pool = ThreadPoolExecutor()
    return next(as_completed([pool.submit(slow_starter), pool.submit(get, "a")])).result()


def dropped_at_the_deadline():
    pool = ThreadPoolExecutor()
    futures = [pool.submit(get, "fast"), pool.submit(get, "hung", 30)]
    return [future.result() for future in wait(futures, timeout=DEADLINE).done if not future.exception()]


def late_because_of_computing():
    deadline = time.monotonic() + 0.6
    if LIVE:
        os.system("sleep 0.4")
    with ThreadPoolExecutor() as pool:
        future = pool.submit(get, "late", 0.4)
        try:
            return future.result(timeout=deadline - time.monotonic())
        except TimeoutError:
            return "too late"


def bare_threads():
    results = queue.Queue()
    for name, pause in zip("abc", (0.6, 0, 0.3), strict=True):
        threading.Thread(target=lambda *args: results.put(get(*args)), args=(name, pause)).start()
    return [results.get(timeout=20) for _ in range(3)]


def polling_for_a_thread():
    results = []
    thread = threading.Thread(target=lambda: results.append(get("a", 0.1)))
    thread.start()
    deadline = time.time() + 20
    while thread.is_alive() and time.time() < deadline:
        time.sleep(0.01)
    return results


def sleeping_under_a_lock():
    lock = threading.Lock()

    def limited(name):
        with lock:
            time.sleep(BACK_OFF)
        return get(name)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(limited, "abc"))


def thirty_two_posts():
    with ThreadPoolExecutor(32) as pool:
        return list(pool.map(lambda n: requests.post(URL, data=str(n)).json()["body"], range(32)))


def samples_of_one_prompt():
    def sample(n):
        if LIVE:
            time.sleep(0.3 - n / 10)
        return requests.get(URL + "/next").json()

    with ThreadPoolExecutor() as pool:
        return list(pool.map(sample, range(3)))


def quickest():
    def ask(name, wait):
        time.sleep(DELAY if name == "quick" else 0)
        return get(name, wait)

    with ThreadPoolExecutor() as pool:
        return next(as_completed([pool.submit(ask, "quick", 0), pool.submit(ask, "slow", 0.3)])).result()


async def async_order():
    return [await next_one for next_one in asyncio.as_completed([aget(name) for name in ENGINES])]


async def async_first_wins():
    done, pending = await asyncio.wait(
        [asyncio.create_task(aget(name)) for name in ENGINES], return_when="FIRST_COMPLETED"
    )
    for task in pending:
        task.cancel()
    return [task.result() for task in done]


async def async_deadline():
    calls = (
        asyncio.wait_for(aget("fast"), 20),
        asyncio.wait_for(aget("hung", 30), DEADLINE),
        asyncio.to_thread(get, "thread"),
    )
    return [str(result) for result in await asyncio.gather(*calls, return_exceptions=True)]


def timeout_then_retry():
    for attempt, timeout in enumerate([CLIENT_TIMEOUT, 20]):
        try:
            return attempt, requests.get(URL + "/slow-once", timeout=timeout).text
        except requests.Timeout:
            time.sleep(BACK_OFF)
    return None


def slow_answer():
    try:
        return get("slow", 0.3, PATIENT_TIMEOUT)
    except requests.Timeout:
        return "timed out"


def alarms():
    def ring(*_):
        raise KeyError

    signal.signal(signal.SIGALRM, ring)
    results = []
    for name, pause, limit in ("hung", 30, 0.5), ("slow", 0.3, PATIENT_TIMEOUT):
        signal.setitimer(signal.ITIMER_REAL, limit)
        try:
            results.append(get(name, pause))
        except KeyError:
            results.append("rang")
        signal.alarm(0)
    return results


def telling_the_time():
    started = perf_counter()
    response = requests.get(URL, params={"wait": 0.05})
    empty = time.monotonic()
    return {
        "elapsed": perf_counter() - started,
        "coarse": f"took {perf_counter() - started:.2f} s",
        "client": response.elapsed.total_seconds(),
        "rate": 1 / (time.monotonic() - empty or 1) > 0,
        "now": datetime.datetime.now().isoformat(),
        "epoch": time.time(),
        "year": YEAR,
    }


def deadline_loops():
    end = time.monotonic() + BACK_OFF
    while time.monotonic() < end:
        pass
    return threading.Event().wait(BACK_OFF)


def randomness():
    key = str(uuid.uuid4())
    requests.post(URL, headers={"Idempotency-Key": key})
    with ThreadPoolExecutor() as pool:
        return [key, random.random(), *pool.map(lambda _: uuid.uuid4().hex, range(4))]


def outlived():
    threading.Thread(target=lambda: (time.sleep(5), get("ghost"))).start()
    return get("a")
