"""evalkit compare"""

import argparse

from evalkit.cli import check, options
from evalkit.errors import EvalkitError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "revision", nargs="?", metavar="REV", help="a commit, branch or tag, such as HEAD or main"
    )
    check.configure(parser)


def run(args: argparse.Namespace) -> int:
    from evalkit.api.compare import compare_revision

    if args.revision is None:
        raise EvalkitError("say which revision to compare with.\nRun: evalkit compare HEAD")
    report = compare_revision(args.revision, **options.selection(args), gate=args.gate)
    options.show_report(args, report)
    return 0 if report.ok else 2
