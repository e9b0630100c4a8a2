"""What `check --watch` prints around each round's report."""

from collections.abc import Sequence
from pathlib import Path

from evalkit.files import display_path
from evalkit.model import Comparison, Suite, SuiteReport
from evalkit.report.detail import Detail
from evalkit.report.style import Style
from evalkit.report.terminal import render_case
from evalkit.text import escape_controls

_FILES_SHOWN = 3


def render_start(changed: Sequence[Path], style: Style) -> str:
    """Return the line with which a round begins."""
    names = ", ".join(escape_controls(display_path(path)) for path in changed[:_FILES_SHOWN])
    if len(changed) > _FILES_SHOWN:
        names += f" and {len(changed) - _FILES_SHOWN:,} more"
    return style(f"── Checking after a change to {names}" if changed else "── Checking", "dim")


def render_failure(suite: Suite, case: Comparison, style: Style) -> str:
    """Return a round's first failing case."""
    alone = SuiteReport(suite, (case,), compared=True, gate=suite.gate or "exact")
    lines = render_case(case, alone, Detail.for_terminal(style, full=False))
    return "\n".join([style(f"First failure, in {escape_controls(suite.name)}:", "bold"), *lines, ""])


def render_end(number: int, ok: bool | None, seconds: float, style: Style) -> str:
    """Return the line with which a round ends. `ok` is None if it could not run."""
    verdict = {True: "passed", False: "failed", None: "could not run"}[ok]
    headline = style(f"── Round {number} {verdict} in {seconds:.2f} s.", "bold", "green" if ok else "red")
    return f"{headline} Waiting for a save. Press Ctrl-C to end.\n"
