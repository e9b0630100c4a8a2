"""Flags that several commands share."""

import argparse
import sys
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evalkit.model import Report

_FORMATS = {
    "markdown": "write a report that fits a pull-request comment",
    "junit": "write JUnit XML",
    "html": "write a self-contained HTML report",
}


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="default: every suite")
    parser.add_argument(
        "--case", action="append", default=[], metavar="ID", help="only this case (repeatable)"
    )


def add_execution(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-j", "--jobs", type=_positive, metavar="N", help="cases at once (default: one a core)"
    )
    parser.add_argument(
        "--isolation",
        choices=("fork", "process", "worker"),
        help="a forked or a new process for each case, or shared workers for the cases that did not change",
    )


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the cases on this Dask cluster")


def selection(args: argparse.Namespace) -> dict[str, Any]:
    """The flags of `add_selection` and `add_execution`, as an operation's keyword arguments."""
    from evalkit.model import Execution

    chosen: dict[str, Any] = {"suites": args.suites, "cases": args.case}
    if "jobs" in args:
        scheduler = getattr(args, "scheduler", None)
        chosen["execution"] = Execution(args.jobs, args.isolation, progress=True, scheduler=scheduler)
    return chosen


def head_start(args: argparse.Namespace) -> AbstractContextManager[None]:
    """For a command that replays. Import its operation inside, while the first worker loads."""
    from evalkit.project import settings

    suites = {name: each.suite for name, each in settings.read(settings.find(Path.cwd())).items()}
    chosen = (suites.get(name) for name in args.suites or suites)
    first = next((suite for suite in chosen if suite and not suite.outputs), None)
    if first is None or args.scheduler is not None:
        return nullcontext()
    from evalkit.runner import pool

    return pool.head_start(first)


def add_report_files(parser: argparse.ArgumentParser) -> None:
    for name, summary in _FORMATS.items():
        parser.add_argument(f"--{name}", type=Path, metavar="PATH", help=summary)


def write_report_files(args: argparse.Namespace, report: "Report") -> None:
    """Writes the files that the flags of `add_report_files` ask for."""
    from evalkit.files import write_text
    from evalkit.project.protected_files import require_replaceable

    paths = {name: path for name in _FORMATS if (path := getattr(args, name))}
    for path in paths.values():
        require_replaceable(path, [part.suite for part in report.suites])
    for name, path in paths.items():
        text = import_module(f"evalkit.report.{name}").render(report)
        if path.exists() and not path.is_file():  # /dev/stdout or a pipe cannot be replaced
            path.write_text(text, encoding="utf-8")
        else:
            write_text(path.resolve(), text)


def add_reports(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-v", "--verbose", action="store_true", help="show every case and every change")
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    add_report_files(parser)


def show_report(
    args: argparse.Namespace, report: "Report", *, listing: bool = False, gated: bool = True
) -> None:
    """Writes and prints a report as the flags of `add_reports` ask. `listing` shows every case's metrics."""
    write_report_files(args, report)
    if args.json:
        from evalkit.report.json_report import pieces

        sys.stdout.writelines(pieces(report))
        print()
    else:
        from evalkit.report.style import Style
        from evalkit.report.terminal import render

        full = args.verbose or bool(getattr(args, "case", None))
        print(render(report, Style(sys.stdout), listing=listing, full=full, gated=gated))


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)
