"""Words the remark on what keeps a suite's cases from sharing a process."""

from collections.abc import Iterator, Sequence

from evalkit.model import Run
from evalkit.text import escape_controls

_DAY_LENGTH = len("2000-01-01")


def unshared_remarks(runs: Sequence[Run]) -> Iterator[str]:
    """Yield the reason of the first case to run that has one. Later cases may not have been looked at."""
    unshared = [run for run in runs if run.why_unshared]
    if unshared:
        first = min(unshared, key=lambda run: (run.recorded_at or "")[:_DAY_LENGTH])
        yield (
            f"Not all cases can share a process, since {escape_controls(first.why_unshared)}. "
            "A fresh process for each case is often 3 to 10 times slower."
        )
