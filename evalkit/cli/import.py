"""`evalkit import`"""

import argparse
import sys


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a vcrpy or cassetter cassette, HAR file or replay_eval golden",
    )
    parser.add_argument("--suite", metavar="SUITE", help="the suite to import into, if there are several")
    parser.add_argument(
        "--case", metavar="ID", help="the case that the files are for (default: each file's stem)"
    )
    parser.add_argument("--input", metavar="TEXT", help="add the case too, with this input")
    parser.add_argument(
        "--key",
        action="append",
        default=[],
        metavar="VARIABLE",
        help="a secret variable that the target reads, to get a stand-in at replay (repeatable)",
    )
    parser.add_argument("--force", action="store_true", help="replace a cassette that already exists")
    parser.add_argument("-v", "--verbose", action="store_true", help="list every call that is left out")


def run(args: argparse.Namespace) -> int:
    """Import the files, print what was done, and return the exit status."""
    from evalkit.api.import_files import import_files
    from evalkit.report.commands.import_files import refusal_lines, result_lines

    result = import_files(
        args.files, args.suite, args.case, input=args.input, keys=args.key, force=args.force
    )
    for line in result_lines(result, args.verbose):
        print(line)
    for line in refusal_lines(result):
        print(line, file=sys.stderr)
    return 0 if result.ok else 1
