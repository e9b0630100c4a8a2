"""An event loop that starts in the worker, and goes on in each case that the worker forks."""

import asyncio
import selectors
import sys
from collections.abc import Coroutine
from contextvars import copy_context
from typing import Any, TypeVar

Result = TypeVar("Result")


class PausingLoop:
    """Runs one coroutine at a time. In between, its tasks stand still, and it holds no file of its own."""

    def __init__(self) -> None:
        self._may_fork = sys.platform == "linux"
        self._loop: Any
        if self._may_fork:  # forks would share the state of epoll, which is in the kernel
            self._loop = asyncio.SelectorEventLoop(selectors.PollSelector())
        else:
            self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)

    def close(self) -> None:
        """Close the loop. Tasks that are left never run again."""
        self._resume()
        self._loop.close()

    def run(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        """Run a coroutine to its end, as a part of the caller's own task."""
        loop = self._loop
        self._resume()
        try:
            result: Result = loop.run_until_complete(loop.create_task(coroutine, context=copy_context()))
            return result
        finally:
            if self._may_fork and self._watches_only_itself():
                loop._close_self_pipe()

    def _resume(self) -> None:
        if self._may_fork and self._loop._ssock is None:
            self._loop._make_self_pipe()

    def _watches_only_itself(self) -> bool:
        """If not, the sockets that wake the loop stay open, and they keep the worker from forking."""
        return len(self._loop._selector.get_map()) == 1 and not self._loop._signal_handlers
