"""evalkit review"""

import argparse
import sys

from evalkit.api.review import Choice, review
from evalkit.cli import options
from evalkit.errors import EvalkitError
from evalkit.model import Comparison, SuiteReport
from evalkit.report import outline
from evalkit.report.case_detail import CaseDetail
from evalkit.report.style import Style
from evalkit.report.terminal import render_case
from evalkit.text import clip, count_of

_CHOICES: tuple[Choice, ...] = ("accept", "reject", "skip", "quit")


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser)
    options.add_execution(parser)
    options.add_scheduler(parser)


def run(args: argparse.Namespace) -> int:
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise EvalkitError(
            "review needs a terminal.\nRun: evalkit accept (or `evalkit accept --case ID` for one case)"
        )
    done = review(**options.selection(args), ask=_ask)
    if not any(done):
        print("Nothing to review: every case is the same as in the baseline.")
        return 0
    print(f"\n{len(done.accepted)} accepted, {len(done.rejected)} rejected, {len(done.skipped)} skipped")
    if done.rejected:
        print(f"Still to mend: {clip(', '.join(case.id for case in done.rejected), 1000)}")
    if done.refused:
        print(f"{count_of(len(done.refused), 'case')} cannot be accepted ({outline.tally(done.refused)}).")
        print("Run: evalkit check")
    return 0


def _ask(case: Comparison, part: SuiteReport, number: int, total: int) -> Choice:
    style = Style(sys.stdout)
    print(style(f"\n── {clip(case.suite)} · {number} of {total} " + "─" * 40, "dim"))
    print("\n".join(render_case(case, part, CaseDetail(style, most=20), whole=case.verdict == "new")))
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
            print("\n".join(render_case(case, part, CaseDetail(style, most=None, width=200), whole=True)))
