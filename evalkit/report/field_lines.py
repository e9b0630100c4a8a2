"""Changed fields as lines of text, with the changed words marked."""

from collections.abc import Sequence

from evalkit.grade.ranking import key_text
from evalkit.model import FieldChange, Json
from evalkit.report.detail import Detail
from evalkit.report.differences import (
    describe_keys,
    texts_to_compare,
    varied_fields,
)
from evalkit.report.repeated_changes import field_name, group_alike
from evalkit.text import as_json, clip, escape_controls

_CONTEXT = 30  # characters kept on each side of a changed word
_MIN_ELIDED = 10  # characters; leaving out fewer is not worth an ellipsis


def field_lines(detail: Detail, changes: Sequence[FieldChange]) -> list[str]:
    """Return a line for each changed field or, where lines are limited, for a varied choice of edits."""
    if detail.max_lines is None:
        return [field_line(detail, change) for change in changes]
    told = {} if detail.told is None else detail.told
    groups = group_alike(changes)
    old = {edit: group for edit, group in groups.items() if told.get(edit, detail.case_id) != detail.case_id}
    new = {id(group[0]): edit for edit, group in groups.items() if edit not in old}

    lines = []
    rest = sum(len(groups[edit]) for edit in new.values())
    for change in varied_fields([groups[edit][0] for edit in new.values()], detail.max_lines):
        edit = new[id(change)]
        others = len(groups[edit]) - 1
        lines.append(
            field_line(detail, change) + (detail.style(f"  (and {others:,} alike)", "dim") if others else "")
        )
        told[edit] = detail.case_id
        rest -= 1 + others
    lines = detail.with_count_of_rest(lines, len(lines) + rest)
    if old:
        names = ", ".join(dict.fromkeys(field_name(group[0]) or detail.subject for group in old.values()))
        cases = ", ".join(dict.fromkeys(told[edit] for edit in old))
        lines.append(detail.style(f"~ {clip(names, detail.width)}: as in {clip(cases, detail.width)}", "dim"))
    return lines


def field_line(detail: Detail, change: FieldChange) -> str:
    """Return the line for one changed field."""
    names = []
    if change.key is not None:
        names.append(clip(key_text(change.key), detail.width))
    if change.path:
        names.append(_clip_middle(change.path, detail.width))
    label = "  ".join(names) or detail.subject
    return f"~ {label}: {_describe_change(detail, change)}"


def _describe_change(detail: Detail, change: FieldChange) -> str:
    if change.kind == "keys":
        return describe_keys(change, full=detail.max_lines is None)
    if change.kind == "added":
        return detail.style(f"added {_value(detail, change.after)}", "green")
    if change.kind == "removed":
        return detail.style(f"removed {_value(detail, change.before)}", "red")
    texts = texts_to_compare(change)
    if texts:
        return _word_changes(detail, *texts)
    before = detail.style(_value(detail, change.before), "red")
    after = detail.style(_value(detail, change.after), "green")
    return f"{before} → {after}"


def _value(detail: Detail, value: Json) -> str:
    return clip(as_json(value), detail.width)


def _word_changes(detail: Detail, before: str, after: str) -> str:
    from evalkit.report.word_diff import diff_words  # a run that passes does not need it

    spans = diff_words(before, after)
    line = ""
    room = 4 * detail.width
    for index, (mark, text) in enumerate(spans):
        # The brackets appear even in colour, since a changed space has no colour to see.
        if mark == "-":
            shown = clip(text, detail.width)
            line += detail.style(f"[-{shown}-]", "red")
        elif mark == "+":
            shown = clip(text, detail.width)
            line += detail.style(f"{{+{shown}+}}", "green")
        elif room < 0:
            return line + " …"
        else:
            shown = _context(text, is_first=index == 0, is_last=index == len(spans) - 1)
            line += shown
        room -= len(shown)
    return line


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
