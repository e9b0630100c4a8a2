"""What every format says alike: the order of cases, a ranking's rows, and the sentences around them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from typing import get_args

from evalkit.grade.ranking import key_text
from evalkit.metric_kinds import format_metric, is_quality
from evalkit.model import (
    Comparison,
    FieldChange,
    Note,
    Report,
    Run,
    Shift,
    SuiteReport,
    Verdict,
)
from evalkit.text import clip, count_of, shell_word, suite_command

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
_CAUSES = {"cassette": "a new cassette", "labels": "new labels", "input": "a new input"}
_GATES = {"limits": "limits and cassettes only"}


def worst_first(cases: Iterable[Comparison]) -> list[Comparison]:
    """Failures first; then by verdict, by how far ndcg or the next metric moved, and by results moved."""

    def order(case: Comparison) -> tuple[bool, int, list[float], int]:
        sign = 1 if case.verdict == "regressed" else -1
        moves = [sign * (b - a) for name, (a, b) in case.changes.items() if is_quality(name)]
        size = len(case.diff.entered) + len(case.diff.moved)
        return not case.failed, VERDICTS.index(case.verdict), moves or [0], -size

    return sorted(cases, key=order)


def gist(case: Comparison) -> str:
    """A case's reasons on one line. For a regression, it names the best labelled result that sank."""
    labels = case.case.relevant if case.case and case.verdict == "regressed" else None
    sunk = [
        (key_text(move.key), f"fell {move.before} → {move.after}")
        for move in case.diff.moved
        if move.after > move.before
    ]
    sunk = [*((key_text(key), "left") for key in case.diff.left), *sunk]
    if labels and sunk:
        key, how = max(sunk, key=lambda each: labels.get(each[0], 0))
        if labels.get(key, 0) > 0:
            return "; ".join([*case.reasons[:-1], f"{key} {how}", case.reasons[-1]])
    return "; ".join(case.reasons)


def findings(run: Run) -> list[tuple[Note, str, tuple[FieldChange, ...]]]:
    """The notes on a run's calls, gravest first, with how each request changed. Repeats are said once."""
    groups: dict[tuple[Note, str, str], list[tuple[FieldChange, ...]]] = {}
    for finding in sorted(run.findings, key=lambda each: each.note in ("extra_attempts", "unplayed")):
        changes = finding.changes
        text = (
            finding.message
            if finding.message.startswith(finding.engine)
            else f"{finding.engine}: {finding.message}"
        )
        groups.setdefault((finding.note, text, repr(changes)), []).append(changes)
    return [
        (note, text + (f" ({len(alike)} times)" if len(alike) > 1 else ""), alike[0])
        for (note, text, _), alike in groups.items()
    ]


def tally(cases: Iterable[Comparison]) -> str:
    counts = Counter(case.verdict for case in cases)
    return ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in VERDICTS if counts[verdict])


def statuses(cases: Iterable[Comparison]) -> str:
    counts = Counter(case.status for case in cases if case.status)
    return ", ".join(f"{number:,} {status}" for status, number in counts.most_common())


def headline(report: Report) -> str:
    cases = report.cases
    all_of = count_of(len(cases), "case") + (f" of shard {report.shard}" if report.shard else "")
    if failed := sum(case.failed for case in cases):
        return f"Failed: {failed:,} of {all_of}"
    return f"Passed: {all_of}" if report.ok else "Failed: a mean fell"


def facts(part: SuiteReport) -> list[str]:
    """What stands beside a suite's name."""
    found = [count_of(len(part.cases), "case")]
    found.append(f"gate: {_GATES.get(part.gate, part.gate)}" if part.compared else "no baseline")
    if part.recorded:
        found.append("recorded " + " to ".join(dict.fromkeys(part.recorded)))
    return found


def cause(causes: Sequence[str]) -> str:
    if not causes:
        return ""
    if causes[0] in _CAUSES:
        return "with " + " and ".join(_CAUSES[name] for name in causes)
    return "from code alone" if causes[0] == "code" else "from the outputs file"


def notes(part: SuiteReport) -> list[str]:
    """What a reader should know about the suite as a whole, apart from its warnings."""
    found = []
    causes = Counter(cause(case.causes) for case in part.cases if case.causes)
    if causes:
        found.append("Differences: " + ", ".join(f"{n:,} {why}" for why, n in causes.most_common()) + ".")
    if part.changed_fields and len(part.cases) > 1:
        some = [
            f"{clip(path, 60)} in {count_of(n, 'case')}" for path, n in islice(part.changed_fields.items(), 6)
        ]
        found.append(f"Changed fields: {', '.join(some)}{', …' if len(part.changed_fields) > 6 else '.'}")
    if graded := statuses(part.cases):
        found.append(f"Graded: {graded}.")
        if part.gate == "limits" and part.suite.wiki_flags is None:
            found.append("Asserts and scores are not gated here: `evalkit check` gates them.")
    if part.unlabelled_share:
        new = sum(len(case.unlabelled) for case in part.cases)
        found.append(
            f"{part.unlabelled_share:.0%} of the top 10 results have no label and count as not relevant"
            + (f"; {new:,} of them newly entered it." if new else ".")
        )
    if part.suite.allow:
        found.append(f"Live and unrecorded, by `allow`: {', '.join(part.suite.allow)}.")
    return [*found, *part.remarks]


def amount(metric: str, value: float, *, signed: bool = False, change: float = 0) -> str:
    """A mean or its change, with as many places as that metric deserves, or as it takes to see `change`."""
    places = 4 if is_quality(metric) else 0 if metric == "bytes" else 2
    while change and places < 9 and abs(change) < 10**-places:
        places += 1
    return f"{round(value, places) + 0:{'+' if signed else ''},.{places}f}"


def metric_table(part: SuiteReport) -> list[list[str]]:
    """The suite's means as rows of text, headings first. Only where one moved does it have their changes."""
    if all(shift.finding == "unchanged" for shift in part.shifts.values()):
        return [["metric", "mean"], *([name, amount(name, mean)] for name, mean in part.means.items())]
    table = [["metric", "before", "now", "change", "95% interval", "up/same/down", "p (Holm)", ""]]
    for name, mean in part.means.items():
        shift = part.shifts.get(name)
        table.append([name, *_cells(name, shift)] if shift else [name, "", amount(name, mean), *[""] * 5])
    return table


def _cells(name: str, shift: Shift) -> list[str]:
    written = partial(amount, name, change=shift.change)
    cells = [written(shift.before), written(shift.after)]
    counts = f"{shift.wins}/{shift.ties}/{shift.losses}"
    if shift.finding == "unchanged":
        return [*cells, "", "", counts, "", "unchanged"]
    interval = " to ".join(written(end, signed=True) for end in shift.interval or ())
    p = "<0.001" if shift.p_holm < 0.001 else f"{shift.p_holm:.3f}"
    return [*cells, written(shift.change, signed=True), interval, counts, p, finding(name, shift)]


def finding(metric: str, shift: Shift) -> str:
    if shift.finding == "significant":
        words = ("worse", "better") if is_quality(metric) else ("lower", "higher")
        return f"significantly {words[shift.change > 0]}"
    return "too few cases to tell" if shift.finding == "too few cases" else shift.finding


def figures(case: Comparison) -> str:
    return "  ".join(f"{name} {format_metric(value)}" for name, value in case.metrics.items())


def next_steps(report: Report) -> list[tuple[str, str]]:
    """Commands to run next, each with what it is for."""
    steps = []
    for part in report.suites:
        name, accept = shell_word(part.suite.name), suite_command("accept", part.suite)
        declared = part.suite.wiki_flags is None
        cases = worst_first(case for case in part.cases if case.verdict != "same")
        faulty = [case for case in cases if case.verdict in ("error", "stale")]
        if part.revision:
            again = f"evalkit compare {shell_word(part.revision)} {name}"
            steps += [(f"{again} {case_flag(case)}", "look at one case") for case in cases[:1]]
            continue
        if any(case.verdict == "stale" for case in faulty):
            steps.append((f"evalkit record {name} --missing", "record the calls that cassettes lack"))
        if declared and part.compared and (shown := next((case for case in cases if case.case), None)):
            steps.append((f"evalkit replay {name} {case_flag(shown)}", "look at one case"))
        if any(case.status == "needs-judge" and case.failed for case in cases):
            steps.append((suite_command("judge", part.suite), "score the outputs that need a model"))
        if not (declared or part.suite.outputs):  # a self-test, or no outputs: there is nothing to accept
            continue
        if not part.compared and not faulty:
            steps.append((accept, "make these results the baseline"))
        elif not faulty and any(not case.broken_limits for case in cases):
            or_review = " (`review` asks case by case)" if declared else ""
            steps.append((accept, f"if the changes are meant{or_review}"))
    return steps


def case_flag(case: Comparison) -> str:
    return f"--case{'=' if case.id.startswith('-') else ' '}{shell_word(case.id)}"


def excuse(case: Comparison) -> str | None:
    """Why a case that the gate lets through is still no passed test."""
    if case.status == "fail":
        return "fail, but not below the baseline"
    return case.status if case.status != "pass" else None
