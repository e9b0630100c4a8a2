"""`evalkit import`"""

import argparse
import sys
from pathlib import Path

from evalkit.errors import EvalkitError

_LOG_OPTIONS = ("sample", "seed", "query_column", "count_column")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a vcrpy or cassetter cassette, HAR file, replay_eval golden or query log",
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
    parser.add_argument(
        "--force", action="store_true", help="replace a cassette or a weight that already exists"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="list every call that is left out")
    log = parser.add_argument_group("for a query log: a .txt or .log file of lines, or a .csv or .tsv file")
    log.add_argument("--sample", type=int, metavar="N", help="how many queries to draw (default: 200)")
    log.add_argument("--seed", type=int, metavar="N", help="draw another sample (default: 0)")
    log.add_argument(
        "--query-column", metavar="NAME", help="the column of queries, if it has an unusual name"
    )
    log.add_argument(
        "--count-column", metavar="NAME", help="that of counts, or `none` if each row is one search"
    )


def run(args: argparse.Namespace) -> int:
    """Import the files, print what was done, and return the exit status."""
    from evalkit.interop.query_log.reader import is_query_log

    log_options = {name: getattr(args, name) for name in _LOG_OPTIONS if getattr(args, name) is not None}
    are_logs = [is_query_log(Path(name)) for name in args.files]
    if not (log_options or any(are_logs)):
        return _import_recordings(args)
    if not all(are_logs):
        raise EvalkitError(
            f"{args.files[are_logs.index(False)]} is not a .txt, .log, .csv or .tsv file of queries. "
            "Import it by itself, without the flags for a log."
        )
    if args.case or args.input or args.key:
        raise EvalkitError("--case, --input and --key are for recordings, and a query log has none.")
    from evalkit.api.import_queries import import_queries
    from evalkit.report.commands.import_queries import render

    print(render(import_queries(args.files, args.suite, force=args.force, **log_options)))
    return 0


def _import_recordings(args: argparse.Namespace) -> int:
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
