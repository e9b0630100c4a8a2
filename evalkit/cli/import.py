"""`evalkit import`"""

import argparse
import sys
from pathlib import Path

from evalkit.errors import EvalkitError

_LOG_OPTIONS = ("sample", "seed", "query_column", "count_column")
_KINDS = {"recording": "a recording", "cases": "a test set", "log": "a query log"}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a vcrpy or cassetter cassette, HAR file, replay_eval golden, test set or query log",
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
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="list every call or case that is left out"
    )
    parser.add_argument(
        "--as", dest="kind", choices=("cases", "log"), help="what a table is, where that is not clear"
    )
    parser.add_argument(
        "--in-place",
        action="store_true",
        help="convert the cassettes of ordinary tests, or folders of them, where they are",
    )
    test_set = parser.add_argument_group("for a test set, TREC topics or judgements")
    test_set.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="FIELD=NAME",
        help="the file's own name for a field, as in the setting `columns` (repeatable)",
    )
    log = parser.add_argument_group("for a query log: a .txt or .log file of lines, or a .csv or .tsv file")
    log.add_argument("--sample", type=int, metavar="N", help="how many queries to draw (default: 200)")
    log.add_argument("--seed", type=int, metavar="N", help="draw another sample (default: 0)")
    log.add_argument(
        "--query-column", metavar="NAME", help="the column of queries, if it has an unusual name"
    )
    log.add_argument(
        "--count-column", metavar="NAME", help="the column of counts, or `none` if a row is one search"
    )


def run(args: argparse.Namespace) -> int:
    """Import the files, print what was done, and return the exit status."""
    if args.in_place:
        return _convert_in_place(args)
    log_options = {name: getattr(args, name) for name in _LOG_OPTIONS if getattr(args, name) is not None}
    if log_options and (args.column or args.kind == "cases"):
        raise EvalkitError(
            "--sample, --seed, --query-column and --count-column are for a log, not for a test set."
        )
    kind = _kind_of_files(args, "log" if log_options else "cases" if args.column else args.kind)
    if kind == "recording":
        return _import_recordings(args)
    if args.case or args.input or args.key:
        raise EvalkitError(f"--case, --input and --key are for recordings, and {_KINDS[kind]} has none.")
    if kind == "cases":
        return _import_cases(args)
    from evalkit.api.import_queries import import_queries
    from evalkit.report.commands.import_queries import render

    print(render(import_queries(args.files, args.suite, force=args.force, **log_options)))
    return 0


def _kind_of_files(args: argparse.Namespace, said: str | None) -> str:
    """Return the kind of all the files. `said` is what the flags say that they are."""
    from evalkit.api.import_files import suite_to_import_into
    from evalkit.interop.file_kinds import kind_of
    from evalkit.interop.query_log.reader import is_query_log

    if said == "log":
        for name in args.files:
            if not is_query_log(Path(name)):
                raise EvalkitError(
                    f"{name} is not a .txt, .log, .csv or .tsv file of queries. "
                    "Import it by itself, without the flags for a log."
                )
    if said:
        return said
    suite = suite_to_import_into(None, args.suite, needs_target=False)
    first, *others = [kind_of(Path(name).absolute(), suite) for name in args.files]
    for name, kind in zip(args.files[1:], others, strict=True):
        if kind != first:
            raise EvalkitError(f"{args.files[0]} is {_KINDS[first]}, and {name} is not. Import it by itself.")
    return first


def _import_cases(args: argparse.Namespace) -> int:
    from evalkit.api.import_cases import import_cases
    from evalkit.report.commands.import_cases import refusal_lines, result_lines

    columns: dict[str, list[str]] = {}
    for text in args.column:
        field, _, name = text.partition("=")
        if not name:
            raise EvalkitError(f"--column takes FIELD=NAME, as in expected=Answer, not {text!r}")
        columns.setdefault(field, []).append(name)
    result = import_cases(args.files, args.suite, columns=columns)
    for line in result_lines(result):
        print(line)
    for line in refusal_lines(result, args.verbose):
        print(line, file=sys.stderr)
    return 0 if result.ok else 1


def _convert_in_place(args: argparse.Namespace) -> int:
    from evalkit.api.convert_cassettes import convert_cassettes
    from evalkit.report.commands.import_files import converted_lines, refusal_lines

    if args.suite or args.case or args.input:
        raise EvalkitError("--suite, --case and --input are for suites, and --in-place is for tests.")
    result = convert_cassettes(args.files, keys=args.key, force=args.force)
    for line in converted_lines(result, args.verbose):
        print(line)
    for line in refusal_lines(result):
        print(line, file=sys.stderr)
    return 0 if result.ok else 1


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
