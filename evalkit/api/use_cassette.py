"""`use_cassette`: replays or records the calls of a block of code, in the caller's own process."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, TypeVar, cast, get_args

from evalkit.capture.blocks.block import Block
from evalkit.capture.blocks.sessions import BlockPlayer
from evalkit.capture.mode import RecordMode
from evalkit.cassette import store
from evalkit.cassette.calls import Cassette, Request
from evalkit.errors import CassetteMismatch, EvalkitError
from evalkit.model import Finding, Run
from evalkit.project.lone_cassettes import suite_for

Record: TypeAlias = Literal["none", "missing", "all"]
Function = TypeVar("Function", bound=Callable[..., Any])

default_record: Record = "none"  # `pytest --record-cassettes` sets it


def use_cassette(
    path: str | os.PathLike[str],
    record: Record | None = None,
    *,
    allow_unplayed: bool = False,
    **settings: Any,
) -> "TestCassette":
    """Return a context manager and decorator, sync or async, that answers calls from the cassette at `path`.

    `record` is "none", "missing" (send and store the calls that it lacks) or "all". The default is "none",
    or what `pytest --record-cassettes` says. `settings` are `allow`, `engines`, `ignore_request`, `secrets`
    and `not_secrets`, as a suite has them. A call that the cassette lacks raises `CassetteMismatch` at the
    end of the block. So does a recorded call that is not made, unless `allow_unplayed` is set.
    """
    if not isinstance(path, str | os.PathLike):
        raise EvalkitError('use_cassette needs a path, as in @use_cassette("cassettes/search.yaml")')
    if record not in (None, *get_args(Record)):
        raise EvalkitError(f'record must be "none", "missing" or "all", and not {record!r}')
    return TestCassette(Path(os.path.abspath(path)), record, allow_unplayed, settings)


class TestCassette:
    """A cassette in use by a test."""

    __test__ = False  # pytest would take it for a class of tests

    def __init__(
        self, path: Path, record: Record | None, allow_unplayed: bool, settings: dict[str, Any]
    ) -> None:
        self.path = path
        self._record = record
        self._allow_unplayed = allow_unplayed
        self._suite = suite_for(path, settings)
        self._old: Cassette | None = None
        self._block: Block | None = None

    @property
    def requests(self) -> list[Request]:
        """The requests that have been made, in their order and without their secrets."""
        return self._block.session.requests() if self._block else []

    @property
    def unplayed(self) -> list[Request]:
        """The recorded requests that have not been made. There are none while recording."""
        if self._block and isinstance(self._block.session, BlockPlayer):
            return [call.request for call in self._block.session.unplayed()]
        return []

    @property
    def is_absent(self) -> bool:
        """Whether it is to be replayed, and has no file."""
        return self._old is None and self._block is not None and not self._block.session.live

    def open(self) -> None:
        """Begin to answer this process's calls."""
        record = self._record or default_record
        old = store.load(self.path) if os.path.lexists(self.path) else None
        mode = None if record == "none" else RecordMode(reuse=record == "missing")
        self._block = Block(self._suite, old or Cassette(), mode)
        self._old = old

    def misses(self) -> str | None:
        """Describe the calls so far that the cassette does not cover, if there are any."""
        assert self._block
        return self._describe(self._block.misses())

    def close(self, *, has_failed: bool, may_pass: bool) -> str | None:
        """Undo every patch, store what was recorded, and describe the calls that were not covered.

        The recording of a block that has failed replaces no cassette. Unless its test may still pass, the
        calls that it did not get to are not described, since that would hide why it ended.
        """
        assert self._block
        misses = self._block.close()
        session = self._block.session
        if not (isinstance(session, BlockPlayer) or misses or (has_failed and self._old)):
            from evalkit.recording.blocks import store_recording  # a replay is spared that import

            store_recording(self.path, self._old, session)
        if isinstance(session, BlockPlayer) and not misses:
            misses = session.lost_calls(may_leave_calls=self._allow_unplayed or not may_pass)
        return self._describe(misses)

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        __tracebackhide__ = True
        is_catchable = isinstance(error, Exception) and not _ends_test(error)  # as by `pytest.raises`
        message = self.close(has_failed=error is not None, may_pass=error is None or is_catchable)
        if message and not isinstance(error, KeyboardInterrupt):
            raise CassetteMismatch(message)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        __tracebackhide__ = True
        self.__exit__(kind, error, traceback)

    def __call__(self, function: Function) -> Function:
        """Return a function that runs with this cassette each time that it is called."""
        import inspect  # a `with` block is spared it

        def run(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        async def run_async(*args: Any, **kwargs: Any) -> Any:
            with self:
                return await function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Any:
            with self:
                return (yield from function(*args, **kwargs))

        if inspect.isclass(function) or inspect.isasyncgenfunction(function):
            raise EvalkitError(
                f"use_cassette cannot decorate {function.__name__}, since it would end before that has run. "
                "Use `with`, or `@pytest.mark.cassette` for a class of tests."
            )
        if inspect.iscoroutinefunction(function):
            return cast(Function, wraps(function)(run_async))
        return cast(Function, wraps(function)(generate if inspect.isgeneratorfunction(function) else run))

    def _describe(self, misses: list[Finding]) -> str | None:
        if not misses:
            return None
        from evalkit.compare.diff import with_request_changes  # a test that passes is spared these
        from evalkit.report.commands.use_cassette import describe_misses

        assert self._block
        session = self._block.session
        hints = tuple(session.advice()) if isinstance(session, BlockPlayer) else ()
        run = with_request_changes(Run("", findings=tuple(self._block.without_secrets(misses)), hints=hints))
        return describe_misses(self.path, run, live=session.live, exists=self._old is not None)


def _ends_test(error: BaseException) -> bool:
    return isinstance(error, AssertionError) or type(error).__name__ == "SkipTest"
