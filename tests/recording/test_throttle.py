"""`engine_concurrency`: as many cases run at once as fit, and a program's own calls are never held back."""

import threading

import pytest
from support.server import Server

TWO_CALLS_AT_ONCE = """
    import os, urllib.request
    from concurrent.futures import ThreadPoolExecutor
    def fetch(url):
        return urllib.request.urlopen(url).status
    def run(query):
        return list(ThreadPoolExecutor().map(fetch, [os.environ["URL"]] * 2))
"""


class CountingEngine:
    """Holds each call until `expected` are under way, so that too few at once fail as well as too many."""

    def __init__(self, expected):
        self.most_at_once = 0
        self._under_way = 0
        self._arrived = 0
        self._lock = threading.Lock()
        self._first_case = threading.Barrier(2, timeout=20)  # it runs alone, to measure its fan-out
        self._later_cases = threading.Barrier(expected, timeout=20)

    def __call__(self, request):
        with self._lock:
            self._arrived += 1
            self._under_way += 1
            self.most_at_once = max(self.most_at_once, self._under_way)
            barrier = self._first_case if self._arrived <= 2 else self._later_cases
        barrier.wait()
        request.wait(0.1)  # time for a call too many to arrive
        with self._lock:
            self._under_way -= 1
        return "ok"


@pytest.mark.parametrize(("limit", "expected"), [(1, 2), (5, 4)])
@pytest.mark.large
def test_calls_at_once_to_one_engine(project, limit, expected):
    cases = [{"input": str(number)} for number in range(5)]
    project.pipeline(TWO_CALLS_AT_ONCE, cases, f"engine_concurrency = {limit}")
    engine = CountingEngine(expected)
    with Server({"/": engine}) as server:
        project.evalkit("record", "-j5", env={"URL": server.url})
    assert engine.most_at_once == expected
