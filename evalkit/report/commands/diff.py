"""Changes to cassettes and baselines, for a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from pathlib import Path

from evalkit.compare.verdicts import describe_diff
from evalkit.files import display_path
from evalkit.grade.ranking import key_text, ranked_list
from evalkit.inspection.file_diff import Change, FileChange
from evalkit.metric_kinds import format_metric, is_quality
from evalkit.model import Comparison, Diff
from evalkit.report.case_detail import CaseDetail
from evalkit.report.style import Style
from evalkit.text import clip, count_of, escape_controls

DETAILED = 6  # files, and changes in one file, that are told in full
LISTED = 20  # those that get a line after them
_LOOKS = {"added": "green", "removed": "red", "changed": "yellow"}
_MINOR = {
    "cassette": "dates, ids, timings, layout or the pieces of a stream",
    "baseline": "layout, float noise or what results were computed from",
}


def render(files: Sequence[FileChange], revision: str, style: Style, *, full: bool = False) -> str:
    if not files:
        return f"No cassette or baseline has changed since {escape_controls(revision)}."
    cassettes = sorted((file for file in files if file.kind == "cassette"), key=_file_weight, reverse=True)
    told = len(cassettes) if full else DETAILED
    lines = []
    for file in cassettes[:told]:
        lines += [*render_file(file, style, full=full), ""]
    if rest := cassettes[told:]:
        lines += [
            *_listed([f"{_title(file, style)}  {_gist(file)}" for file in rest[:LISTED]], rest, style),
            "",
        ]
    for file in files:
        if file.kind == "baseline":
            lines += [*render_file(file, style, full=full), ""]
    tally = Counter((file.kind, file.state) for file in files)
    totals = ", ".join(f"{count_of(number, kind)} {state}" for (kind, state), number in tally.items())
    return "\n".join(
        [*lines, style(f"Since {escape_controls(revision)}: {totals}", "bold"), *_by_engine(cassettes)]
    )


def render_file(file: FileChange, style: Style, *, full: bool = False) -> list[str]:
    detail = CaseDetail(style, most=None, width=200) if full else CaseDetail(style)
    lines = [detail.field(change) for change in file.fields]
    changes = sorted(file.changes, key=_weight, reverse=True)
    told = len(changes) if full else DETAILED
    for change in changes[:told]:
        lines += [_heading(change, style), *(f"    {line}" for line in _story(change, detail))]
    lines += _listed([_heading(change, style) for change in changes[told:][:LISTED]], changes[told:], style)
    if file.minor:
        what = count_of(file.minor, "call" if file.kind == "cassette" else "case")
        lines.append(style(f"{what} changed only in {_MINOR[file.kind]}", "dim"))
    elif not changes and file.state == "changed":
        what = "the seed, timings, finishing order" if file.kind == "cassette" else "the order of cases"
        lines.append(style(f"otherwise only {what} or layout changed", "dim"))
    return [_title(file, style), *(f"  {line}" for line in lines)]


def render_lines(path: Path, old: Path | None, new: Path | None, why: str, style: Style) -> list[str]:
    """A plain diff, for a file that is not a sound cassette or baseline."""
    before, after = (side.read_text("utf-8", "replace").split("\n") if side else [] for side in (old, new))
    lines = unified_diff(before, after, f"a/{path.as_posix()}", f"b/{path.as_posix()}", lineterm="")
    return [style(clip(why.partition("\n")[0], 300), "yellow"), *map(escape_controls, lines)]


def _title(file: FileChange, style: Style) -> str:
    return f"{style(f'{file.state:<7}', _LOOKS[file.state])} {style(escape_controls(display_path(file.path)), 'bold')}"


def _listed(lines: list[str], all_of: Sequence[object], style: Style) -> list[str]:
    rest = len(all_of) - len(lines)
    return [*lines, style(f"… and {rest:,} more (--verbose shows all)", "dim")] if rest else lines


def _heading(change: Change, style: Style) -> str:
    mark = {"added": "+", "removed": "-", "changed": "~"}[change.state]
    parts = [style(f"{mark} {clip(change.name)}", _LOOKS[change.state])]
    if change.call:
        parts.append(style(clip(str(change.call.request)), "dim"))
    return "  ".join([*parts, clip(_what(change), 200)]).rstrip()


def _what(change: Change) -> str:
    """A change in a few words."""
    if change.state == "changed":
        if not change.call:
            said = [f"{name} {format_metric(a)} → {format_metric(b)}" for name, a, b in _quality(change)]
        elif any(field.path.startswith("request") for field in change.fields):
            said = ["request changed"]
        else:
            said = [f"{field.before} → {field.after}" for field in change.fields if field.path == "outcome"]
        answer = describe_diff(change.diff).replace(
            "the output", "the answer" if change.call else "the output"
        )
        return "; ".join(filter(None, [*said, answer])) or f"{count_of(len(change.fields), 'field')} changed"
    result = change.after or change.before
    assert result
    if not change.call:
        figures = (f"{name} {format_metric(value)}" for name, value in result.metrics.items())
        return "  ".join(filter(None, [result.status, *figures]))
    items = ranked_list(result.output, change.suite)
    return change.call.outcome + (f", {count_of(len(items), 'result')}" if items else "")


def _story(change: Change, detail: CaseDetail) -> list[str]:
    said = {name for name, _, _ in _quality(change)}
    fields = tuple(field for field in change.fields if field.path not in said)
    diff, of_ranks = change.diff, detail
    kept = [rank for rank in diff.came_from if rank]
    if detail.most and kept == sorted(kept) and change.call:
        # No result passed another: the moves only make room, and the heading counts them.
        of_ranks = detail._replace(most=min(detail.most, len(diff.entered) + len(diff.left)))
    parts = (
        (detail, Diff(fields=fields)),
        (of_ranks, diff._replace(fields=())),
        (detail, Diff(fields=diff.fields)),
    )
    case = Comparison("", "", "changed", False, case=change.case, result=change.after, before=change.before)
    return [line for how, part in parts if part for line in how.lines(case._replace(diff=part), change.suite)]


def _quality(change: Change) -> Iterator[tuple[str, float, float]]:
    if change.before and change.after:
        for name, was in change.before.metrics.items():
            if is_quality(name) and (now := change.after.metrics.get(name, was)) != was:
                yield name, was, now


def _weight(change: Change) -> tuple[float, bool, int, int]:
    """The worst fall first, then what entered or left."""
    fall = next((was - now for _, was, now in _quality(change)), 0.0)
    diff = change.diff
    return fall, bool(change.call and change.fields), len(diff.entered) + len(diff.left), len(diff.moved)


def _file_weight(file: FileChange) -> tuple[bool, list[float]]:
    return file.state == "changed" and bool(file.changes), list(
        map(sum, zip(*map(_weight, file.changes), strict=True))
    )


def _gist(file: FileChange) -> str:
    if file.state != "changed":
        return count_of(len(file.changes), "call")
    return (
        clip(" · ".join(f"{change.name}: {_what(change)}" for change in file.changes[:9]), 160)
        or "same answers"
    )


def _by_engine(cassettes: Sequence[FileChange]) -> Iterator[str]:
    """Across cassettes, which shows a document that an engine gained or lost altogether."""
    diffs: dict[str, list[Diff]] = defaultdict(list)
    for file in cassettes:
        for change in file.changes:
            if change.diff.entered or change.diff.left or change.diff.moved:
                diffs[change.name].append(change.diff)
    for engine, found in sorted(diffs.items()):
        entered = tuple(key for diff in found for key in diff.entered)
        left = tuple(key for diff in found for key in diff.left)
        total = Diff(entered, left, tuple(move for diff in found for move in diff.moved))
        yield f"  {clip(engine)}: {describe_diff(total)} in {count_of(len(found), 'answer')}"
        for verb, keys in ("entered", entered), ("left", left):
            for key, times in Counter(map(key_text, keys)).most_common(3):
                if times > 1:
                    yield f"    {clip(key)} {verb} {times:,} of them"
