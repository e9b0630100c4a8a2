"""What a test is told where its cassette does not cover it."""

from collections.abc import Sequence
from pathlib import Path

from evalkit.cassette.secrets.stand_ins import MARK
from evalkit.files import display_path
from evalkit.model import Json, Run
from evalkit.report.detail import Detail
from evalkit.report.run_lines import call_note_lines
from evalkit.report.style import Style
from evalkit.text import as_json

_HOW_TO_RECORD = 'To record, run: pytest --record-cassettes=missing (or pass record="missing")'


def describe_absence(path: Path) -> str:
    """Return what a test is told that has failed before it needed its cassette, and has none."""
    return f"there is no cassette {display_path(path)}\n{_HOW_TO_RECORD}"


def describe_misses(path: Path, run: Run, *, live: bool, exists: bool) -> str:
    """Return each call that does not fit, with how its request has changed, and what to do."""
    name = display_path(path)
    lines = call_note_lines(Detail(Style(), width=200, subject="request"), run)
    if live:
        headline = f"{name} was not written, since it would not replay:"
    elif all(finding.note == "unplayed" for finding in run.findings):
        headline = f"{name} has calls that were not made:"
    elif exists:
        headline = f"{name} does not have the calls that were made:"
    else:
        headline = f"there is no cassette {name} for the calls that were made:"
    hints = () if _added_secrets(run) else run.hints  # they would take that key for one that is not set
    body = [f"  {line}" for line in (*lines, *(f"hint: {hint}" for hint in hints))]
    return "\n".join([headline, *body, *_next_steps(run, body, live)])


def _next_steps(run: Run, body: Sequence[str], live: bool) -> list[str]:
    notes = {finding.note for finding in run.findings}
    steps = []
    if any("`functions`" in line for line in body):
        steps.append('`functions` is for suites. A test keeps an address live with allow=["HOST:PORT"].')
    if filtered := _added_secrets(run):
        steps.append(f"If vcrpy filtered that out of the recording, pass ignore_request={as_json(filtered)}.")
    elif "request_changed" in notes:
        steps.append('If a field differs in every run, leave it out with ignore_request=["NAME"].')
    if "unplayed" in notes:
        steps.append("If tests share this cassette or a cache, pass allow_unplayed=True.")
    if not live:
        steps.append(_HOW_TO_RECORD)
    return steps


def _added_secrets(run: Run) -> list[str]:
    """Return the names of the secret fields that requests have and their recordings lack."""
    added: dict[str, Json] = {}
    for change in (change for finding in run.findings for change in finding.changes):
        if change.kind == "added" and not change.path.startswith("headers"):
            is_whole_part = isinstance(change.after, dict)
            added |= change.after if is_whole_part else {change.path.rpartition(".")[2]: change.after}
    return sorted(name for name, value in added.items() if isinstance(value, str) and MARK in value)
