"""What every format says about a suite's variants."""

from collections import defaultdict
from collections.abc import Iterator

from evalkit.compare.side_by_side import SideBySide, VariantReport
from evalkit.metric_kinds import in_table_order
from evalkit.model import SuiteReport
from evalkit.report import outline
from evalkit.report.label_notes import model_labels_note
from evalkit.report.metric_table import MetricRow, MetricTable, format_mean, metric_table
from evalkit.report.next_steps import Step, case_flag, steps_to_label
from evalkit.report.tag_table import fallen_tags
from evalkit.text import as_json, clip, count_of, shell_word, suite_command

_HEADINGS = ("metric", "variant", "mean", "change", "95% interval", "up/same/down", "p (Holm)", "")
_CHANGE_CELLS = 5  # from "change" on
_VALUE_WIDTH = 60
_MAX_IDS_NAMED = 5


def headline(report: VariantReport) -> str:
    """Say in a few words what was compared, and whether that went well."""
    cases = sum(len(suite.reports[0].cases) for suite in report.suites)
    left_out = sum(len(suite.left_out) for suite in report.suites)
    text = f"Compared {len(report.suites[0].reports)} variants on {count_of(cases - left_out, 'case')}"
    if left_out:
        return f"{text}, and could not compare {left_out:,}"
    failed = dict.fromkeys(each.suite.variant for each in report.reports if not each.ok)
    return f"{text}; failed: {', '.join(failed)}" if failed else text


def variant_lines(suite: SideBySide) -> list[tuple[str, str]]:
    """Return each variant's name, with its overrides and how many of its outputs differ from the base's."""
    lines = []
    for report in suite.reports:
        overrides = report.suite.overrides.items()
        text = ", ".join(f"{name} = {clip(as_json(value), _VALUE_WIDTH)}" for name, value in overrides)
        cases = [case for case in report.cases if case.id not in suite.left_out]
        count = sum(any(each.diff or each.view_diff for each in case.recordings) for case in cases)
        fact = f"another output in {count:,} of {count_of(len(cases), 'case')}" if cases else "not compared"
        lines.append(
            (report.suite.variant, f"{text or 'as written'} · {fact if report.compared else 'the base'}")
        )
    return lines


def variant_table(suite: SideBySide) -> MetricTable:
    """Return one table of every variant's means, and of their changes from the base's."""
    tables = [metric_table(report) for report in suite.reports]
    rows = []
    for metric in in_table_order({row.metric for table in tables for row in table.rows}):
        changes = [abs(report.shifts[metric].change) for report in suite.reports if metric in report.shifts]
        least_change = min(filter(None, changes), default=0)
        for report, table in zip(suite.reports, tables, strict=True):
            mean = report.means.get(metric)
            mean_text = "unknown" if mean is None else format_mean(metric, mean, change=least_change)
            row = _change_row(metric, report, table)
            rows.append(row._replace(cells=[report.suite.variant, mean_text, *row.cells[-_CHANGE_CELLS:]]))
    return MetricTable(_HEADINGS, rows, has_changes=True)


def _change_row(metric: str, report: SuiteReport, table: MetricTable) -> MetricRow:
    for row in table.rows if table.has_changes else ():
        if row.metric == metric:
            return row
    shift = report.shifts.get(metric)
    return MetricRow(
        metric, ["", "", f"0/{shift.ties}/0", "", "unchanged"] if shift else [""] * _CHANGE_CELLS
    )


def failures(suite: SideBySide) -> Iterator[str]:
    """Yield a line for the failed cases of each variant and verdict, and for each mean that fails."""
    for report in suite.reports:
        by_verdict = defaultdict(list)
        for case in outline.worst_first((case for case in report.cases if case.failed), [report]):
            by_verdict[case.verdict].append(case)
        for verdict, cases in by_verdict.items():
            ids = ", ".join(case.id for case in cases[:_MAX_IDS_NAMED])
            if len(cases) > _MAX_IDS_NAMED:
                ids += ", …"
            reasons = outline.reasons_line(cases[0])
            yield f"{report.suite.variant}: {len(cases):,} {verdict} ({ids}): {reasons}"
        yield from (f"{report.suite.variant}: {failure}" for failure in report.failures)


def warnings(suite: SideBySide) -> list[str]:
    """Return the variants' warnings. One that not all of them have starts with the variant's name."""
    lines = []
    for report in suite.reports:
        lines += [f"{report.suite.variant}: {line}" for line in fallen_tags(report)]
        for warning in report.warnings:
            is_common = all(warning in other.warnings for other in suite.reports)
            lines.append(warning if is_common else f"{report.suite.variant}: {warning}")
        if report.unlabelled_share and report.compared and any(case.unlabelled for case in report.cases):
            entered = count_of(sum(len(case.unlabelled) for case in report.cases), "result")
            lines.append(f"{report.suite.variant}: {entered} without a label entered the top 10.")
        if note := model_labels_note(case.case for case in report.cases):
            lines.append(note)
    return list(dict.fromkeys(lines))


def next_steps(report: VariantReport) -> list[Step]:
    """Return the commands that would complete the comparison."""
    steps = []
    for each in report.reports:
        name = shell_word(each.suite.name)
        if any(case.verdict == "stale" for case in each.cases):
            steps.append((f"evalkit record {name} --missing", "record the calls that cassettes lack"))
        for case in [case for case in each.cases if case.verdict == "error"][:1]:
            steps.append((f"evalkit replay {name} {case_flag(case)}", "look at one error"))
        if any(case.status == "needs-judge" for case in each.cases):
            steps.append((suite_command("judge", each.suite), "score the outputs that need a model"))
        steps += steps_to_label(each)
    return list(dict.fromkeys(steps))
