"""Tells apart the program's own calls from those made inside a call that is already being recorded."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# True inside a call that is being recorded as a whole: what it does to get its answer is not captured again.
inside_call: ContextVar[bool] = ContextVar("inside_call", default=False)


@contextmanager
def within_call() -> Iterator[None]:
    """Leave alone the calls that are made inside this block."""
    token = inside_call.set(True)
    try:
        yield
    finally:
        inside_call.reset(token)
