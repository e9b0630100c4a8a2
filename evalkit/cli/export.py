"""`evalkit export`"""

import argparse
import sys

from evalkit.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser)
    options.add_execution(parser)
    add = parser.add_argument
    add("--vcrpy", metavar="FOLDER", help="write the cassettes as vcrpy's YAML, to FOLDER/SUITE/")
    add("--trec", metavar="FILE", help="replay, and write the rankings as a TREC run")
    add("--qrels", metavar="FILE", help="write the labels as TREC qrels")
    add("--force", action="store_true", help="replace files that are there")


def run(args: argparse.Namespace) -> int:
    from evalkit.api.export import export
    from evalkit.files import display_path
    from evalkit.text import escape_controls

    targets = {name: getattr(args, name) for name in ("vcrpy", "trec", "qrels")}
    for each in export(**options.selection(args), **targets, force=args.force):
        # Not on standard output, which may be the file.
        print(escape_controls(f"written   {display_path(each.path)}"), file=sys.stderr)
        for note in each.notes:
            print(escape_controls(f"  note: {note}"), file=sys.stderr)
    return 0
