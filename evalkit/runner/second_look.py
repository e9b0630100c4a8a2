"""Runs a case again, alone, where real time may be to blame for what it did.

A case in which another program got its answers is on the real clock, so a busy machine can make it miss a
deadline or lose a race. A change in the code does the same every time, and is never explained away.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from evalkit.model import Run

# Says whether a run differs from what is expected of its case, or returns None where nothing is.
Differs: TypeAlias = Callable[[Run], bool | None]

_RUNS_TO_CLEAR = 2  # in a row, so that a case that now fails every other time seldom gets through
_STRAYS_TO_CONFIRM = 3  # a lost race or a missed answer can happen even alone, if others use the machine
_ENOUGH_CONFIRMED = 3  # then something has changed, and running all the others alone would take long


class Attempt(NamedTuple):
    """One run of a case, with what is known of the part that real time had in it."""

    run: Run
    is_timed: bool = False  # its result may depend on how busy the machine was
    has_strayed: bool = False  # see `PaceFacts`


def settled_runs(
    attempts: Iterable[Attempt], run_alone: Callable[[str], Attempt], differs: Differs | None
) -> Iterator[Run]:
    """Yield a run for each attempt. `run_alone` gets a case's id, once all the attempts are over."""
    doubtful = []
    for attempt in attempts:
        if attempt.is_timed and _is_amiss(attempt, differs):
            doubtful.append(attempt.run)
        else:
            yield attempt.run

    confirmed = 0
    for run in sorted(doubtful, key=lambda run: run.case):
        if confirmed < _ENOUGH_CONFIRMED:
            run, is_confirmed = _look_again(run.case, run_alone, differs)
            confirmed += is_confirmed
        yield run


def _look_again(case: str, run_alone: Callable[[str], Attempt], differs: Differs | None) -> tuple[Run, bool]:
    """Return the run to believe, and whether it too is amiss."""
    clear_runs = 0
    strays = 0
    while True:
        attempt = run_alone(case)
        if _is_amiss(attempt, differs):
            clear_runs = 0
            strays += attempt.has_strayed
            if not attempt.has_strayed or strays == _STRAYS_TO_CONFIRM:
                return attempt.run, True
        else:
            clear_runs += 1
            if clear_runs == _RUNS_TO_CLEAR:
                return attempt.run, False


def _is_amiss(attempt: Attempt, differs: Differs | None) -> bool:
    run = attempt.run
    answer = differs(run) if differs else None
    if answer is None:
        return attempt.has_strayed or bool(run.error or run.stale)
    return answer
