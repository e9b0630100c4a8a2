"""Names each thread and task by who started it, so that it is the same one in every run."""

import itertools
import threading
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from random import Random
from typing import Any

from evalkit.capture.import_hooks import when_imported, wrap
from evalkit.capture.nested_calls import inside_call

_ages = itertools.count()


class TaskState:
    def __init__(self, path: str) -> None:
        self.path = path
        self.random: Random | None = None
        self.time = 0.0  # at replay: ahead of the clock by what it has spent reading it
        self.reads = 0
        self.read_since = 0.0
        self.client_waits: Callable[[], bool] | None = None  # where it serves another program, in the proxy
        self.submitting = ""  # the label of the pool task that it is handing in
        self._counts: dict[str, int] = {}

    def number(self, kind: str) -> str:
        """A name for its next thing of this kind."""
        count = self._counts[kind] = self._counts.get(kind, 0) + 1
        return f"{self.path}/{kind}#{count}".removeprefix("/")

    def child(self, work: object) -> "TaskState":
        child = TaskState(self.number(getattr(work, "__name__", type(work).__name__)))
        child.time = self.time
        return child


current: ContextVar[TaskState] = ContextVar("strand", default=TaskState("unknown"))  # noqa: B039


def identity(future: Any) -> tuple[str, int]:
    """Sorts futures by the work that they were given, so that code may start them in another order."""
    return getattr(future, "_evalkit_identity", ("", 0))


def install() -> None:
    @wrap(threading.Thread, "start")
    def start(original: Any, thread: Any) -> None:
        thread.run = _in_new_strand(thread.run, getattr(thread, "_target", None) or thread)
        original(thread)

    when_imported("concurrent.futures.thread", _name_pool_tasks)
    when_imported("asyncio", _name_async_tasks)


def _in_new_strand(run: Callable[..., Any], work: object) -> Callable[..., Any]:
    strand, inside = current.get().child(work), inside_call.get()

    def named(*args: Any, **kwargs: Any) -> Any:
        current.set(strand)
        inside_call.set(inside)
        return run(*args, **kwargs)

    return named


def _name_pool_tasks(module: Any) -> None:
    @wrap(module.ThreadPoolExecutor, "submit")
    def submit(original: Any, pool: Any, work: Any, /, *args: Any, **kwargs: Any) -> Any:
        label = current.get().submitting = _label(
            getattr(work, "__self__", None), work, *args, *kwargs.values()
        )
        return _identify(original(pool, _in_new_strand(work, work), *args, **kwargs), label)


def _name_async_tasks(asyncio: Any) -> None:
    @wrap(asyncio.BaseEventLoop, "create_task")
    def create_task(original: Any, loop: Any, coro: Any, **options: Any) -> Any:
        if options.get("context") is None:
            options["context"] = copy_context()
            options["context"].run(current.set, current.get().child(coro))
        arguments = list(getattr(getattr(coro, "cr_frame", None), "f_locals", {}).values())
        return _identify(original(loop, coro, **options), _label(coro, *arguments))


def _identify(future: Any, label: str) -> Any:
    future._evalkit_identity = label, next(_ages)
    return future


def _label(*work: object) -> str:
    return " ".join(map(_name_of, work))


def _name_of(value: object) -> str:
    if isinstance(value, str):
        return value[:200]
    name = getattr(value, "__dict__", {}).get("name") or getattr(value, "__name__", None)
    return name if isinstance(name, str) else type(value).__name__
