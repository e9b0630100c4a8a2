"""The `evalkit compare` command."""

import argparse

from evalkit.cli import options
from evalkit.errors import EvalkitError


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "revision", nargs="?", metavar="REV", help="a commit, branch or tag, such as HEAD or main"
    )
    options.add_selection(parser)
    options.add_gate(parser)
    options.add_live(parser)
    options.add_execution(parser)
    options.add_scheduler(parser)
    options.add_reports(parser)


def run(args: argparse.Namespace) -> int:
    """Compare with the revision, print the report, and return the exit status."""
    from evalkit.api.compare import compare_revision

    if args.revision is None:
        raise EvalkitError("say which revision to compare with.\nRun: evalkit compare HEAD")
    report = compare_revision(
        args.revision, **options.operation_arguments(args), gate=args.gate, live=args.live
    )
    options.show_report(args, report)
    return options.exit_status(report)
