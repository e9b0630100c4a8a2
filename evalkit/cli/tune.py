"""`evalkit tune`: searches for better values of the program's parameters."""

import argparse
import signal
import sys
from pathlib import Path

from evalkit.cli import options

_INTERRUPTED = 128 + signal.SIGINT


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    options.add_selection(parser)
    parser.add_argument("--metric", help="what to improve (default: ndcg, or else the first quality metric)")
    parser.add_argument(
        "--better", choices=("higher", "lower"), help="the goal, if the metric has none, as with bytes"
    )
    parser.add_argument(
        "--trials",
        type=int,
        default=100,
        metavar="N",
        help="the most points to try; a grid that is no larger is tried whole (default: %(default)s)",
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="the seed for the folds and the search"
    )
    options.add_live(parser)
    options.add_execution(parser)
    options.add_scheduler(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="show every point")
    parser.add_argument("--json", action="store_true", help="print the findings as one JSON object")
    parser.add_argument("--html", type=Path, metavar="PATH", help="write a self-contained page with plots")
    parser.set_defaults(markdown=None, junit=None)


def run(args: argparse.Namespace) -> int:
    """Print what the search found. The exit status is 0 whatever that is."""
    from evalkit.api.tune import tune
    from evalkit.report.style import Style
    from evalkit.report.tune import html, json_report, terminal

    report = tune(
        **options.operation_arguments(args),
        metric=args.metric,
        better=args.better,
        trials=args.trials,
        seed=args.seed,
        live=args.live,
    )
    # Printed first, so that a path that cannot be written does not cost the search.
    if args.json:
        print(json_report.render(report))
    else:
        print(terminal.render(report, Style(sys.stdout), full=args.verbose))
    options.write_rendered(
        args, [each.suite for each in report.suites.values()], lambda _: html.render(report)
    )
    return _INTERRUPTED if report.interrupted else 0
