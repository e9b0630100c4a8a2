"""Tells apart the program's own calls from those made inside a call that is already being recorded."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from evalkit.capture.inner_effects import InnerEffects
from evalkit.capture.model_watch import ModelWatch

# True inside a call that is being recorded as a whole: what it does to get its answer is not captured again.
# In a function's own code it is the watch that hears of the calls there.
inside_call: ContextVar[bool | ModelWatch] = ContextVar("inside_call", default=False)


def inner_effects() -> InnerEffects | None:
    """Return the effects of the function that is being recorded, if the running code is its own."""
    inside = inside_call.get()
    return inside.effects if isinstance(inside, ModelWatch) else None


@contextmanager
def within_call(watch: ModelWatch | None = None) -> Iterator[None]:
    """Leave alone the calls that are made inside this block."""
    token = inside_call.set(watch or True)
    try:
        yield
    finally:
        inside_call.reset(token)
