"""evalkit check"""

import argparse

from evalkit.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser)
    parser.add_argument(
        "--gate", choices=("exact", "quality", "mean"), help="what fails (default: the suite's gate)"
    )
    options.add_execution(parser)
    options.add_reports(parser)


def run(args: argparse.Namespace) -> int:
    from evalkit.api.check import check

    report = check(**options.selection(args), gate=args.gate)
    options.show_report(args, report)
    return 0 if report.ok else 2
