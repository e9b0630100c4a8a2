"""`evalkit ablate`: measures what each engine is worth, by making it fail."""

import argparse
import sys

from evalkit.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    options.add_selection(parser)
    parser.add_argument(
        "--engine", action="append", default=[], metavar="NAME", help="only this engine (repeatable)"
    )
    parser.add_argument(
        "--fault",
        action="append",
        choices=("timeout", "refused", "429", "500"),
        help="only this way to fail (repeatable)",
    )
    options.add_execution(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="name every case")
    parser.add_argument("--json", action="store_true", help="print the findings as one JSON object")


def run(args: argparse.Namespace) -> int:
    """Print what each engine is worth. The exit status is 0 whatever was found."""
    from evalkit.api.ablate import FAULTS, ablate
    from evalkit.report.commands.ablate import render, render_json
    from evalkit.report.style import Style

    ablations = ablate(**options.operation_arguments(args), engines=args.engine, faults=args.fault or FAULTS)
    if args.json:
        print(render_json(ablations))
    else:
        print(render(ablations, Style(sys.stdout), full=args.verbose))
    return 0
