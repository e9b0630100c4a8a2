"""The `evalkit export` command."""

import argparse
import sys

from evalkit.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    options.add_selection(parser)
    options.add_execution(parser)
    parser.add_argument(
        "--vcrpy", metavar="FOLDER", help="write the cassettes as vcrpy's YAML, to FOLDER/SUITE/"
    )
    parser.add_argument("--trec", metavar="FILE", help="replay, and write the rankings as a TREC run")
    parser.add_argument("--qrels", metavar="FILE", help="write the labels as TREC qrels")
    parser.add_argument("--force", action="store_true", help="replace files that are there")


def run(args: argparse.Namespace) -> int:
    """Write the files, and list them."""
    from evalkit.api.export import export
    from evalkit.files import display_path
    from evalkit.text import escape_controls

    exported = export(
        **options.operation_arguments(args),
        vcrpy=args.vcrpy,
        trec=args.trec,
        qrels=args.qrels,
        force=args.force,
    )
    for file in exported:
        # Not on standard output, which may be the file.
        print(escape_controls(f"written   {display_path(file.path)}"), file=sys.stderr)
        for note in file.notes:
            print(escape_controls(f"  note: {note}"), file=sys.stderr)
    return 0
