"""More cases than cores are in flight only while they mostly wait."""

import threading
import time

import pytest

from evalkit.model import Execution, Suite
from evalkit.runner import pool
from evalkit.runner.crowd import Crowd, Usage

WAITING = Usage(seconds=1, busy_seconds=0.125)
COMPUTING = Usage(seconds=1, busy_seconds=1)


def crowd_after(*usages):
    crowd = Crowd(cores=2)
    for usage in usages:
        crowd.add(usage)
    return crowd


@pytest.mark.parametrize(
    ("usages", "size"),
    [
        ([], 2),
        ([COMPUTING], 2),
        ([WAITING], 8),
        ([Usage(60, 0.01)], 32),
        ([WAITING._replace(memory_bytes=2**30)], 4),
        ([WAITING] * 16 + [COMPUTING] * 8, 2),
    ],
)
def test_the_cases_get_half_of_the_cores_to_compute_on(usages, size):
    assert crowd_after(*usages).size == size


def test_further_slots_start_one_by_one_and_the_first_ones_never_wait():
    crowd = crowd_after(WAITING)
    assert crowd.delay(2, start_up_seconds=100) == 0
    assert 50 < crowd.delay(3, 0) < 101
    assert crowd.delay(1, 0) == 0
    assert crowd_after(WAITING).delay(8, 0) > 0


@pytest.mark.parametrize(("jobs", "expected"), [(None, 5), (2, 2)])
def test_a_batch_grows_unless_jobs_is_given(tmp_path, jobs, expected):
    together = threading.Barrier(expected)

    def work(slot, item):
        slot.usage = Usage(seconds=0.011, busy_seconds=0.001)
        if item:
            together.wait(60)
        else:
            time.sleep(0.01)
        return slot

    suite = Suite("s", *[tmp_path] * 4)
    with pool.lent(suite) as workers:
        batch = pool.Batch(workers, work, range(11), suite, Execution(jobs), cores=1)
        assert len(set(batch.results("waiting"))) == expected
