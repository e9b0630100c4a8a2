"""What every report says about labels that are missing, and about those that a model gave."""

from collections.abc import Iterable

from evalkit.compare.label_coverage import count_unlabelled_that_left, model_share
from evalkit.model import Case, Suite, SuiteReport
from evalkit.text import count_of, shell_word

_LEAST_SHARE_SHOWN = 0.01


def label_command(suite: Suite) -> str:
    """Return the command that labels the results of a suite and of its variants."""
    return f"evalkit label {shell_word(suite.table_name)}"


def unlabelled_notes(report: SuiteReport) -> list[str]:
    """Say how much of the rankings has no label, and how to mend that."""
    notes = []
    if report.unlabelled_share:
        note = f"{report.unlabelled_share:.0%} of the top 10 results have no label and count as not relevant"
        if entered := sum(len(case.unlabelled) for case in report.cases):
            note += f"; {entered:,} of them newly entered it"
        notes.append(f"{note}.")
    if left := count_unlabelled_that_left(report):
        notes.append(f"{count_of(left, 'result')} with no label left the top 10, so a fall may be hidden.")
    if notes:
        notes[-1] += f" Run `{label_command(report.suite)}`."
    return notes


def model_labels_note(cases: Iterable[Case | None]) -> str | None:
    """Say what share of these cases' labels is a model's, if any is."""
    share = model_share(cases)
    if not share:
        return None
    shown = f"{share:.0%}" if share >= _LEAST_SHARE_SHOWN else "Under 1%"
    return f"{shown} of the labels are model-labelled."
