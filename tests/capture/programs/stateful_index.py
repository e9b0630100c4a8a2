"""Small programs on an index that counts its documents. Each test's edit switches `EDITED` on."""

import json
import os
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

EDITED = False


def call(path, body=None, headers=(), timeout=30):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(os.environ["URL"] + path, data, dict(headers))
    return json.load(urllib.request.urlopen(request, timeout=timeout))


def in_threads(*jobs, workers=4):
    with ThreadPoolExecutor(workers) as pool:
        return [future.result() for future in [pool.submit(call, *job) for job in jobs]]


def in_order(*jobs):
    for job in jobs:
        call(*job)


WRITE, OTHER_WRITE, READ, OTHER_READ = ("/index", "a"), ("/index", "b"), ("/count",), ("/search",)


def read_moves_before_write():
    in_order(READ, WRITE) if EDITED else in_order(WRITE, READ)


def first_of_two_reads_moves_after_write():
    in_order(OTHER_READ, WRITE, READ) if EDITED else in_order(READ, OTHER_READ, WRITE)


def writes_swap():
    in_order(OTHER_WRITE, WRITE) if EDITED else in_order(WRITE, OTHER_WRITE)


def read_no_longer_waits_for_write():
    in_threads(WRITE, READ) if EDITED else in_order(WRITE, READ)


def phases_of_threads_swap():
    phases = [(WRITE, OTHER_WRITE), (READ, OTHER_READ)]
    for phase in reversed(phases) if EDITED else phases:
        in_threads(*phase)


def write_lost_and_another_repeated():
    in_order(WRITE, WRITE if EDITED else OTHER_WRITE)


def more_samples():
    in_threads(*[WRITE] * (5 if EDITED else 1))


def read_again_after_write():
    in_order(READ, WRITE, *[READ] * EDITED)


def user_agent_dropped():
    call("/count", headers={} if EDITED else {"User-Agent": "mybot/1"})


def signature_dropped():
    call("/count", headers={} if EDITED else {"X-Signature": os.urandom(8).hex()})


def new_stage_behind_a_key():
    call(*READ)
    if EDITED and os.getenv("RERANK_API_KEY"):
        call(*OTHER_READ)


def reads_swap():
    in_order(WRITE, OTHER_READ, READ) if EDITED else in_order(WRITE, READ, OTHER_READ)


def parallel_writes_swap():
    in_threads(OTHER_WRITE, WRITE, workers=1) if EDITED else in_threads(WRITE, OTHER_WRITE, workers=1)


def user_agent_changes():
    call("/count", headers={"User-Agent": "mybot/2" if EDITED else "mybot/1"})


def key_that_was_unset_too():
    call(*READ)
    return "ABSENT_API_KEY" in os.environ


def read_lost_and_another_repeated():
    in_order(READ, READ if EDITED else OTHER_READ)


def retry_after_a_failure():
    for _ in range(3 if EDITED else 1):
        with suppress(OSError):
            call("/broken", "a")


def run(name):
    return globals()[name]()
