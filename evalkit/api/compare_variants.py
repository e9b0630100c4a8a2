"""`compare --variant A --variant B`: replay a suite's variants, and compare each with the first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from evalkit import project
from evalkit.api.evaluation import Evaluation, evaluate, require_decided, require_known_gate, runnable
from evalkit.api.live import with_live_engines
from evalkit.cassette.repeats import recordings_of
from evalkit.compare.side_by_side import SideBySide, VariantReport
from evalkit.compare.significance import ALPHA, holm
from evalkit.compare.slices import slices_of
from evalkit.compare.summary import summarise
from evalkit.compare.verdicts import AnyGate
from evalkit.errors import EvalkitError
from evalkit.model import Comparison, Execution, Gate, Report, Result, Suite, SuiteReport
from evalkit.project.arguments import as_name_list
from evalkit.project.variants import DEFAULT
from evalkit.recording.variant_calls import has_fallen_behind
from evalkit.text import count_of, shell_word

_FALLEN_BEHIND = "the default has been recorded since, and has other answers to the calls that they share"


def compare_variants(
    variants: Sequence[str],
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    gate: Gate | None = None,
    live: Sequence[str] = (),
) -> VariantReport:
    """Compare each variant with the first, in the suites that have them all. It writes nothing.

    `report.ok` depends on errors, stale cassettes and limits, unless `gate` holds the others to the first.
    """
    require_known_gate(gate)
    variants = list(dict.fromkeys(as_name_list(variants, "variants")))
    if len(variants) < 2:
        other = shell_word(variants[0]) if variants not in ([], [DEFAULT]) else "NAME"
        raise EvalkitError(
            f"name two or more variants to compare.\nRun: evalkit compare --variant default --variant {other}"
        )
    loaded = _suites_with_all(project.load(root, suites, variants), variants)
    selected = project.select(loaded, cases, tags=tags)
    evaluations = runnable([Evaluation(suite, chosen, gate=gate or "limits") for suite, chosen in selected])
    by_suite = defaultdict(list)
    for evaluation in with_live_engines(evaluations, live, execution):
        by_suite[evaluation.suite.table_name].append(evaluation)
    report = VariantReport(tuple(_side_by_side(group, execution) for group in by_suite.values()))
    require_decided(Report(report.reports))
    return report


def _suites_with_all(loaded: Sequence[Suite], variants: Sequence[str]) -> list[Suite]:
    names = [suite.table_name for suite in loaded]
    suites = [suite for suite in loaded if names.count(suite.table_name) == len(variants)]
    if not suites:
        raise EvalkitError(f"no suite has all of the variants {', '.join(variants)}. Compare those of one.")
    return suites


def _side_by_side(evaluations: Sequence[Evaluation], execution: Execution) -> SideBySide:
    first, *others = evaluations
    (base,) = evaluate([first], execution, isolate=True).suites
    results = {case.id: _as_entry(case) for case in base.cases if case.result and not case.is_unusable}
    compared = evaluate([other._replace(baseline=results) for other in others], execution, isolate=True)
    reports = [_with_fair_cases(report) for report in (base, *compared.suites)]

    left_out = {case.id for report in reports for case in report.cases if case.is_unusable}
    reports = [_without(left_out, report, first.gate if report.compared else "limits") for report in reports]
    sliced = [_with_slices(left_out, report, len(others)) for report in _corrected_for_several(reports)]
    return SideBySide(tuple(sliced), tuple(sorted(left_out)))


def _with_slices(left_out: set[str], report: SuiteReport, variants: int) -> SuiteReport:
    usable = [case for case in report.cases if case.id not in left_out]
    return report._replace(tags=slices_of(usable, report.shifts, report.suite, variants=variants))


def _as_entry(case: Comparison) -> Result:
    return Result.of_recordings([each.result for each in case.recordings if each.result])


def _with_fair_cases(report: SuiteReport) -> SuiteReport:
    """Mark the cases as stale in which the engines' answers differ, and not only the overrides."""
    recordings = recordings_of(report.suite)

    def checked(case: Comparison) -> Comparison:
        if case.is_unusable or not any(has_fallen_behind(each, case.id) for each in recordings):
            return case
        return case._replace(verdict="stale", failed=True, reasons=(_FALLEN_BEHIND,))

    return report._replace(cases=tuple(map(checked, report.cases)))


def _without(left_out: set[str], report: SuiteReport, gate: AnyGate | None) -> SuiteReport:
    """Return the report with figures that leave out these cases, so that all variants' are of the same."""
    usable = [case for case in report.cases if case.id not in left_out]
    if left_out:
        summary = summarise(report.suite, usable, compared=report.compared, gate=gate)
        report = report._replace(means=summary.means, shifts=summary.shifts, failures=summary.failures)
    return report._replace(warnings=(*report.warnings, *_gaps(report, usable)))


def _gaps(report: SuiteReport, cases: Sequence[Comparison]) -> Iterator[str]:
    """Yield a warning for each metric that a case has on one side only, since their means then differ."""
    pairs = [(case.before.metrics, case.metrics) for case in cases if case.before]
    for metric in sorted({name for before, after in pairs for name in (*before, *after)}):
        count = sum((metric in before) != (metric in after) for before, after in pairs)
        if count:
            yield f"The change of {metric} leaves out {count_of(count, 'case')}, in which one side lacks it."


def _corrected_for_several(reports: Sequence[SuiteReport]) -> tuple[SuiteReport, ...]:
    """Correct each metric's p for the number of variants, each of which is one more chance to be lucky."""
    all_shifts = [dict(report.shifts) for report in reports]
    for metric in {metric for shifts in all_shifts for metric in shifts}:
        tested = [shifts for shifts in all_shifts if metric in shifts]
        for shifts, p in zip(tested, holm([shifts[metric].p_holm for shifts in tested]), strict=True):
            shifts[metric] = shifts[metric]._replace(p_holm=p)
            if shifts[metric].finding == "significant" and p > ALPHA:
                shifts[metric] = shifts[metric]._replace(finding="not significant")
    return tuple(report._replace(shifts=shifts) for report, shifts in zip(reports, all_shifts, strict=True))
