"""The `evalkit check` command."""

import argparse

from evalkit.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    options.add_selection(parser)
    options.add_gate(parser)
    options.add_execution(parser)
    options.add_scheduler(parser)
    parser.add_argument("--shard", metavar="I/N", help="run only the I-th of N parts of the cases")
    parser.add_argument("--shard-file", metavar="PATH", help="save this shard's runs for `evalkit merge`")
    options.add_reports(parser)


def run(args: argparse.Namespace) -> int:
    """Run the gate, print its report, and return the exit status."""
    with options.early_worker(args):
        from evalkit.api.check import check

        report = check(
            **options.operation_arguments(args), gate=args.gate, shard=args.shard, shard_file=args.shard_file
        )
    options.show_report(args, report)
    return options.exit_status(report)
