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
    parser.add_argument("--watch", action="store_true", help="check again after each save, until Ctrl-C")
    parser.add_argument(
        "--coverage", action="store_true", help="write coverage.py's data on the lines that the cases reach"
    )
    options.add_reports(parser)


def run(args: argparse.Namespace) -> int:
    """Run the gate, print its report, and return the exit status."""
    if args.watch:
        from evalkit.cli import watching

        return watching.run(args)
    with options.early_worker(args):
        from evalkit.api.check import check

        report = check(
            **options.operation_arguments(args),
            gate=args.gate,
            shard=args.shard,
            shard_file=args.shard_file,
            coverage=args.coverage,
        )
    options.show_report(args, report)
    return options.exit_status(report)
