"""What the replay's clock knows of real time: whether waits must take it, and whether it has had a part."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


class Pace:
    """The part of the clock that hears of work which it cannot hurry."""

    def reset(self) -> None:
        """Forget all such work."""
        self.met_real_time = False  # something of this case took real time, which the clock does not show
        self._has_drifted = False  # real time, or a skew, has moved the clock in this case
        self._paced = False
        self._forked_while_paced = False
        self._outside_work: list[Callable[[], bool]] = []
        self._chores: list[Callable[[], bool]] = []

    def keep_real_pace(self) -> None:
        """Make all later waits take as long as they say, since something live may end them."""
        self.met_real_time = True
        self._paced = True

    def keep_real_pace_while(self, is_at_work: Callable[[], bool]) -> None:
        """Make waits take as long as they say, until something outside this process stops working."""
        self.met_real_time = True
        self._outside_work.append(is_at_work)

    def stand_still_while(self, is_at_work: Callable[[], bool]) -> None:
        """Let no time pass, as for computing, while a thread is blocked on this work of another process."""
        self._chores.append(is_at_work)

    def drift(self) -> None:
        """Hear that the program has waited in real time, so that the case's times differ from run to run."""
        self.met_real_time = True
        self._has_drifted = True

    @contextmanager
    def restoring_pace(self) -> Iterator[None]:
        """Take back any `keep_real_pace` of the block, at its end."""
        was_paced, met_real_time = self._paced, self.met_real_time
        yield
        if self._paced and not was_paced:
            self._paced, self.met_real_time = False, met_real_time

    def is_paced(self) -> bool:
        """Return whether waits take real time."""
        for is_at_work in list(self._outside_work):  # other threads may add to it, or take from it
            if not is_at_work():
                with suppress(ValueError):
                    self._outside_work.remove(is_at_work)
        return self._paced or bool(self._outside_work)

    def is_exact(self) -> bool:
        """Return whether every replay of this case has read the same times so far."""
        return not (self._has_drifted or self.is_paced())
