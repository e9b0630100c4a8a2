"""`evalkit show`: summarises a case's cassette."""

import argparse
import sys

from evalkit.cli import options
from evalkit.errors import EvalkitError


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "names", nargs="*", metavar="[SUITE] CASE", help="a case's id, after its suite if needed; or a file"
    )
    parser.add_argument("--case", action="append", default=[], metavar="ID", help="a case (repeatable)")
    options.add_tag(parser)
    options.add_variant(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="show requests and answers whole")


def run(args: argparse.Namespace) -> int:
    """Print a summary of each chosen cassette, and return the exit status."""
    from evalkit.api.show import show
    from evalkit.project.lone_cassettes import is_path
    from evalkit.report.commands.show import render
    from evalkit.report.style import Style

    are_files = bool(args.names) and all(map(is_path, args.names))
    if args.case or args.tag or are_files:
        suites, cases = args.names, args.case
    else:  # the last name is the case
        suites, cases = args.names[:-1], args.names[-1:]
    if not (cases or args.tag or are_files):
        raise EvalkitError("say which case to show.\nRun: evalkit show CASE")
    style = Style(sys.stdout)
    shown = show(suites, cases, tags=args.tag, variants=args.variant)
    summaries = [render(contents, style, full=args.verbose) for contents in shown]
    print("\n\n".join(summaries))
    return 0
