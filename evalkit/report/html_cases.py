"""A report's cases, as the HTML page reads them."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from evalkit.grade.ranking import key_text, ranked_list
from evalkit.metric_kinds import in_table_order, is_tie, rounded, worth_showing
from evalkit.model import Comparison, Decision, Diff, FieldChange, Json, Result, Run, Suite
from evalkit.report import outline
from evalkit.report.differences import call_notes, describe_keys, has_aligned_rankings, texts_to_compare
from evalkit.report.html_results import Texts, named_values, result_rows
from evalkit.report.repeated_changes import field_name, group_alike, same_change_as
from evalkit.report.timeline import Timelines
from evalkit.report.word_diff import Span, diff_words
from evalkit.text import as_json, as_text

_MAX_VALUE_LENGTH = 20_000  # characters; `--json` has the whole value


class CasePages:
    """The cases of one report. Ask for the worst first: later ones point to those, and may get less room."""

    def __init__(self) -> None:
        self.texts = Texts()
        self._timelines = Timelines()
        self._told: dict[str, dict[Hashable, str]] = defaultdict(dict)  # by suite: an edit → its first case

    def of(self, case: Comparison, suite: Suite) -> dict[str, Json]:
        """Return a case as the page reads it. Empty values are left out, to keep the page small."""
        data: dict[str, Json] = {
            "suite": case.suite,
            "id": case.id,
            "tags": case.tags,
            "verdict": case.verdict,
            "failed": case.failed,
            "unusable": case.is_unusable,
            "reasons": case.reasons,
            "repeats": same_change_as(case, self._told[case.suite]),
            "hints": case.hints,
            "cause": outline.describe_causes(case.causes),
            "status": case.status,
            "metrics": _metric_data(case),
            "unlabelled": case.unlabelled,
            "tools": [(mark, _elide(text)) for mark, text in case.tool_diff],
        }
        data |= self._output_data(case, suite)
        data["view"] = self._view_data(case, suite)
        if case.case and case.case.input is not None:
            data["input"] = _elide(as_text(case.case.input))
        if case.case and case.case.expected:
            data["expected"] = _elide(as_text(case.case.expected))
        if decision := outline.shown_decision(case):
            data |= _decision_data(decision)
        if case.run and case.repeats:
            data["hints"] = (*case.hints, f"the output and calls are those of recording {case.run.recording}")
        if case.run:
            data |= _run_data(case.run) | self._timelines.of(case.run)
        return {name: value for name, value in data.items() if value}

    def _output_data(self, case: Comparison, suite: Suite) -> dict[str, Json]:
        result = case.result or case.before  # a missing case has only its entry in the baseline
        data = self._diff_data(case, case.diff)
        data["now"] = result_rows(result, case.case, suite, self.texts)
        if has_aligned_rankings(case.diff):
            data["before"] = result_rows(case.before, case.case, suite, self.texts, case.diff.came_from)
        if result and result.has_output:
            values = named_values(result.output, without=ranked_list(result.output, suite))
            data["output"] = [(name, _elide(text)) for name, text in values]
        return data

    def _view_data(self, case: Comparison, suite: Suite) -> dict[str, Json]:
        """Return a view that changed, in the form that the page reads an output's changes in."""

        def rows(result: Result | None, kept: Sequence[int | None] = ()) -> list[Json]:
            if result is None:
                return []
            viewed = result._replace(output=result.view)
            return result_rows(viewed, case.case, suite.for_view(result.view), self.texts, kept)

        diff = case.view_diff
        if not diff:
            return {}
        data = self._diff_data(case, diff)
        if has_aligned_rankings(diff):
            data |= {"before": rows(case.before, diff.came_from), "now": rows(case.result)}
        return data

    def _diff_data(self, case: Comparison, diff: Diff) -> dict[str, Json]:
        """Return the old ranks, and each edit: its field, its rows, and an earlier case that has it."""
        edits = []
        for edit, changes in group_alike(diff.fields).items():
            first = self._told[case.suite].setdefault(edit, case.id)
            rows = list(map(_field_data, changes))
            edits.append([field_name(changes[0]), rows, None if first == case.id else first])
        return {"cameFrom": diff.came_from, "edits": edits}


def _metric_data(case: Comparison) -> list[Json]:
    """Return each metric's name, its value in the baseline or None, and its value in this run."""
    rows = []
    metrics = outline.shown_metrics(case)
    telling = worth_showing(metrics)
    for metric in in_table_order(metrics):
        now = rounded(metric, metrics[metric])
        before = None
        if metric in case.changes:
            before = rounded(metric, case.changes[metric][0])
            if is_tie(metric, before, now):
                before = now
        if before not in (None, now) or metric in telling:
            rows.append([metric, before, now])
    return rows


def _decision_data(decision: Decision) -> dict[str, Json]:
    tier = decision.decided_by and f"decided by the {decision.decided_by.rpartition('-')[2]}"
    remarks = (tier, decision.model, *decision.notes)
    return {
        "checks": [[check.text, check.passed, check.why] for check in decision.checks],
        "remarks": [remark for remark in remarks if remark],
    }


def _run_data(run: Run) -> dict[str, Json]:
    findings = []
    for note, text, changes in call_notes(run):
        findings.append([note, text, list(map(_field_data, changes))])
    return {
        "error": run.error,
        "recorded": run.recorded_at,
        "findings": findings,
    }


def _field_data(change: FieldChange) -> list[Json]:
    """Return the result's key, the path, and the change as marked spans."""
    key = None if change.key is None else key_text(change.key)
    spans = [(mark, _elide(text)) for mark, text in _spans(change)]
    return [key, change.path, spans]


def _spans(change: FieldChange) -> list[Span]:
    if change.kind == "keys":
        return [("=", describe_keys(change, full=True))]
    if change.kind == "added":
        return [("+", as_json(change.after))]
    if change.kind == "removed":
        return [("-", as_json(change.before))]
    texts = texts_to_compare(change)
    if texts:
        return diff_words(*texts)
    return [("-", as_json(change.before)), ("=", " → "), ("+", as_json(change.after))]


def _elide(text: str) -> str:
    """Leave out the middle of a text that is too long for the page."""
    if len(text) <= _MAX_VALUE_LENGTH:
        return text
    half = _MAX_VALUE_LENGTH // 2
    return f"{text[:half]} … {text[-half:]}"
