"""Makes a suite's cases take turns, once one of them has started a server on a fixed port.

Cases that share the machine's network would otherwise fail to listen, or talk to each other's servers.
A case also gets a turn alone to learn whether it has changed a file of the real project.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Condition

from evalkit.errors import EvalkitError
from evalkit.runner.protocol import Outcome


class Turns:
    """Lets cases run side by side for as long as that is safe."""

    def __init__(self) -> None:
        self._are_needed = False
        self._running: list[Callable[[], None]] = []  # for each case, the function that ends it
        self._started = 0
        self._suspects = 0  # the cases that need a turn alone
        self._cleared_files: set[str] = set()
        self._changed = Condition()

    def run(self, run_case: Callable[[], Outcome], end_case: Callable[[], None], root: Path) -> Outcome:
        """Run a case of the project in `root`, and run it again alone where that is needed."""
        outcome = self._run(run_case, end_case)
        if self._cleared_files.issuperset(outcome.changed_files):
            return outcome
        from evalkit.runner.workspace import blame

        def run_again() -> Outcome:
            end_case()  # the import may be what writes
            return run_case()

        with self._alone(end_case):
            return blame.settle(outcome, root.resolve(), self._cleared_files, run_again)

    def _run(self, run_case: Callable[[], Outcome], end_case: Callable[[], None]) -> Outcome:
        """Run a case. If others beside it may have held its port, run it again alone."""
        try:
            with self._turn(end_case) as had_company:
                outcome = run_case()
                if outcome.took_port:
                    self._end_others(end_case)
                if not (self._are_needed and had_company()):
                    return outcome
        except EvalkitError:  # the import may have failed to listen, or have been ended
            with self._changed:
                self._changed.wait_for(lambda: self._are_needed or not self._running)
            if not (self._are_needed and had_company()):
                raise
        with self._turn(end_case):
            return run_case()

    def _end_others(self, own: Callable[[], None]) -> None:
        """End the other cases, which may be waiting for ever for a server that could not start."""
        with self._changed:
            self._are_needed = True
            for end_case in self._running:
                if end_case is not own:
                    end_case()

    @contextmanager
    def _alone(self, end_case: Callable[[], None]) -> Iterator[None]:
        with self._changed:
            self._suspects += 1
        try:
            with self._turn(end_case):
                yield
        finally:
            with self._changed:
                self._suspects -= 1
                self._changed.notify_all()

    @contextmanager
    def _turn(self, end_case: Callable[[], None]) -> Iterator[Callable[[], bool]]:
        """Wait for room. Yield a function that says whether another case has run beside this one."""
        with self._changed:
            self._changed.wait_for(lambda: not (self._running and (self._are_needed or self._suspects)))
            found_others = bool(self._running)
            self._running.append(end_case)
            self._started += 1
            number = self._started
        try:
            yield lambda: found_others or self._started > number
        finally:
            with self._changed:
                self._running.remove(end_case)
                self._changed.notify_all()
