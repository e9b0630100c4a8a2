"""The `evalkit compare` command."""

import argparse
import sys
from importlib import import_module

from evalkit.cli import options
from evalkit.errors import EvalkitError


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "revision",
        nargs="?",
        metavar="REV",
        help="a commit, branch or tag, such as HEAD or main; none with two --variant",
    )
    options.add_selection(parser)
    options.add_gate(parser)
    options.add_live(parser)
    options.add_execution(parser)
    options.add_scheduler(parser)
    options.add_reports(parser)


def run(args: argparse.Namespace) -> int:
    """Compare, print the report, and return the exit status."""
    if len(args.variant) > 1 or (args.variant and args.revision is None):
        return _compare_variants(args)
    if args.revision is None:
        raise EvalkitError("say which revision to compare with.\nRun: evalkit compare HEAD")
    from evalkit.api.compare import compare_revision

    report = compare_revision(
        args.revision, **options.operation_arguments(args), gate=args.gate, live=args.live
    )
    options.show_report(args, report)
    return options.exit_status(report)


def _compare_variants(args: argparse.Namespace) -> int:
    from evalkit.api.compare_variants import compare_variants
    from evalkit.model import Report
    from evalkit.report import junit
    from evalkit.report.style import Style
    from evalkit.report.variants import json_report, terminal

    if args.revision is not None:  # there is none, so the first word is a suite
        args.suites = [args.revision, *args.suites]
    report = compare_variants(**options.operation_arguments(args), gate=args.gate, live=args.live)
    as_suites = Report(report.reports)

    def render(name: str) -> str:
        if name == "junit":
            return junit.render(as_suites)
        return str(import_module(f"evalkit.report.variants.{name}").render(report))

    options.write_rendered(args, [each.suite for each in report.reports], render)
    if args.json:
        print(json_report.render(report))
    else:
        print(terminal.render(report, Style(sys.stdout), full=args.verbose or bool(args.case)))
    return options.exit_status(as_suites)
