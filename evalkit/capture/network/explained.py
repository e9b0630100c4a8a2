"""The connections that evalkit can account for, which are therefore no way around it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from evalkit.capture.determinism.time.clock import real_now

_function_runs: list[list[float]] = []  # the real times at which each began and ended


@contextmanager
def running_function() -> Iterator[None]:
    """Put the connections that are made meanwhile down to a function that is being recorded."""
    run = [real_now(), math.inf]
    _function_runs.append(run)
    try:
        yield
    finally:
        run[1] = real_now()
