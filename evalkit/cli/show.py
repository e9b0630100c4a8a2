"""evalkit show"""

import argparse
import sys

from evalkit.errors import EvalkitError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", metavar="[SUITE] CASE", help="a case's id, after its suite if need be"
    )
    parser.add_argument("--case", action="append", default=[], metavar="ID", help="a case (repeatable)")
    parser.add_argument("-v", "--verbose", action="store_true", help="show requests and answers whole")


def run(args: argparse.Namespace) -> int:
    from evalkit.api.show import show
    from evalkit.report.commands.show import render
    from evalkit.report.style import Style

    suites, cases = (args.names, args.case) if args.case else (args.names[:-1], args.names[-1:])
    if not cases:
        raise EvalkitError("say which case to show.\nRun: evalkit show CASE")
    print("\n\n".join(render(each, Style(sys.stdout), full=args.verbose) for each in show(suites, cases)))
    return 0
