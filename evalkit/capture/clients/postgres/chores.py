"""Marks what drivers and pools do of their own accord. How often is chance, so it does not count."""

from collections.abc import Callable
from contextvars import ContextVar
from enum import Enum, auto
from typing import Any


class Chore(Enum):
    """A kind of such work."""

    SETUP = auto()  # getting a new connection ready, perhaps with a hook of the program's
    LOOK_UP = auto()  # asking about types
    PING = auto()


chore: ContextVar[Chore | None] = ContextVar("chore", default=None)


def as_chore(kind: Chore) -> Callable[..., Any]:
    """Return a wrapper for `Patches.wrap` that marks a function's statements."""

    def run(original: Any, *args: Any, **keywords: Any) -> Any:
        token = chore.set(kind)
        try:
            return original(*args, **keywords)
        finally:
            chore.reset(token)

    return run


def as_async_chore(kind: Chore) -> Callable[..., Any]:
    """Return the same for a coroutine function."""

    async def run(original: Any, *args: Any, **keywords: Any) -> Any:
        token = chore.set(kind)
        try:
            return await original(*args, **keywords)
        finally:
            chore.reset(token)

    return run
