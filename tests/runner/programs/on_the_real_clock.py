"""Scenarios in which a child process keeps the replay on the real clock."""

import os
import subprocess
import threading
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from functools import wraps
from urllib.request import urlopen

EDITED = False


def beside_a_child(scenario):
    @wraps(scenario)
    def run():
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE):
            return scenario()

    return run


def ask(name, seconds, delay=0, **options):
    time.sleep(delay)
    urlopen(f"{os.environ['URL']}/?name={name}&wait={seconds}", **options).read()
    return name


def runners():
    """The edit makes `a` the later one, although it is asked for while `b` is still on its way."""
    return [("a", 0.3, 0.35 * EDITED), ("b", 0.5)]


@beside_a_child
def first_completed():
    with ThreadPoolExecutor() as pool:
        done, _ = wait([pool.submit(ask, *runner) for runner in runners()], return_when=FIRST_COMPLETED)
    return done.pop().result()


@beside_a_child
def bare_threads():
    arrivals = []
    threads = [threading.Thread(target=lambda r=runner: arrivals.append(ask(*r))) for runner in runners()]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return arrivals


def in_any_order():
    return sorted(bare_threads())


@beside_a_child
def no_longer_awaited():
    with ThreadPoolExecutor() as pool:
        write = pool.submit(ask, "write", 0.2, data=b"x")
        if not EDITED:
            write.result()
        return ask("read", 0)


@beside_a_child
def waits_longer():
    try:
        return ask("stuck", 5, timeout=0.5 + 0.011 * EDITED)
    except OSError:
        return "gave up"
