"""Names each thread and task after the one that started it, so that it has the same name in every run.

Cassettes store these names, and digests of the labels. A change to either makes old cassettes replay wrongly.
"""

import itertools
import threading
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from random import Random
from typing import Any

from evalkit.capture.nested_calls import inside_call
from evalkit.capture.patching import Patches

_MAX_TEXT_IN_LABEL = 200  # characters of each argument

_creation_order = itertools.count()

next_event = itertools.count(1).__next__  # numbers the starts of tasks and calls, and the ends of calls


class TaskState:
    """What evalkit keeps for one thread, pool task or asyncio task."""

    def __init__(self, path: str, parent: "TaskState | None" = None) -> None:
        self.parent = parent
        self.created = next_event()
        self.path = path  # such as "search#1/fetch#2"; empty for the case's main thread
        self.random: Random | None = None  # the source of its UUIDs
        self.time = 0.0  # its last reading of the replay's clock; each reading puts it a little ahead
        self.readings = 0  # how many it has made since the clock last caught up with it
        self.first_reading_at = 0.0  # the real time of the first of those
        # Set in the proxy, where the task serves another program: whether that program still waits.
        self.client_waits: Callable[[], bool] | None = None
        self.submitted_label = ""  # the label of the work that it is submitting to a thread pool
        self._counts: dict[str, int] = {}

    def next_name(self, kind: str) -> str:
        """Return a name for this task's next thing of that kind, such as "search#1/wait(3)#2"."""
        count = self._counts.get(kind, 0) + 1
        self._counts[kind] = count
        return f"{self.path}/{kind}#{count}".removeprefix("/")

    def new_child(self, work: object) -> "TaskState":
        """Return the state of a task that this one starts, named after the work that it will run."""
        kind = getattr(work, "__name__", type(work).__name__)
        child = TaskState(self.next_name(kind), self)
        child.time = self.time
        return child


current: ContextVar[TaskState] = ContextVar("task", default=TaskState("unknown"))  # noqa: B039


def sort_key(future: Any) -> tuple[str, int]:
    """Return a key that sorts futures by the work that they were given, and then by age.

    So changed code may start the same work in another order.
    """
    return getattr(future, "_evalkit_sort_key", ("", 0))


def install(patches: Patches) -> None:
    """Give a `TaskState` to every thread, pool task and asyncio task that starts from here on."""
    patches.require(threading.main_thread(), "_target")

    @patches.wrap(threading.Thread, "start")
    def start(original: Any, thread: Any) -> None:
        work = getattr(thread, "_target", None) or thread
        thread.run = _as_new_task(thread.run, work)
        original(thread)

    patches.when_imported("concurrent.futures.thread", _name_pool_tasks)
    patches.when_imported("asyncio", _name_asyncio_tasks)


def _as_new_task(function: Callable[..., Any], work: object) -> Callable[..., Any]:
    """Return a function for another thread to call, which runs `function` as a child of the current task."""
    task = current.get().new_child(work)
    is_inside_call = inside_call.get()

    def run_as_task(*args: Any, **kwargs: Any) -> Any:
        current.set(task)
        inside_call.set(is_inside_call)
        return function(*args, **kwargs)

    return run_as_task


def _name_pool_tasks(patches: Patches, module: Any) -> None:
    @patches.wrap(module.ThreadPoolExecutor, "submit")
    def submit(original: Any, pool: Any, work: Any, /, *args: Any, **kwargs: Any) -> Any:
        instance = getattr(work, "__self__", None)
        label = _label(instance, work, *args, *kwargs.values())
        current.get().submitted_label = label
        future = original(pool, _as_new_task(work, work), *args, **kwargs)
        _set_sort_key(future, label)
        return future


def _name_asyncio_tasks(patches: Patches, asyncio: Any) -> None:
    @patches.wrap(asyncio.BaseEventLoop, "create_task")
    def create_task(original: Any, loop: Any, coro: Any, **options: Any) -> Any:
        if options.get("context") is None:
            context = copy_context()
            context.run(current.set, current.get().new_child(coro))
            options["context"] = context
        frame = getattr(coro, "cr_frame", None)
        arguments = list(getattr(frame, "f_locals", {}).values())
        task = original(loop, coro, **options)
        _set_sort_key(task, _label(coro, *arguments))
        return task


def _set_sort_key(future: Any, label: str) -> None:
    future._evalkit_sort_key = (label, next(_creation_order))


def _label(*parts: object) -> str:
    """Return a description of a function and its arguments that is the same in every run."""
    return " ".join(map(_name_of, parts))


def _name_of(value: object) -> str:
    if isinstance(value, str):
        return value[:_MAX_TEXT_IN_LABEL]
    name = getattr(value, "__dict__", {}).get("name") or getattr(value, "__name__", None)
    if isinstance(name, str):
        return name
    return type(value).__name__
