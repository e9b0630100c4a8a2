"""Names each thread and task after the one that started it, so that it has the same name in every run.

Cassettes store these names, and digests of the labels. A change to either makes old cassettes replay wrongly.
"""

import itertools
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context, ContextVar, copy_context
from functools import partial
from typing import TYPE_CHECKING, Any

from evalkit.capture.determinism.renamed_tasks import TaskKinds
from evalkit.capture.nested_calls import inside_call
from evalkit.capture.patching import Patches
from evalkit.cassette.calls import Cassette

if TYPE_CHECKING:
    from evalkit.capture.determinism.time.spins import Spin

_MAX_TEXT_IN_LABEL = 200  # characters of each argument

_creation_order = itertools.count()

next_event = itertools.count(1).__next__  # numbers the starts of tasks and calls, and the ends of calls


class TaskState:
    """What evalkit keeps for one thread, pool task or asyncio task."""

    def __init__(self, path: str, parent: "TaskState | None" = None) -> None:
        self.parent = parent
        self.created = next_event()
        self.path = path  # such as "search#1/fetch#2"; empty for the case's main thread
        self.time = 0.0  # its last reading of the replay's clock; each reading puts it a little ahead
        self.readings: Spin | None = None  # those that it has made since the clock last caught up with it
        self.yields: Spin | None = None  # its latest run of sleeps of no length
        self.yields_until = 0.0  # the time after which another such sleep begins a new run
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
        child = TaskState(self.next_name(current.kinds.kind_of(work)), self)
        child.time = self.time
        return child


class _Thread(threading.local):
    """What each thread knows of itself."""

    task: TaskState | None = None  # the thread's own, or the pool task that it is running


class _CurrentTask:
    """Holds the task that is running, as a context variable would.

    `asyncio.to_thread` and frameworks run their work in a copy of the submitter's context, which names the
    submitter. Such work is a task of its own all the same.
    """

    def __init__(self) -> None:
        self.sees_through_contexts = False  # format 1 holds the submitter's name
        self.thread = _Thread()
        self.kinds = TaskKinds()
        self._in_context = ContextVar("task", default=TaskState("unknown"))  # noqa: B039
        self.set = self._in_context.set
        self.reset = self._in_context.reset

    def get(self) -> TaskState:
        """Return the task that is running."""
        named = self._in_context.get()
        own = ancestor = self.thread.task
        if own is None or own is named or not self.sees_through_contexts:
            return named
        while ancestor is not None and ancestor is not named:
            ancestor = ancestor.parent
        return own if ancestor else named


current = _CurrentTask()


def start(cassette: Cassette) -> None:
    """Begin a case, or the import of the target."""
    current.sees_through_contexts = cassette.version > 1
    current.kinds = TaskKinds(cassette.tasks)
    current.set(TaskState(""))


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
        current.thread.task = task
        inside_call.set(is_inside_call)
        return function(*args, **kwargs)

    return run_as_task


def _real_work(work: Any, args: tuple[Any, ...]) -> Any:
    """Return the function that will run, where `work` only passes arguments or a context on to it."""
    while current.sees_through_contexts:
        if isinstance(work, partial):
            work, args = work.func, (*work.args, *args)
        elif args and isinstance(getattr(work, "__self__", None), Context):
            work, args = args[0], args[1:]
        else:
            break
    return work


def _name_pool_tasks(patches: Patches, module: Any) -> None:
    @patches.wrap(module.ThreadPoolExecutor, "submit")
    def submit(original: Any, pool: Any, work: Any, /, *args: Any, **kwargs: Any) -> Any:
        instance = getattr(work, "__self__", None)
        label = _label(instance, work, *args, *kwargs.values())
        current.get().submitted_label = label
        if not _runs_in_other_interpreters(pool):
            work = _as_new_task(work, _real_work(work, args))
        future = original(pool, work, *args, **kwargs)
        _set_sort_key(future, label)
        return future


def _runs_in_other_interpreters(pool: Any) -> bool:
    """Such a pool pickles its work, and nothing of evalkit's is in the interpreter that runs it."""
    module = sys.modules.get("concurrent.futures.interpreter")
    return module is not None and isinstance(pool, module.InterpreterPoolExecutor)


def _name_asyncio_tasks(patches: Patches, asyncio: Any) -> None:
    @patches.wrap(asyncio.BaseEventLoop, "create_task")
    def create_task(original: Any, loop: Any, coro: Any, **options: Any) -> Any:
        if options.get("context") is None:
            context = copy_context()
            context.run(current.set, current.get().new_child(coro))
            options["context"] = context
        elif current.sees_through_contexts and loop.is_running():  # `asyncio.run` goes on as its caller
            with suppress(RuntimeError):  # the context is the caller's own, and in use
                options["context"].run(current.set, current.get().new_child(coro))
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
