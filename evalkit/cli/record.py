"""`evalkit record`"""

import argparse
import sys

from evalkit.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser)
    options.add_execution(parser)
    add = parser.add_argument
    add(
        "--queries",
        nargs="+",
        action="extend",
        default=[],
        metavar="Q",
        help="add these cases, and record them",
    )
    add("--missing", action="store_true", help="send only the calls that the cassettes lack")
    add(
        "--engine",
        action="append",
        default=[],
        metavar="NAME",
        help="refresh this engine, and keep the others",
    )
    add("--force", action="store_true", help="replace a cassette even where an engine now only fails")


def run(args: argparse.Namespace) -> int:
    from evalkit.api.record import record
    from evalkit.report.commands.record import render
    from evalkit.report.style import Style

    done = record(
        **options.selection(args),
        queries=args.queries,
        missing=args.missing,
        engines=args.engine,
        force=args.force,
    )
    print(render(done.suites, done.cases, Style(sys.stdout)))
    return done.exit_status
