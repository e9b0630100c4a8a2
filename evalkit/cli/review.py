"""The `evalkit review` command."""

import argparse
import sys

from evalkit.api.review import Choice, review
from evalkit.cli import options
from evalkit.errors import EvalkitError
from evalkit.model import Comparison, SuiteReport
from evalkit.report import outline
from evalkit.report.detail import Detail
from evalkit.report.style import Style
from evalkit.report.terminal import render_case
from evalkit.text import clip, count_of

_CHOICES: tuple[Choice, ...] = ("accept", "reject", "skip", "quit")

_MAX_CHANGES_SHOWN = 20  # until the user asks for more
_WIDTH_WITH_MORE = 200
_REJECTED_IDS_WIDTH = 1000
_RULE = "─" * 40


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    options.add_selection(parser)
    options.add_execution(parser)
    options.add_scheduler(parser)


def run(args: argparse.Namespace) -> int:
    """Ask about each difference, and print what was decided."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise EvalkitError(
            "review needs a terminal.\nRun: evalkit accept (or `evalkit accept --case ID` for one case)"
        )
    reviewed = review(**options.operation_arguments(args), ask=_ask)
    accepted, rejected, skipped, refused = reviewed
    if not (accepted or rejected or skipped or refused):
        print("Nothing to review: every case is the same as in the baseline.")
        return 0
    print(f"\n{len(accepted)} accepted, {len(rejected)} rejected, {len(skipped)} skipped")
    if rejected:
        rejected_ids = ", ".join(case.id for case in rejected)
        print(f"Still to fix: {clip(rejected_ids, _REJECTED_IDS_WIDTH)}")
    if refused:
        print(f"{count_of(len(refused), 'case')} cannot be accepted ({outline.tally(refused)}).")
        print("Run: evalkit check")
    return 0


def _ask(case: Comparison, suite_report: SuiteReport, number: int, total: int) -> Choice:
    """Show one case, and ask until the user makes a choice."""
    style = Style(sys.stdout)
    print(style(f"\n── {clip(case.suite)} · {number} of {total} {_RULE}", "dim"))
    brief = Detail(style, max_lines=_MAX_CHANGES_SHOWN)
    print("\n".join(render_case(case, suite_report, brief, whole=case.verdict == "new")))
    prompt = "  ".join(style(f"[{word[0]}]", "bold") + word[1:] for word in (*_CHOICES, "more"))
    while True:
        try:
            answer = input(f"\n{prompt} > ").strip().lower()
        except EOFError:
            return "quit"
        for choice in _CHOICES:
            if answer in (choice, choice[0]):
                return choice
        if answer in ("m", "more"):
            full = Detail(style, max_lines=None, width=_WIDTH_WITH_MORE)
            print("\n".join(render_case(case, suite_report, full, whole=True)))
