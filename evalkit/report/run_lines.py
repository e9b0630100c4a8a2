"""What a run did, as lines of text: its traceback, its calls and its tools."""

from collections.abc import Sequence
from itertools import dropwhile

from evalkit.model import Run
from evalkit.report.detail import Detail
from evalkit.report.differences import (
    call_notes,
)
from evalkit.report.field_lines import field_line
from evalkit.text import clip, count_of, escape_controls

_MAX_TRACEBACK_LINES = 200


def run_lines(detail: Detail, run: Run) -> list[str]:
    """Return the run's traceback, and then the notes on its calls."""
    return _traceback_lines(detail, run) + call_note_lines(detail, run)


def call_note_lines(detail: Detail, run: Run) -> list[str]:
    """Return the notes on a run's calls, each with how its request has changed."""
    notes = call_notes(run)
    shown = notes[: detail.max_lines]
    lines = []
    for note, text, changes in shown:
        lines.append(f"{detail.style(note, 'yellow')}  {clip(text, 3 * detail.width)}")
        fields = [field_line(detail, change) for change in changes[: detail.max_lines]]
        lines += detail.with_count_of_rest(fields, len(changes))
    rest = len(notes) - len(shown)
    if rest:
        lines.append(detail.style(f"  … and {count_of(rest, 'more note')} on calls", "dim"))
    return lines


def call_lines(detail: Detail, run: Run) -> list[str]:
    """Return a heading, and a line for each call."""
    if not run.calls:
        return []
    lines = []
    for call in run.calls[: detail.max_lines]:
        request = clip(call.request, detail.width)
        line = f"  {escape_controls(call.engine)}  {request} → {escape_controls(call.outcome)}"
        if call.size:
            line += detail.style(f"  {call.size:,} bytes", "dim")
        lines.append(line)
    heading = detail.style(f"{count_of(len(run.calls), 'call')}:", "dim")
    return [heading, *detail.with_count_of_rest(lines, len(run.calls))]


def tool_lines(detail: Detail, diff: Sequence[tuple[str, str]]) -> list[str]:
    """Return a heading, and the tool calls that came, went and stayed."""
    if not diff:
        return []
    # Where there is no room for all, the calls that stayed are left out first.
    chosen = sorted(range(len(diff)), key=lambda index: diff[index][0] == " ")[: detail.max_lines]
    lines = []
    for index in sorted(chosen):
        mark, text = diff[index]
        lines.append(detail.marked(mark, clip(text, 2 * detail.width)))
    return [detail.style("tools:", "dim"), *detail.with_count_of_rest(lines, len(diff))]


def _traceback_lines(detail: Detail, run: Run) -> list[str]:
    traceback = (run.error or "").rstrip().split("\n")[1:]  # the first line is among the case's reasons
    limit = detail.max_lines or _MAX_TRACEBACK_LINES
    if len(traceback) > limit:  # begin with a whole frame
        traceback = traceback[-limit:]
        traceback = list(dropwhile(lambda line: line.startswith("    "), traceback)) or traceback
    return [detail.style(f"  {clip(line, 2 * detail.width)}", "dim") for line in traceback]
