"""Makes replayed results the baseline."""

from collections.abc import Sequence
from pathlib import Path

from evalkit.api.evaluation import choose, evaluate
from evalkit.compare import baseline
from evalkit.compare.baseline import Baseline, Dialect
from evalkit.compare.equality import identical, same
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.grade.audit import require_readable
from evalkit.grade.metrics import json_size
from evalkit.model import Comparison, Execution, Report, Result, Suite, SuiteReport
from evalkit.text import clip, count_of


def accept(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
) -> Report:
    """Replays, writes the results to the baseline, and returns how they differed from the old one."""
    selected, baselines = choose(suites, cases, root)
    report = evaluate(selected, baselines=baselines, only=cases, isolate=True, execution=execution)
    store(report, partial=bool(cases))
    return report


def store(
    report: Report,
    *,
    partial: bool = False,
    path: Path | None = None,
    dialect: Dialect = "evalkit",
    picked: Sequence[Comparison] | None = None,
) -> None:
    """Writes a report's results to each suite's baseline, or to `path`: all of them, or none.

    Unless the report is `partial`, entries of cases that the suite no longer has are removed.
    `picked` narrows a partial report further, to some of its cases.
    """
    cases = report.cases if picked is None else picked
    _refuse_faults(cases, declared=report.suites[0].suite.wiki_flags is None)
    alone = path is None or len(report.suites) == 1
    updates = [(part.suite, _changes(part, cases, partial, path, alone)) for part in report.suites]
    for suite, changes in updates:
        if changes:
            baseline.save(suite, changes, path=path, dialect=dialect)


def _changes(
    part: SuiteReport, cases: Sequence[Comparison], partial: bool, path: Path | None, alone: bool
) -> dict[str, Result | None]:
    """The entries to set in one suite's baseline, and as None those to remove."""
    suite = part.suite
    is_blank = path is not None and path.is_file() and not path.stat().st_size  # as from mktemp
    old = {} if is_blank else baseline.load(suite, path, alone=alone) or {}
    changes = {case.id: _settled(case, old.get(case.id), suite) for case in cases if case.suite == suite.name}
    if not changes:
        return changes
    if not partial:
        changes |= dict.fromkeys(old.keys() - changes.keys())
    _refuse_loss(part, old, partial, path or suite.baseline)
    kept = [result.output for result in {**old, **changes}.values() if result and result.has_output]
    require_readable(suite, suite.cases, kept)
    return changes


def _settled(case: Comparison, old: Result | None, suite: Suite) -> Result | None:
    """The result to store. Float noise and key order do not rewrite an entry's lines."""
    new = case.result
    if not (new and old and new.has_output and old.has_output):
        return new
    if identical(old.output, new.output) or not same(old.output, new.output):
        return new
    metrics = new.metrics if suite.view else {**new.metrics, "bytes": json_size(old.output)}
    return new._replace(output=old.output, metrics=metrics)


def _refuse_faults(cases: Sequence[Comparison], declared: bool) -> None:
    faulty = [case for case in cases if case.verdict in ("error", "stale")]
    if not faulty:
        return
    lines = [f"no baseline was written: {count_of(len(faulty), 'case')} cannot be accepted."]
    lines += [f"  {c.verdict} {clip(f'{c.suite}/{c.id}')}: {clip(c.reasons[0], 200)}" for c in faulty[:10]]
    if len(faulty) > 10:
        lines.append(f"  … and {len(faulty) - 10:,} more")
    if not declared:
        raise EvalkitError("\n".join(lines))
    stale = any(case.verdict == "stale" for case in faulty)
    lines.append(f"Run: evalkit {'record --missing' if stale else 'replay'}")
    if len(faulty) < len(cases):
        lines.append("To accept other cases meanwhile: evalkit accept --case ID")
    raise EvalkitError("\n".join(lines))


def _refuse_loss(part: SuiteReport, old: Baseline, partial: bool, path: Path) -> None:
    ran = [case for case in part.cases if case.case and case.result]
    if any(map(_decided, ran)) or (partial and not ran):
        return
    at_stake = [old[case.id] for case in ran if case.id in old] if partial else old.values()
    if any(entry.status in ("pass", "fail", None) for entry in at_stake):
        raise EvalkitError(
            f"{display_path(path)}: this run decided nothing, so it does not replace a baseline that has results.\n"
            "See that the cases have outputs, and run `evalkit judge` for those that need it."
        )


def _decided(case: Comparison) -> bool:
    assert case.case and case.result
    return case.status in ("pass", "fail") or (case.result.has_output and not case.case.is_page)
