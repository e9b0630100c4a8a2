"""What `evalkit ablate` prints: what each engine is worth, for a terminal or as JSON."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from evalkit.compare.label_coverage import model_share
from evalkit.inspection.ablation import UNCHANGED, Ablation, Outage, Worth
from evalkit.metric_kinds import kind_of
from evalkit.model import Finding, Json
from evalkit.report.json_report import dumps
from evalkit.report.label_notes import model_labels_note
from evalkit.report.metric_table import format_mean
from evalkit.report.style import Style
from evalkit.text import clip, count_of, escape_controls

SCHEMA = "evalkit-ablation/1"
_UNRECORDED_WORDS = {
    "not_recorded": "never recorded",
    "request_changed": "never recorded in this form",
    "escaped": "blocked",
}
_TEXT_COLUMNS = 2  # the engine and the fault; the other columns hold numbers
_MAX_CASES_NAMED = 5
_ENGINE_WIDTH = 40
_CASE_WIDTH = 60
_MESSAGE_WIDTH = 200


def render(ablations: Sequence[Ablation], style: Style, *, full: bool = False) -> str:
    """Return each suite's table of outages and its ranking of engines. `full` names every case."""
    sections = ["\n".join(_suite_lines(ablation, style, full)) for ablation in ablations]
    return "\n\n".join(sections)


def render_json(ablations: Sequence[Ablation]) -> str:
    """Return the same findings as one JSON object."""
    suites = {}
    for ablation in ablations:
        suites[ablation.suite.name] = {
            "cases": ablation.cases,
            "means": ablation.means,
            "ranked_by": ablation.ranked_by,
            "engines": [_engine_as_json(worth) for worth in ablation.engines],
            "skipped": ablation.skipped,
            "model_labelled_share": model_share(ablation.suite.cases),
        }
    return dumps({"schema": SCHEMA, "suites": suites})


def _engine_as_json(worth: Worth) -> dict[str, Json]:
    return {
        "engine": worth.engine,
        "rank": worth.rank,
        "loss": worth.loss,
        "cases": worth.cases,
        "faults": {outage.fault: _outage_as_json(outage) for outage in worth.outages},
    }


def _outage_as_json(outage: Outage) -> dict[str, Json]:
    unrecorded = {}
    for case_id, findings in outage.unrecorded.items():
        unrecorded[case_id] = [_call_as_json(finding) for finding in findings]
    return {
        "changes": {name: shift._asdict() for name, shift in outage.shifts.items()},
        "changed": outage.changed,
        "crashed": outage.crashed,
        "lost": outage.lost,
        "unjudged": outage.unjudged,
        "unrecorded": unrecorded,
    }


def _call_as_json(finding: Finding) -> dict[str, Json]:
    return {"note": finding.note, "engine": finding.engine, "request": finding.message}


def _suite_lines(ablation: Ablation, style: Style, full: bool) -> list[str]:
    means = [f"{escape_controls(name)} {format_mean(name, mean)}" for name, mean in ablation.means.items()]
    facts = f"{count_of(ablation.cases, 'case')} · with every engine: {'  '.join(means)}"
    lines = [f"{style(escape_controls(ablation.suite.name), 'bold')}  {style(facts, 'dim')}"]
    if ablation.engines:
        lines += ["", *_table_lines(ablation, style), "  " + style(_legend(ablation), "dim"), ""]
        for worth in ablation.engines:
            lines += _engine_problem_lines(worth, style, full)
        lines += _ranking_lines(ablation, style)
    else:
        lines.append("  No case calls an engine.")
    if note := model_labels_note(ablation.suite.cases):
        lines.append(f"  {note}")
    if ablation.skipped:
        warning = "Left out, because they are stale or crash even when every engine answers"
        lines.append(f"{style('!', 'yellow')} {warning}: {_name_cases(ablation.skipped, full)}")
    return lines


def _table_lines(ablation: Ablation, style: Style) -> list[str]:
    # The space after a metric's name is above the mark that follows each of its changes.
    metric_headings = [f"{escape_controls(metric)} " for metric in ablation.means]
    headings = ["engine", "fault", *metric_headings, "changed", "crashed", "unrecorded"]
    rows = []
    for worth in ablation.engines:
        name = clip(worth.engine, _ENGINE_WIDTH)
        for outage in worth.outages:
            changes = [_change_cell(outage, metric) for metric in ablation.means]
            counts = [f"{len(cases):,}" for cases in (outage.changed, outage.crashed, outage.unrecorded)]
            rows.append([name, outage.fault, *changes, *counts])
            name = ""  # only an engine's first row names it

    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    lines = ["  " + style(_align(headings, widths), "dim")]
    for row in rows:
        lines.append("  " + _align(row, widths))
    return lines


def _align(cells: list[str], widths: list[int]) -> str:
    texts = map(str.ljust, cells[:_TEXT_COLUMNS], widths)
    numbers = map(str.rjust, cells[_TEXT_COLUMNS:], widths[_TEXT_COLUMNS:])
    return "  ".join([*texts, *numbers])


def _change_cell(outage: Outage, metric: str) -> str:
    shift = outage.shifts.get(metric)
    if shift is None:
        return "? "
    mark = "*" if shift.finding == "significant" else " "
    return format_mean(metric, shift.change, signed=True, change=shift.change) + mark


def _legend(ablation: Ablation) -> str:
    parts = ["Changes of the mean"]
    if ablation.has_crashes:
        parts.append("a crashed case counts as 0")
    if ablation.has_significant_changes:
        parts.append("* significant")
    if ablation.has_unknown_changes:
        parts.append("? not known")
    return "; ".join(parts) + "."


def _engine_problem_lines(worth: Worth, style: Style, full: bool) -> list[str]:
    """Describe each set of problems once, under all the faults that cause it."""
    faults_by_problems: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for outage in worth.outages:
        problems = tuple(_outage_problem_lines(outage, full))
        if problems:
            faults_by_problems[problems].append(outage.fault)

    lines = []
    for problems, faults in faults_by_problems.items():
        lines.append(style(f"{clip(worth.engine)}: {', '.join(faults)}", "yellow"))
        for problem in problems:
            lines.append(f"  {problem}")
        lines.append("")
    return lines


def _outage_problem_lines(outage: Outage, full: bool) -> list[str]:
    lines = []
    for case_ids in outage.crashes_by_exception():
        lines.append(f"crashes {_name_cases(case_ids, full)}")
        lines.append(f"  {clip(outage.crashed[case_ids[0]], _MESSAGE_WIDTH)}")
    if outage.lost:
        lines.append(f"fails {_name_cases(outage.lost, full)}")
    if outage.unjudged:
        lines.append(f"leaves no score to compare in {_name_cases(outage.unjudged, full)}")
    for example, case_ids in outage.fallbacks():
        call = f"a call to {clip(example.engine)} that was {_UNRECORDED_WORDS[example.note]}"
        lines.append(f"leads to {call}, so the means leave out {_name_cases(case_ids, full)}")
        lines.append(f"  {clip(example.message, _MESSAGE_WIDTH)}")
    return lines


def _ranking_lines(ablation: Ablation, style: Style) -> list[str]:
    metric = ablation.ranked_by
    lines = [style(f"Engines by the {_describe_loss(ablation)} when they fail", "bold")]
    names = [clip(worth.engine, _ENGINE_WIDTH) for worth in ablation.engines]
    width = max(map(len, names))
    for name, worth in zip(names, ablation.engines, strict=True):
        loss = "not known" if worth.loss is None else format_mean(metric, worth.loss)
        notes = style(", ".join(_engine_notes(worth, ablation)), "dim")
        lines.append(f"  {worth.rank or '?':>2}  {name:<{width}}  {loss:>7}  {notes}")
    return lines


def _describe_loss(ablation: Ablation) -> str:
    metric = ablation.ranked_by
    if metric == UNCHANGED:
        return "share of outputs that change or crash"
    if kind_of(metric, ablation.suite).better == "lower":
        return f"{escape_controls(metric)} added"
    return f"{escape_controls(metric)} lost"


def _engine_notes(worth: Worth, ablation: Ablation) -> list[str]:
    metric = ablation.ranked_by
    notes = [f"called in {count_of(worth.cases, 'case')}"]
    if worth.unrecorded_cases:
        notes.append(f"{len(worth.unrecorded_cases):,} of them unrecorded")

    findings = worth.findings(metric)
    if "significant" in findings and (worth.loss or 0) < 0:
        notes.append(f"significantly {kind_of(metric, ablation.suite).better or 'higher'} without it")
    elif "significant" in findings:
        notes.append("significant")
    elif "not significant" in findings:
        notes.append("not significant")
    elif "too few cases" in findings:
        notes.append("too few cases to tell")
    return notes


def _name_cases(case_ids: Iterable[str], full: bool) -> str:
    names = [clip(case_id, _CASE_WIDTH) for case_id in case_ids]
    count = count_of(len(names), "case")
    if not full and len(names) > _MAX_CASES_NAMED:
        names = [*names[:_MAX_CASES_NAMED], "…"]
    return f"{count}: {', '.join(names)}"
