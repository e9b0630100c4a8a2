"""Words the warning on files that cases read and git does not track, for `record` and for reports."""

from collections.abc import Iterator, Sequence

from evalkit.model import Run
from evalkit.text import count_of, escape_controls

_NAMES_SHOWN = 8


def untracked_remarks(runs: Sequence[Run]) -> Iterator[str]:
    """Yield one remark on the runs' untracked files, if they have any."""
    names = sorted({name for run in runs for name in run.untracked_files})
    if not names:
        return
    listed = escape_controls(", ".join(names[:_NAMES_SHOWN]))
    if len(names) > _NAMES_SHOWN:
        listed += f" and {len(names) - _NAMES_SHOWN:,} more"
    cases = count_of(sum(bool(run.untracked_files) for run in runs), "case")
    yield (
        f"{cases} read files that git does not track, so CI will not have them: {listed}. "
        "Commit what is data. A cache hides the code that fills it: delete it, and record again."
    )
