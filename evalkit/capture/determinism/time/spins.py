"""Lets time pass for a loop that waits without blocking: one that reads the clock, or sleeps for no time.

Each turn of such a loop takes longer and longer, so it ends. When that starts depends only on the program's
text: a loop that can only be waiting is hurried soon, and one that may be at work is left alone for long.
"""

from functools import cache
from types import FrameType
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from evalkit.capture.libraries import CLIENT_LIBRARIES

if TYPE_CHECKING:
    from evalkit.capture.determinism.time.while_loops import WhileLoop

_Function: TypeAlias = tuple[str, int]  # its file and its first line

_MAX_DOUBLINGS = 20


class _Growth(NamedTuple):
    """How the turns of a loop get longer."""

    steady_turns: int
    turns_per_doubling: int

    def doublings(self, turns: int) -> int:
        doublings = (turns - self.steady_turns) // self.turns_per_doubling
        return min(max(doublings, 0), _MAX_DOUBLINGS)


_ONLY_WAITS = _Growth(20, 10)
_MAY_WAIT = _Growth(10_000, 500)
_ANY_CODE = _Growth(100_000, 5_000)


class Spin:
    """One task's readings of the clock, or its sleeps of no length, since time last passed for it."""

    def __init__(self) -> None:
        self._turns = 0
        self._turns_by_loop: dict[tuple[_Function, WhileLoop], int] = {}

    def count_reading(self, caller: FrameType) -> int:
        """Count a reading of the clock, and return how many times its length is doubled."""
        loop = self._count(caller)
        doublings = _ANY_CODE.doublings(self._turns)
        if loop is None or caller.f_lineno not in loop.deadline_lines:
            return doublings
        growth = _ONLY_WAITS if loop.has_one_way_out else _MAY_WAIT
        return max(growth.doublings(self._count_in(caller, loop)), doublings)

    def count_sleep(self, caller: FrameType) -> int:
        """Count a sleep of no length, and return how many times its length is doubled."""
        frame = _program_frame(caller)
        loop = self._count(frame)
        if loop is None:
            return _ANY_CODE.doublings(self._turns)
        growth = _ONLY_WAITS if loop.is_idle else _MAY_WAIT
        return growth.doublings(self._count_in(frame, loop))

    def _count(self, frame: FrameType) -> "WhileLoop | None":
        """Count a turn. Return the loop that it is in, unless there have been too few to ask."""
        self._turns += 1
        if self._turns <= _ONLY_WAITS.steady_turns:
            return None
        for function, loop in list(self._turns_by_loop):
            has_left = function == _function_of(frame) and frame.f_lineno not in loop.lines
            if has_left:  # it starts afresh, so that its next deadline is not overshot
                del self._turns_by_loop[function, loop]
        return _loop_around(frame)

    def _count_in(self, frame: FrameType, loop: "WhileLoop") -> int:
        key = (_function_of(frame), loop)
        self._turns_by_loop[key] = self._turns_by_loop.get(key, 0) + 1
        return self._turns_by_loop[key]


def is_busy_waiting(frame: FrameType) -> bool:
    """Return whether a thread, at this frame, is in a loop that does nothing until something happens."""
    loop = _loop_around(_program_frame(frame))
    return loop is not None and loop.is_idle


def _program_frame(frame: FrameType) -> FrameType:
    """Return the innermost frame that is not Python's own, evalkit's or a client's."""
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in CLIENT_LIBRARIES:
        frame = frame.f_back
    return frame


def _function_of(frame: FrameType) -> _Function:
    return frame.f_code.co_filename, frame.f_code.co_firstlineno


def _loop_around(frame: FrameType) -> "WhileLoop | None":
    return _loop_at(*_function_of(frame), frame.f_lineno or 0)


@cache
def _loop_at(file: str, function_line: int, line: int) -> "WhileLoop | None":
    """Return the `while` loop that a line is directly in. A file is parsed only if there may be one."""
    import linecache

    lines = linecache.getlines(file)
    if not any(text.lstrip().startswith("while") for text in lines[function_line - 1 : line]):
        return None
    from evalkit.capture.determinism.time import while_loops

    return while_loops.find("".join(lines), line)
