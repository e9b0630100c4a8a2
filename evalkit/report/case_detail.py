"""One case in detail, as lines of text: for the terminal, and uncoloured for Markdown, JUnit and pytest."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from evalkit.grade.ranking import key_text
from evalkit.grade.ranking_rows import RankingRow, ranking_rows
from evalkit.model import Comparison, Decision, Diff, FieldChange, Json, Run, Suite
from evalkit.report import outline
from evalkit.report.differences import (
    call_notes,
    describe_keys,
    has_aligned_rankings,
    texts_to_compare,
    varied_fields,
    view_ranking,
)
from evalkit.report.repeated_changes import field_name, group_alike, same_change_as
from evalkit.report.style import Style
from evalkit.text import as_json, clip, count_of, escape_controls

_CONTEXT = 30  # characters kept on each side of a changed word
_MIN_ELIDED = 10  # characters; leaving out fewer is not worth an ellipsis
_MAX_TRACEBACK_LINES = 200
_MIN_TITLE_WIDTH = 24
_RANKS_AND_GRADE_WIDTH = 30  # of a result's line
_MARK_COLOURS = {"+": "green", "-": "red", "↑": "cyan", "↓": "cyan", " ": "dim"}


class _RankedResult(NamedTuple):
    """A result with its two ranks. One of them is None if the result entered or left."""

    row: RankingRow
    before: int | None
    after: int | None

    @property
    def mark(self) -> str:
        if self.before is None:
            return "+"
        if self.after is None:
            return "-"
        if self.before == self.after:
            return " "
        return "↑" if self.before > self.after else "↓"


class CaseDetail(NamedTuple):
    """Writes a case, or one part of it, as lines of limited number and width."""

    style: Style
    max_lines: int | None = 12  # lines of each kind; None for all of them
    width: int = 100  # of one value; longer kinds of text get a multiple of it
    subject: str = "output"  # what a value is called where it changed as a whole
    told: dict[Hashable, str] | None = None  # in a report of many cases: each change shown → its case's id
    case_id: str = ""

    @classmethod
    def for_terminal(cls, style: Style, *, full: bool) -> "CaseDetail":
        """Return the usual limits or, if `full`, those of `--verbose`."""
        if full:
            return cls(style, max_lines=None, width=200)
        return cls(style, told={})

    def told_before(self, case: Comparison) -> str | None:
        """Return a reason that points to earlier cases, if they have shown all that this one would."""
        return same_change_as(case, self.told or {})

    def lines(self, case: Comparison, suite: Suite, *, whole: bool = False) -> list[str]:
        """Return why the case has its verdict. `whole` adds what did not change: ranking, output, calls."""
        return self._replace(case_id=case.id)._case_lines(case, suite, whole)

    def _case_lines(self, case: Comparison, suite: Suite, whole: bool) -> list[str]:
        lines = self._reason_lines(case)
        lines += [f"{self.style('hint:', 'yellow')} {clip(hint, 3 * self.width)}" for hint in case.hints]
        if whole and (metrics := outline.shown_metrics(case)):
            lines.append(self.style(escape_controls(outline.metrics_line(metrics)), "dim"))
        if not case.repeats:
            return lines + self._run_details(case, suite, whole)
        for recording in self._recordings_to_show(case, whole):
            details = self._run_details(recording, suite, whole)
            if details:
                lines += [self.style(f"recording {recording.runs[0].recording}:", "dim"), *details]
        return lines

    def _recordings_to_show(self, case: Comparison, whole: bool) -> list[Comparison]:
        """Return the worst recording or, where no line is left out, all that have something to show."""
        if self.max_lines:
            return [each for each in case.repeats if each.run is case.run]
        return [each for each in case.repeats if whole or each.verdict != "same" or each.status == "fail"]

    def _run_details(self, case: Comparison, suite: Suite, whole: bool) -> list[str]:
        lines = []
        if case.run:
            lines += self.run_lines(case.run)
        if decision := outline.shown_decision(case):
            lines += self._decision_lines(decision, whole)

        ranking = ranking_rows(case.result, case.case, suite)
        if ranking is not None and (whole or has_aligned_rankings(case.diff)):
            old_ranking = ranking_rows(case.before, case.case, suite) or []
            lines += self.ranking_lines(case.diff, old_ranking, ranking, whole=whole)
        lines += self.field_lines(case.diff.fields)
        if case.unlabelled:
            keys = clip(", ".join(map(key_text, case.unlabelled)), 2 * self.width)
            lines.append(self.style(f"new in the top 10, with no label: {keys}", "dim"))
        if ranking is None:
            lines += self._output_lines(case, whole)
        if case.view_diff:
            before = view_ranking(case.before, case.case, suite)
            after = view_ranking(case.result, case.case, suite)
            lines += self.view_lines(case.view_diff, before, after)
        lines += self._tool_lines(case.tool_diff)
        if whole and case.result and case.result.has_view:
            lines.append(f"view: {clip(as_json(case.result.view), 20 * self.width)}")
        if whole and case.run:
            lines += self._call_lines(case.run)
        return lines

    def run_lines(self, run: Run) -> list[str]:
        """Return the run's traceback, and then the notes on its calls."""
        return self._traceback_lines(run) + self.call_note_lines(run)

    def ranking_lines(
        self, diff: Diff, before: list[RankingRow], after: list[RankingRow], *, whole: bool = False
    ) -> list[str]:
        """Return a line for each result that entered, moved or left. `whole` adds those that stayed."""
        results = _ranked_results(diff, before, after)
        if not whole:
            results = [result for result in results if result.before != result.after]

        def priority(index: int) -> tuple[bool, bool]:
            # Where there is no room for all, the labelled results are the ones that moved the metrics.
            result = results[index]
            is_on_both_sides = result.before is not None and result.after is not None
            return not result.row.grade, is_on_both_sides

        chosen = sorted(range(len(results)), key=priority)[: self.max_lines]
        lines = [self._result_line(results[index]) for index in sorted(chosen)]
        return self._with_count_of_rest(lines, len(results))

    def view_lines(self, diff: Diff, before: list[RankingRow], after: list[RankingRow]) -> list[str]:
        """Return a heading, and the view's changes as those of an output are shown."""
        fields = self._replace(subject="view").field_lines(diff.fields)
        return [self.style("in the view:", "dim"), *self.ranking_lines(diff, before, after), *fields]

    def field_lines(self, changes: Sequence[FieldChange]) -> list[str]:
        """Return a line for each changed field or, where lines are limited, for a varied choice of edits."""
        if self.max_lines is None:
            return [self.field_line(change) for change in changes]
        told = {} if self.told is None else self.told
        groups = group_alike(changes)
        old = {edit: group for edit, group in groups.items() if told.get(edit, self.case_id) != self.case_id}
        new = {id(group[0]): edit for edit, group in groups.items() if edit not in old}

        lines = []
        rest = sum(len(groups[edit]) for edit in new.values())
        for change in varied_fields([groups[edit][0] for edit in new.values()], self.max_lines):
            edit = new[id(change)]
            others = len(groups[edit]) - 1
            lines.append(
                self.field_line(change) + (self.style(f"  (and {others:,} alike)", "dim") if others else "")
            )
            told[edit] = self.case_id
            rest -= 1 + others
        lines = self._with_count_of_rest(lines, len(lines) + rest)
        if old:
            names = ", ".join(dict.fromkeys(field_name(group[0]) or self.subject for group in old.values()))
            cases = ", ".join(dict.fromkeys(told[edit] for edit in old))
            lines.append(self.style(f"~ {clip(names, self.width)}: as in {clip(cases, self.width)}", "dim"))
        return lines

    def field_line(self, change: FieldChange) -> str:
        """Return the line for one changed field."""
        names = []
        if change.key is not None:
            names.append(clip(key_text(change.key), self.width))
        if change.path:
            names.append(_clip_middle(change.path, self.width))
        label = "  ".join(names) or self.subject
        return f"~ {label}: {self._describe_change(change)}"

    def _describe_change(self, change: FieldChange) -> str:
        if change.kind == "keys":
            return describe_keys(change, full=self.max_lines is None)
        if change.kind == "added":
            return self.style(f"added {self._value(change.after)}", "green")
        if change.kind == "removed":
            return self.style(f"removed {self._value(change.before)}", "red")
        texts = texts_to_compare(change)
        if texts:
            return self._word_changes(*texts)
        before = self.style(self._value(change.before), "red")
        after = self.style(self._value(change.after), "green")
        return f"{before} → {after}"

    def _value(self, value: Json) -> str:
        return clip(as_json(value), self.width)

    def _word_changes(self, before: str, after: str) -> str:
        from evalkit.report.word_diff import diff_words  # a run that passes does not need it

        spans = diff_words(before, after)
        line = ""
        room = 4 * self.width
        for index, (mark, text) in enumerate(spans):
            # The brackets appear even in colour, since a changed space has no colour to see.
            if mark == "-":
                shown = clip(text, self.width)
                line += self.style(f"[-{shown}-]", "red")
            elif mark == "+":
                shown = clip(text, self.width)
                line += self.style(f"{{+{shown}+}}", "green")
            elif room < 0:
                return line + " …"
            else:
                shown = _context(text, is_first=index == 0, is_last=index == len(spans) - 1)
                line += shown
            room -= len(shown)
        return line

    def _with_count_of_rest(self, lines: list[str], total: int) -> list[str]:
        rest = total - len(lines)
        if rest:
            return [*lines, self.style(f"  … and {rest:,} more", "dim")]
        return lines

    def _reason_lines(self, case: Comparison) -> list[str]:
        lines = [clip(reason, 3 * self.width) for reason in case.reasons]
        if lines and case.causes:
            lines[-1] += self.style(f"  ({outline.describe_causes(case.causes)})", "dim")
        return lines

    def _tool_lines(self, diff: Sequence[tuple[str, str]]) -> list[str]:
        if not diff:
            return []
        # Where there is no room for all, the calls that stayed are left out first.
        chosen = sorted(range(len(diff)), key=lambda index: diff[index][0] == " ")[: self.max_lines]
        lines = []
        for index in sorted(chosen):
            mark, text = diff[index]
            lines.append(self.style(f"{mark} {clip(text, 2 * self.width)}", _MARK_COLOURS[mark]))
        return [self.style("tools:", "dim"), *self._with_count_of_rest(lines, len(diff))]

    def _traceback_lines(self, run: Run) -> list[str]:
        traceback = (run.error or "").rstrip().split("\n")[1:]  # the first line is among the case's reasons
        limit = self.max_lines or _MAX_TRACEBACK_LINES
        return [self.style(f"  {clip(line, 2 * self.width)}", "dim") for line in traceback[-limit:]]

    def call_note_lines(self, run: Run) -> list[str]:
        """Return the notes on a run's calls, each with how its request has changed."""
        notes = call_notes(run)
        shown = notes[: self.max_lines]
        lines = []
        for note, text, changes in shown:
            lines.append(f"{self.style(note, 'yellow')}  {clip(text, 3 * self.width)}")
            fields = [self.field_line(change) for change in changes[: self.max_lines]]
            lines += self._with_count_of_rest(fields, len(changes))
        rest = len(notes) - len(shown)
        if rest:
            lines.append(self.style(f"  … and {count_of(rest, 'more note')} on calls", "dim"))
        return lines

    def _decision_lines(self, decision: Decision, whole: bool) -> list[str]:
        lines = []
        for check in decision.checks:
            if not check.passed:
                mark = self.style("?", "yellow") if check.passed is None else self.style("✗", "red")
                line = f"{mark} {clip(check.text, self.width)}"
                if check.why:
                    line += f"  ({clip(check.why, 2 * self.width)})"
                lines.append(line)
            elif whole:
                lines.append(f"{self.style('✓', 'green')} {clip(check.text, self.width)}")
        for note in decision.notes:
            lines.append(self.style(clip(note, 3 * self.width), "dim"))
        return lines

    def _result_line(self, result: _RankedResult) -> str:
        if result.before == result.after:
            ranks = f"     {result.after:<3}"
        else:
            ranks = f"{result.before or '·':>2} → {result.after or '·':<3}"
        row = result.row
        key = clip(row.key, self.width)
        line = self.style(f"{result.mark} {ranks}", _MARK_COLOURS[result.mark]) + f" {key}"
        if row.grade is not None:
            line += self.style(f"  [grade {row.grade}]", "bold")
        if row.title:
            title_width = max(_MIN_TITLE_WIDTH, self.width - len(key) - _RANKS_AND_GRADE_WIDTH)
            line += self.style(f"  {clip(row.title, title_width)}", "dim")
        return line

    def _output_lines(self, case: Comparison, whole: bool) -> list[str]:
        if not (case.result and case.result.has_output):
            return []
        if whole:
            width = 20 * self.width
        elif case.status == "fail" and not case.diff:  # no other line shows what failed
            width = 3 * self.width
        else:
            return []
        return [f"output: {clip(as_json(case.output), width)}"]

    def _call_lines(self, run: Run) -> list[str]:
        if not run.calls:
            return []
        lines = []
        for call in run.calls[: self.max_lines]:
            request = clip(call.request, self.width)
            line = f"  {escape_controls(call.engine)}  {request} → {escape_controls(call.outcome)}"
            if call.size:
                line += self.style(f"  {call.size:,} bytes", "dim")
            lines.append(line)
        heading = self.style(f"{count_of(len(run.calls), 'call')}:", "dim")
        return [heading, *self._with_count_of_rest(lines, len(run.calls))]


def _ranked_results(diff: Diff, before: list[RankingRow], after: list[RankingRow]) -> list[_RankedResult]:
    """Return the new ranking's results in order, and then those that left."""
    if not has_aligned_rankings(diff):
        return [_RankedResult(row, rank, rank) for rank, row in enumerate(after, 1)]
    results = []
    for rank, (row, old_rank) in enumerate(zip(after, diff.came_from, strict=True), 1):
        results.append(_RankedResult(row, old_rank, rank))
    kept_ranks = set(diff.came_from)
    for old_rank, row in enumerate(before, 1):
        if old_rank not in kept_ranks:
            results.append(_RankedResult(row, old_rank, None))
    return results


def _clip_middle(path: str, width: int) -> str:
    """Shorten a path in its middle, where a result's key may be, since its end names the field."""
    if len(path) > width:
        path = f"{path[: width // 2]}…{path[1 - width // 2 :]}"
    return escape_controls(path)


def _context(text: str, *, is_first: bool, is_last: bool) -> str:
    """Shorten unchanged text to the ends of it that touch a changed word."""
    head = "" if is_first else text[:_CONTEXT]
    tail = "" if is_last else text[-_CONTEXT:]
    if len(text) > len(head) + len(tail) + _MIN_ELIDED:
        text = f"{head}…{tail}"
    return escape_controls(text)
