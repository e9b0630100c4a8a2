"""evalkit merge"""

import argparse

from evalkit.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="every shard's --shard-file, or a folder of them"
    )
    options.add_reports(parser)


def run(args: argparse.Namespace) -> int:
    from evalkit.api.merge import merge

    report = merge(args.files)
    options.show_report(args, report)
    return 0 if report.ok else 2
