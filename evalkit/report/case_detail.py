"""One case's story as lines of text: for the terminal, and for Markdown, JUnit and pytest in plain form."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalkit.grade.ranking import key_text
from evalkit.grade.ranking_rows import RankingRow, ranking_rows
from evalkit.model import Comparison, FieldChange, Json, Run, Suite
from evalkit.report import outline
from evalkit.report.style import Style
from evalkit.text import as_json, as_text, clip, count_of, escape_controls

_CONTEXT = 30  # characters kept on each side of a changed word


class CaseDetail(NamedTuple):
    style: Style
    most: int | None = 12  # lines of each kind; None for all of them
    width: int = 100  # of one value

    def lines(self, case: Comparison, suite: Suite, *, whole: bool = False) -> list[str]:
        """Why the case has its verdict. `whole` adds what did not change: its ranking, output and calls."""
        found = [clip(reason, 3 * self.width) for reason in case.reasons]
        if found and case.causes:
            found[-1] += self.style(f"  ({outline.cause(case.causes)})", "dim")
        if whole and case.metrics:
            found.append(self.style(escape_controls(outline.figures(case)), "dim"))
        if case.run:
            found += self.run_lines(case.run)
        found += self._decision(case, whole)
        ranking = ranking_rows(case.result, case.case, suite)
        if ranking is not None and (whole or case.diff.came_from or case.diff.left):
            found += self._ranking(case, ranking, ranking_rows(case.before, case.case, suite) or [], whole)
        found += self._some(
            [self.field(change) for change in _varied(case.diff.fields, self.most)], len(case.diff.fields)
        )
        if case.unlabelled:
            keys = clip(", ".join(map(key_text, case.unlabelled)), 2 * self.width)
            found.append(self.style(f"new in the top 10, with no label: {keys}", "dim"))
        has_output = case.result and case.result.has_output
        if has_output and ranking is None and (whole or (case.status == "fail" and not case.diff)):
            found.append(f"output: {clip(as_json(case.output), (20 if whole else 3) * self.width)}")
        if whole and case.run:
            found += self._calls(case.run)
        return found

    def run_lines(self, run: Run) -> list[str]:
        """Return the run's traceback, and then the notes on its calls."""
        return self._traceback(run) + self._findings(run)

    def field(self, change: FieldChange) -> str:
        where = [clip(key_text(change.key), self.width)] if change.key is not None else []
        label = "  ".join([*where, clip(change.path, self.width)] if change.path else where) or "output"
        if change.kind == "added":
            text = self.style(f"added {self._value(change.after)}", "green")
        elif change.kind == "removed":
            text = self.style(f"removed {self._value(change.before)}", "red")
        elif texts := worded(change):
            text = self._words(*texts)
        else:
            before, after = self._value(change.before), self._value(change.after)
            text = f"{self.style(before, 'red')} → {self.style(after, 'green')}"
        return f"~ {label}: {text}"

    def _value(self, value: Json) -> str:
        return clip(as_json(value), self.width)

    def _words(self, before: str, after: str) -> str:
        from evalkit.report.word_diff import diff_words  # which a green run does not need

        spans = diff_words(before, after)
        parts, room = [], 4 * self.width
        for index, (mark, text) in enumerate(spans):
            if mark != "=":
                shown = clip(text, self.width)
                # The brackets stay with colour on: a changed space has none to see.
                parts.append(
                    self.style(f"[-{shown}-]", "red")
                    if mark == "-"
                    else self.style(f"{{+{shown}+}}", "green")
                )
            elif room < 0:
                return "".join(parts) + " …"
            else:
                head = text[:_CONTEXT] if index > 0 else ""
                tail = text[-_CONTEXT:] if index < len(spans) - 1 else ""
                shown = escape_controls(text if len(text) <= len(head) + len(tail) + 10 else f"{head}…{tail}")
                parts.append(shown)
            room -= len(shown)
        return "".join(parts)

    def _some(self, lines: Sequence[str], total: int | None = None) -> list[str]:
        shown = list(lines[: self.most])
        rest = (total or len(lines)) - len(shown)
        return [*shown, self.style(f"  … and {rest:,} more", "dim")] if rest else shown

    def _traceback(self, run: Run) -> list[str]:
        lines = (run.error or "").rstrip().split("\n")[1:]
        return [self.style(f"  {clip(line, 2 * self.width)}", "dim") for line in lines[-(self.most or 200) :]]

    def _findings(self, run: Run) -> list[str]:
        found = []
        findings = outline.findings(run)
        for note, text, changes in findings[: self.most]:
            found.append(f"{self.style(note, 'yellow')}  {clip(text, 3 * self.width)}")
            found += self._some([self.field(change) for change in changes[: self.most]], len(changes))
        if rest := len(findings[self.most :] if self.most else ()):
            found.append(self.style(f"  … and {count_of(rest, 'more note')} on calls", "dim"))
        return found

    def _decision(self, case: Comparison, whole: bool) -> Iterator[str]:
        if not (case.result and (decision := case.result.decision)):
            return
        for check in decision.checks:
            if not check.passed:
                why = f"  ({clip(check.why, 2 * self.width)})" if check.why else ""
                yield f"{self.style('✗', 'red')} {clip(check.text, self.width)}{why}"
            elif whole:
                yield f"{self.style('✓', 'green')} {clip(check.text, self.width)}"
        for note in decision.notes:
            yield self.style(clip(note, 3 * self.width), "dim")

    def _ranking(
        self, case: Comparison, now: list[RankingRow], before: list[RankingRow], whole: bool
    ) -> list[str]:
        is_aligned = bool(case.diff.came_from or case.diff.left)
        sources = case.diff.came_from if is_aligned else range(1, len(now) + 1)
        entries: list[tuple[str, int | None, int | None, RankingRow]] = []
        for rank, (row, source) in enumerate(zip(now, sources, strict=True), 1):
            if whole or source != rank:
                mark = "+" if source is None else " " if source == rank else "↑" if source > rank else "↓"
                entries.append((mark, source, rank, row))
        if is_aligned:
            kept = set(sources)
            entries += [("-", rank, None, row) for rank, row in enumerate(before, 1) if rank not in kept]
        # Where there is no room for all, the labelled results are the ones that moved the metrics.
        weighty = sorted(
            range(len(entries)), key=lambda i: (not entries[i][3].grade, entries[i][0] not in "+-")
        )
        return self._some([self._row(*entries[i]) for i in sorted(weighty[: self.most])], len(entries))

    def _row(self, mark: str, was: int | None, rank: int | None, row: RankingRow) -> str:
        ranks = f"{'':>5}{rank:<3}" if was == rank else f"{was or '·':>2} → {rank or '·':<3}"
        look = {"+": "green", "-": "red", " ": "dim"}.get(mark, "cyan")
        key = clip(row.key, self.width)
        grade = self.style(f"  [grade {row.grade}]", "bold") if row.grade is not None else ""
        title = (
            self.style(f"  {clip(row.title, max(24, self.width - len(key) - 30))}", "dim")
            if row.title
            else ""
        )
        return f"{self.style(f'{mark} {ranks}', look)} {key}{grade}{title}"

    def _calls(self, run: Run) -> list[str]:
        lines = [
            f"  {escape_controls(call.engine)}  {clip(call.request, self.width)} → {escape_controls(call.outcome)}"
            + self.style(f"  {call.size:,} bytes" if call.size else "", "dim")
            for call in run.calls
        ]
        return [self.style(f"{count_of(len(lines), 'call')}:", "dim"), *self._some(lines)] if lines else []


def worded(change: FieldChange) -> tuple[str, str] | None:
    """The two texts, where a change reads better word by word than as one value after the other."""
    kind = type(change.before)
    if change.kind != "changed" or kind is not type(change.after) or kind not in (str, list):
        return None
    before, after = as_text(change.before), as_text(change.after)
    is_long = max(len(before), len(after)) > 40 or (kind is str and " " in before and " " in after)
    return (before, after) if is_long and before and after else None


def _varied(fields: Sequence[FieldChange], most: int | None) -> list[FieldChange]:
    """Up to `most` changes, a few from each field in turn: new scores must not hide a blank title."""
    if most is None:
        return list(fields)
    seen: Counter[str] = Counter()
    turns = []
    for change in fields:
        seen[change.pattern] += 1
        turns.append(seen[change.pattern])
    early = [i for i, turn in enumerate(turns) if turn <= most // 4]
    return [fields[i] for i in sorted(sorted(early, key=turns.__getitem__)[:most])]
