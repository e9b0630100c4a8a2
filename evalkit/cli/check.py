"""evalkit check"""

import argparse

from evalkit.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser)
    parser.add_argument(
        "--gate", choices=("exact", "quality", "mean"), help="what fails (default: the suite's gate)"
    )
    options.add_execution(parser)
    options.add_scheduler(parser)
    parser.add_argument("--shard", metavar="I/N", help="run only the I-th of N parts of the cases")
    parser.add_argument("--shard-file", metavar="PATH", help="save this shard's runs for `evalkit merge`")
    options.add_reports(parser)


def run(args: argparse.Namespace) -> int:
    with options.head_start(args):
        from evalkit.api.check import check

        report = check(
            **options.selection(args), gate=args.gate, shard=args.shard, shard_file=args.shard_file
        )
    options.show_report(args, report)
    return 0 if report.ok else 2
