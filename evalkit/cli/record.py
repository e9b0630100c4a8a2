"""`evalkit record`"""

import argparse
import sys

from evalkit.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    options.add_selection(parser)
    options.add_execution(parser)
    parser.add_argument(
        "--queries",
        nargs="+",
        action="extend",
        default=[],
        metavar="Q",
        help="add these cases, and record them",
    )
    parser.add_argument("--missing", action="store_true", help="send only the calls that the cassettes lack")
    parser.add_argument(
        "--engine",
        action="append",
        default=[],
        metavar="NAME",
        help="refresh this engine, and keep the others",
    )
    parser.add_argument(
        "--force", action="store_true", help="replace a cassette even where an engine now only fails"
    )
    parser.add_argument(
        "--keep-going", action="store_true", help="record every case even if the first ones all fail alike"
    )


def run(args: argparse.Namespace) -> int:
    """Record, print what happened, and return the exit status."""
    from evalkit.api.record import record
    from evalkit.report.commands.record import render
    from evalkit.report.style import Style

    recordings = record(
        **options.operation_arguments(args),
        queries=args.queries,
        missing=args.missing,
        engines=args.engine,
        force=args.force,
        keep_going=args.keep_going,
    )
    print(render(recordings, Style(sys.stdout)))
    return recordings.exit_status
