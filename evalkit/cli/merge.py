"""The `evalkit merge` command."""

import argparse

from evalkit.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="every shard's --shard-file, or a folder of them"
    )
    options.add_reports(parser)


def run(args: argparse.Namespace) -> int:
    """Join the shards, print the report, and return the exit status."""
    from evalkit.api.merge import merge

    report = merge(args.files)
    options.show_report(args, report)
    return options.exit_status(report)
