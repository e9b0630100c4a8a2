"""A suite's means and their changes, as the table that every format shows."""

from typing import Literal, NamedTuple

from evalkit.metric_kinds import COST, MAX_DECIMALS, decimals_of, improvement, is_size, worth_showing
from evalkit.model import Shift, Suite, SuiteReport

_COST_DIGITS = 3  # significant ones
_SMALLEST_P_SHOWN = 0.001
_MEAN_HEADINGS = ("metric", "mean")
_CHANGE_HEADINGS = ("metric", "before", "now", "change", "95% interval", "up/same/down", "p (Holm)", "")


class MetricRow(NamedTuple):
    """One metric's row. In a table with changes, the last cell says what the significance test found."""

    metric: str
    cells: list[str]  # one for each heading after the first
    significant_change: Literal["better", "worse", "higher", "lower"] | None = None


class MetricTable(NamedTuple):
    """The table's text, with the facts that a format chooses its layout and colours by."""

    headings: tuple[str, ...]
    rows: list[MetricRow]
    has_changes: bool


def metric_table(suite_report: SuiteReport) -> MetricTable:
    """Return the suite's means as a table. It has columns for their changes only if a metric moved."""
    shifts = suite_report.shifts
    telling = worth_showing(suite_report.means)
    means = {}
    for metric, mean in suite_report.means.items():
        has_moved = metric in shifts and shifts[metric].finding != "unchanged"
        if has_moved or metric in telling:
            means[metric] = mean
    if all(shift.finding == "unchanged" for shift in shifts.values()):
        rows = [MetricRow(metric, [format_mean(metric, mean)]) for metric, mean in means.items()]
        return MetricTable(_MEAN_HEADINGS, rows, has_changes=False)

    rows = []
    for metric, mean in means.items():
        if metric in shifts:
            rows.append(_change_row(metric, shifts[metric], suite_report.suite))
        else:
            rows.append(MetricRow(metric, ["", format_mean(metric, mean), "", "", "", "", ""]))
    return MetricTable(_CHANGE_HEADINGS, rows, has_changes=True)


def format_mean(metric: str, value: float, *, signed: bool = False, change: float = 0) -> str:
    """Write a mean or its change with the metric's decimals, or with more if `change` needs them to show."""
    decimals = decimals_of(metric)
    smallest = [change]
    if metric == COST:
        smallest.append((change or value) / 10 ** (_COST_DIGITS - 1))
    while decimals < MAX_DECIMALS and any(0 < abs(size) < 10**-decimals for size in smallest):
        decimals += 1
    rounded = round(value, decimals) + 0  # adding 0 turns -0.0 into 0.0
    sign = "+" if signed else ""
    return f"{rounded:{sign},.{decimals}f}"


def _change_row(metric: str, shift: Shift, suite: Suite) -> MetricRow:
    before = format_mean(metric, shift.before, change=shift.change)
    after = format_mean(metric, shift.after, change=shift.change)
    counts = f"{shift.wins}/{shift.ties}/{shift.losses}"
    if shift.finding == "unchanged":
        return MetricRow(metric, [before, after, "", "", counts, "", "unchanged"])

    change = format_mean(metric, shift.change, signed=True, change=shift.change)
    ends = [format_mean(metric, end, signed=True, change=shift.change) for end in shift.interval or ()]
    cells = [before, after, change, " to ".join(ends), counts, format_p(shift.p_holm)]
    if shift.finding == "too few cases":
        return MetricRow(metric, [*cells, "too few cases to tell"])
    if shift.finding == "not significant":
        return MetricRow(metric, [*cells, "not significant"])
    direction = _direction(metric, shift.change, suite)
    return MetricRow(metric, [*cells, f"significantly {direction}"], significant_change=direction)


def format_p(p: float) -> str:
    """Write a p-value."""
    if p < _SMALLEST_P_SHOWN:
        return f"<{_SMALLEST_P_SHOWN}"
    return f"{p:.3f}"


def _direction(metric: str, change: float, suite: Suite) -> Literal["better", "worse", "higher", "lower"]:
    if is_size(metric):
        return "higher" if change > 0 else "lower"
    return "better" if improvement(metric, change, suite) > 0 else "worse"
