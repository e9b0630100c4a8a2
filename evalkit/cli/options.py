"""The flags that several commands share, and the code that acts on them."""

import argparse
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evalkit.model import Report, Suite

GATE_FAILED = 2  # the exit status

# Each is the name of a flag, and of the module in `evalkit.report` that renders it.
_REPORT_FORMATS = {
    "markdown": "write a report that fits a pull-request comment",
    "junit": "write JUnit XML",
    "html": "write a self-contained HTML report",
}


def add_selection(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that choose suites and cases."""
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="the suites to use (default: all)")
    parser.add_argument(
        "--case", action="append", default=[], metavar="ID", help="only this case (repeatable)"
    )
    add_tag(parser)
    add_variant(parser)


def add_tag(parser: argparse.ArgumentParser) -> None:
    """Add `--tag`."""
    parser.add_argument(
        "--tag", action="append", default=[], metavar="T", help="only the cases with this tag (repeatable)"
    )


def add_variant(parser: argparse.ArgumentParser) -> None:
    """Add `--variant`."""
    parser.add_argument(
        "--variant",
        action="append",
        default=[],
        metavar="NAME",
        help="use this variant; `default` is the suite as written (repeatable)",
    )


def add_gate(parser: argparse.ArgumentParser) -> None:
    """Add `--gate`."""
    parser.add_argument(
        "--gate",
        choices=("exact", "quality", "mean", "significant"),
        help="which differences fail (default: the suite's setting)",
    )


def add_live(parser: argparse.ArgumentParser) -> None:
    """Add `--live`."""
    parser.add_argument(
        "--live",
        action="append",
        default=[],
        metavar="ENGINE",
        help="let this engine answer what the cassettes lack, and store nothing (repeatable)",
    )


def add_execution(parser: argparse.ArgumentParser) -> None:
    """Add the flags that say how cases run on this machine."""
    parser.add_argument(
        "-j",
        "--jobs",
        type=_positive_int,
        metavar="N",
        help="how many cases run at once (default: one a core, and more where they mostly wait)",
    )
    parser.add_argument(
        "--isolation",
        choices=("fork", "process", "shared", "worker"),
        help="give each case a fork or a new process, or let cases share one, which can hide a change",
    )


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    """Add `--scheduler`, for a command that can run its cases on a cluster."""
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the cases on this Dask cluster")


def operation_arguments(args: argparse.Namespace) -> dict[str, Any]:
    """Return the flags of `add_selection` and `add_execution` as an operation's keyword arguments."""
    from evalkit.model import Execution

    arguments: dict[str, Any] = {
        "suites": args.suites,
        "cases": args.case,
        "tags": args.tag,
        "variants": args.variant,
    }
    if "jobs" in args:
        arguments["execution"] = Execution(
            args.jobs,
            args.isolation,
            progress=True,
            scheduler=getattr(args, "scheduler", None),
            keeps_excerpts=bool(getattr(args, "html", None)),
        )
    return arguments


def early_worker(args: argparse.Namespace) -> AbstractContextManager[None]:
    """Return a context that starts the first worker of a command that replays.

    Import the operation inside it, so that the import and the worker's start-up overlap.
    """
    from evalkit.project import settings

    declared = settings.read(settings.find(Path.cwd()))
    if args.scheduler is not None or getattr(args, "live", None) or args.variant:
        return nullcontext()
    for name in args.suites or declared:
        if name in declared and not declared[name].suite.outputs:
            from evalkit.runner import pool

            return pool.head_start(declared[name].suite)
    return nullcontext()


def add_report_files(parser: argparse.ArgumentParser) -> None:
    """Add a flag for each kind of report file."""
    for name, summary in _REPORT_FORMATS.items():
        parser.add_argument(f"--{name}", type=Path, metavar="PATH", help=summary)


def write_report_files(args: argparse.Namespace, report: "Report") -> None:
    """Write the files that the flags of `add_report_files` ask for."""
    suites = [suite_report.suite for suite_report in report.suites]
    write_rendered(args, suites, lambda name: import_module(f"evalkit.report.{name}").render(report))


def write_rendered(args: argparse.Namespace, suites: list["Suite"], render: Callable[[str], str]) -> None:
    """Write `render(format)` to each file that the flags of `add_report_files` ask for."""
    from evalkit.files import write_output
    from evalkit.project.protected_files import require_replaceable

    paths = {}
    for name in _REPORT_FORMATS:
        path = getattr(args, name)
        if path:
            require_replaceable(path, suites)
            paths[name] = path
    for name, path in paths.items():
        from evalkit.cassette.secrets.leaks import LeakScanner

        text = render(name)
        LeakScanner.for_suites(suites).checked([text], path)
        write_output(path, text)


def add_reports(parser: argparse.ArgumentParser) -> None:
    """Add the flags for the printed report, and those for report files."""
    parser.add_argument("-v", "--verbose", action="store_true", help="show every case and every change")
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    add_report_files(parser)


def show_report(
    args: argparse.Namespace, report: "Report", *, listing: bool = False, gated: bool = True
) -> None:
    """Write and print a report as the flags of `add_reports` ask. `listing` shows every case's metrics."""
    write_report_files(args, report)
    if args.json:
        from evalkit.report.json_report import render_in_pieces

        sys.stdout.writelines(render_in_pieces(report))
        print()
    else:
        from evalkit.report.style import Style
        from evalkit.report.terminal import render

        full = args.verbose or bool(getattr(args, "case", None))
        print(render(report, Style(sys.stdout), listing=listing, full=full, gated=gated))


def exit_status(report: "Report") -> int:
    """Return the exit status of a command that gates on the report."""
    return 0 if report.ok else GATE_FAILED


def _positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)
