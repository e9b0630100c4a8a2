"""A suite's comparisons, taken together. It needs nothing else, so parts of a run can be joined."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import fsum

from evalkit.compare.significance import shifts
from evalkit.compare.verdicts import AnyGate, gate_for
from evalkit.grade.audit import stray_labels
from evalkit.grade.ranking import TOP, key_texts, ranked_list
from evalkit.metric_kinds import COMPARED_DECIMALS, format_metric, is_quality
from evalkit.model import Comparison, Shift, Suite, SuiteReport


def summarise(
    suite: Suite, cases: Sequence[Comparison], *, compared: bool, gate: AnyGate | None
) -> SuiteReport:
    values: dict[str, list[float]] = defaultdict(list)
    pairs: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for case in cases:
        for name, value in case.metrics.items():
            values[name].append(value)
        if case.verdict not in ("error", "stale"):  # their outputs say nothing about the change
            for name, pair in case.changes.items():
                pairs[name].append(pair)
    order = sorted(values, key=lambda name: not is_quality(name))

    shifted = shifts({name: pairs[name] for name in order if name in pairs})
    gates = {gate_for(case.case, suite, gate) for case in cases if case.case} or {gate_for(None, suite, gate)}
    dates = sorted(case.run.recorded_at[:10] for case in cases if case.run and case.run.recorded_at)
    outputs = [case.output for case in cases if case.result and case.result.has_output]
    stray = stray_labels(suite, outputs) if len(outputs) == len(suite.cases) else None
    fields = Counter(
        path for case in cases for path in dict.fromkeys(f.pattern for f in case.diff.fields) if path
    )
    return SuiteReport(
        suite,
        tuple(cases),
        compared,
        "+".join(sorted(gates)),
        means={name: fsum(values[name]) / len(values[name]) for name in order},
        shifts=shifted,
        failures=_fallen_means(shifted, suite.tolerance) if "mean" in gates else (),
        changed_fields=dict(fields.most_common()),
        unlabelled_share=_unlabelled_share(suite, cases),
        recorded=(dates[0], dates[-1]) if dates else None,
        warnings=stray[:1] if stray and stray[1] else (),
        remarks=stray[:1] if stray and not stray[1] else (),
    )


def _fallen_means(shifted: dict[str, Shift], tolerance: float) -> tuple[str, ...]:
    return tuple(
        f"mean {name} {format_metric(shift.before)} → {format_metric(shift.after)}, "
        f"past the tolerance of {format_metric(tolerance)}"
        for name, shift in shifted.items()
        if is_quality(name) and round(-shift.change, COMPARED_DECIMALS) > tolerance
    )


def _unlabelled_share(suite: Suite, cases: Sequence[Comparison]) -> float | None:
    shown = unlabelled = 0
    for case in cases:
        if case.case and (labels := case.case.relevant):
            top = (ranked_list(case.output, suite) or [])[:TOP]
            shown += len(top)
            unlabelled += len(top) - sum(map(labels.__contains__, key_texts(top, suite)))
    return unlabelled / shown if shown else None
