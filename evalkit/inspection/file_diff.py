"""Compares two versions of a cassette or a baseline, with the same diff that compares outputs."""

from collections.abc import Iterator, Mapping
from difflib import unified_diff
from itertools import zip_longest
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from evalkit.cassette import decode
from evalkit.cassette.calls import Call, Cassette
from evalkit.cassette.matching import describe_request
from evalkit.cassette.pairing import pair_calls
from evalkit.cassette.refresh import VOLATILE_HEADER
from evalkit.compare.diff import diff_outputs, diff_values
from evalkit.compare.views import diff_views
from evalkit.grade.ranking_rows import RankingRow, ranking_rows
from evalkit.inspection import entry_diff
from evalkit.inspection.guess_ranking import guess_ranking
from evalkit.metric_kinds import is_quality
from evalkit.model import Case, Diff, FieldChange, Json, Result, Suite

State: TypeAlias = Literal["added", "removed", "changed"]

_DATE_LENGTH = len("YYYY-MM-DD")


class Change(NamedTuple):
    """How one call of a cassette, or one entry of a baseline, changed."""

    name: str  # the engine, or the case
    state: State
    before: Result | None  # for a call, `output` is its answer as data
    after: Result | None
    suite: Suite | None  # its `results` and `key` find the ranking; None for answers that have no ranking
    diff: Diff = Diff()  # of the answer, or the output
    fields: tuple[FieldChange, ...] = ()  # of the request, outcome and headers; or the metrics and status
    call: Call | None = None
    case: Case | None = None
    view_diff: Diff = Diff()

    @property
    def quality_changes(self) -> list[tuple[str, float, float]]:
        """Each quality metric that changed, with its values before and after."""
        if not (self.before and self.after):
            return []
        changes = []
        for metric, before in self.before.metrics.items():
            after = self.after.metrics.get(metric, before)
            if is_quality(metric) and after != before:
                changes.append((metric, before, after))
        return changes

    @property
    def is_request_changed(self) -> bool:
        """Whether this is a call whose request changed."""
        return self.call is not None and any(field.path.startswith("request") for field in self.fields)

    @property
    def outcome_change(self) -> FieldChange | None:
        """The change in how a call ended, such as from 200 to a timeout, if there is one."""
        for field in self.fields:
            if self.call and field.path == "outcome":
                return field
        return None

    @property
    def is_ranking_changed(self) -> bool:
        """Whether a result entered, left or moved."""
        return bool(self.diff.entered or self.diff.left or self.diff.moved)

    @property
    def is_order_kept(self) -> bool:
        """Whether no result passed another."""
        old_ranks = [rank for rank in self.diff.came_from if rank]
        return old_ranks == sorted(old_ranks)

    def ranking(self, side: Result | None) -> list[RankingRow]:
        """Return the ranking in `before` or `after`. It is empty where there is none."""
        if self.suite is None:
            return []
        return ranking_rows(side, self.case, self.suite) or []


class FileChange(NamedTuple):
    """How one cassette or baseline changed."""

    path: Path
    kind: Literal["cassette", "baseline"]
    state: State
    changes: tuple[Change, ...] = ()
    fields: tuple[FieldChange, ...] = ()  # of the file as a whole
    minor: int = 0  # calls or entries that differ in nothing that is shown


def diff_cassettes(path: Path, old: Cassette | None, new: Cassette | None, suite: Suite) -> FileChange:
    """Compare two versions of a cassette, call by call. A version is None where the file does not exist."""
    old_calls = (old or Cassette()).every_call
    new_calls = (new or Cassette()).every_call
    changes = []
    minor = 0
    for old_call, new_call in pair_calls(old_calls, new_calls, suite.ignore_request):
        if old_call and new_call and _without_timing(old_call) == _without_timing(new_call):
            continue
        change = _diff_calls(old_call, new_call, suite)
        if _is_worth_showing(change):
            changes.append(change)
        else:
            minor += 1

    fields: tuple[FieldChange, ...] = ()
    if old and new:
        fields = diff_values(_cassette_fields(old), _cassette_fields(new))
    return FileChange(
        path=path, kind="cassette", state=_state(old, new), changes=tuple(changes), fields=fields, minor=minor
    )


def diff_baselines(
    path: Path, old: Mapping[str, Result] | None, new: Mapping[str, Result] | None, suite: Suite
) -> FileChange:
    """Compare two versions of a baseline, case by case.

    The metrics are the stored ones, not computed again, since it is the files that are compared.
    """
    old_entries = old or {}
    new_entries = new or {}
    cases = {case.id: case for case in suite.cases}
    assert_texts = entry_diff.assert_texts(suite)
    changes = []
    minor = 0
    for case_id, name, before, after in _paired_recordings(old_entries, new_entries):
        state = _state(before, after)
        change = Change(name, state, before=before, after=after, suite=suite, case=cases.get(case_id))
        if before and after:
            change = change._replace(
                diff=diff_outputs(before.output, after.output, suite),
                view_diff=diff_views(before, after, suite),
                fields=entry_diff.field_changes(before, after, assert_texts),
            )
        if _is_worth_showing(change):
            changes.append(change)
        elif before and after and not entry_diff.are_identical(before, after):
            minor += 1

    fields: tuple[FieldChange, ...] = ()
    if old and new:
        fields = entry_diff.mean_changes(old, new)
    return FileChange(
        path=path, kind="baseline", state=_state(old, new), changes=tuple(changes), fields=fields, minor=minor
    )


def _paired_recordings(
    old: Mapping[str, Result], new: Mapping[str, Result]
) -> Iterator[tuple[str, str, Result | None, Result | None]]:
    """Yield each recording in two baselines: its case, its name in a report, and its old and new result."""
    for case_id in sorted({*old, *new}):
        sides = [entries[case_id].recordings if case_id in entries else () for entries in (old, new)]
        for number, (before, after) in enumerate(zip_longest(*sides), 1):
            yield case_id, case_id if number == 1 else f"{case_id}, recording {number}", before, after


def diff_lines(path: Path, old: Path | None, new: Path | None) -> list[str]:
    """Return a plain unified diff of two versions of the file at `path`, whatever they hold."""
    name = path.as_posix()
    return list(unified_diff(_read_lines(old), _read_lines(new), f"a/{name}", f"b/{name}", lineterm=""))


def _read_lines(path: Path | None) -> list[str]:
    if path is None:
        return []
    return path.read_text(encoding="utf-8", errors="replace").split("\n")


def _state(old: object, new: object) -> State:
    if old is None:
        return "added"
    if new is None:
        return "removed"
    return "changed"


def _is_worth_showing(change: Change) -> bool:
    return bool(change.state != "changed" or change.diff or change.view_diff or change.fields)


def _cassette_fields(cassette: Cassette) -> dict[str, Json]:
    """Return what a replay takes from a cassette, apart from its calls, seed and timings."""
    startup = cassette.startup or Cassette()
    return {
        "recorded": (cassette.recorded or "")[:_DATE_LENGTH],
        "secrets": {**startup.secrets, **cassette.secrets},
        "import": startup.calls_in or None,
    }


def _without_timing(call: Call) -> object:
    return call.request, call.response, call.failure, call.match


def _diff_calls(old: Call | None, new: Call | None, suite: Suite) -> Change:
    call = new or old
    assert call
    answers = [decode.read(side.response).value for side in (old, new) if side]
    ranked_suite = None
    guess = guess_ranking(answers)
    if guess:
        answers = [guess.with_list(answer) for answer in answers]
        ranked_suite = guess.apply_to(suite)._replace(float_tolerance=0.0)  # which is for outputs

    before = after = None
    if old:
        before = Result(call.engine, answers[0], has_output=True)
    if new:
        after = Result(call.engine, answers[-1], has_output=True)
    change = Change(call.engine, _state(old, new), before=before, after=after, suite=ranked_suite, call=call)
    if not (old and new):
        return change

    if ranked_suite:
        diff = diff_outputs(answers[0], answers[1], ranked_suite)
    else:
        diff = Diff(fields=diff_values(answers[0], answers[1]))
    return change._replace(diff=diff, fields=diff_values(_call_fields(old, suite), _call_fields(new, suite)))


def _call_fields(call: Call, suite: Suite) -> dict[str, Json]:
    """Return what is compared of a call, apart from its answer."""
    fields = {
        "request": describe_request(call.request, suite.ignore_request),
        "outcome": call.outcome,
        "headers": _stable_headers(call),
        "match": call.match,
    }
    if call.failure:
        fields["error"] = call.failure._asdict()
    return fields


def _stable_headers(call: Call) -> dict[str, str]:
    """Return the response's headers, without those that are new every time."""
    headers: dict[str, str] = {}
    if call.response is None:
        return headers
    for name, value in call.response.headers:
        name = name.lower()
        if VOLATILE_HEADER.fullmatch(name):
            continue
        if name in headers:
            headers[name] += f", {value}"
        else:
            headers[name] = value
    return headers
