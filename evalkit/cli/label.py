"""The `evalkit label` command."""

import argparse
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evalkit.api.label import label
from evalkit.cli import options
from evalkit.cli.keys import pressed_keys
from evalkit.errors import EvalkitError
from evalkit.grade.ranking import TOP_RANKS
from evalkit.labelling.queue import LabelQueue
from evalkit.report.commands import label as report
from evalkit.report.style import Style

_SKIP = ("s", " ")
_UNDO = ("u", "\x7f", "\b")
_QUIT = ("q", "\x04")  # Ctrl-D


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    options.add_selection(parser)
    options.add_execution(parser)
    options.add_scheduler(parser)
    parser.add_argument(
        "--depth", type=int, default=TOP_RANKS, metavar="N", help="label down to this rank (default: 10)"
    )
    parser.add_argument("--recheck", action="store_true", help="also offer what only a model has labelled")
    parser.add_argument("--export", type=Path, metavar="FILE", help="write the results to a CSV file")
    parser.add_argument(
        "--import", type=Path, dest="import_file", metavar="FILE", help="store the grades from a CSV file"
    )
    parser.add_argument("--judge", action="store_true", help="have the suite's judge grade the results")


def run(args: argparse.Namespace) -> int:
    """Get the grades, and say what was stored. It is an error if the judge left a result without one."""
    is_interactive = not (args.export or args.import_file or args.judge)
    if is_interactive and not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise EvalkitError("label needs a terminal.\nRun: evalkit label --export labels.csv (or use --judge)")
    labelled = label(
        **options.operation_arguments(args),
        depth=args.depth,
        recheck=args.recheck,
        export=args.export,
        import_file=args.import_file,
        judge=args.judge,
    )
    for line in report.left_out_lines(labelled.left_out):
        print(line, file=sys.stderr)
    if labelled.imported:
        print(report.render_imported(labelled.imported))
    elif args.export:
        is_file = args.export.is_file()  # or standard output may be where the rows went
        print(
            report.render_exported(labelled.waiting, args.export), file=sys.stdout if is_file else sys.stderr
        )
    elif args.judge:
        print("\n\n".join(map(report.render_judged, labelled.judged)))
        if any(judged.errors for judged in labelled.judged):
            raise EvalkitError(report.render_errors(labelled.judged))
    elif labelled.waiting:
        _label_in_terminal(LabelQueue(labelled.waiting))
    else:
        print(f"Nothing to label: every result in the top {args.depth} has a label.")
    return 0


def _label_in_terminal(queue: LabelQueue) -> None:
    try:
        with pressed_keys() as keys:
            while _take_answer(queue, keys):
                pass
    finally:
        with suppress(OSError):  # the terminal may be gone
            print(f"\n\n{report.render_graded(queue)}")


def _take_answer(queue: LabelQueue, keys: Iterator[str]) -> bool:
    """Show the current result, and act on the first key that means something. Say whether to go on."""
    style = Style(sys.stdout)
    width = shutil.get_terminal_size().columns
    print(report.render_question(queue, style, width), end="", flush=True)
    grades = report.grades_by_key(queue.current.scale) if queue.current else {}
    for key in map(str.lower, keys):
        if key in _UNDO and queue.answers:
            queue.undo()
            print("undo")
        elif key in _QUIT or not queue.current:
            return False
        elif key in grades or key in _SKIP:
            queue.answer(grades.get(key))
            print(grades.get(key, "skip"))
        elif key == "m":
            print(f"more\n{report.render_question(queue, style, width, whole=True)}", end="", flush=True)
            continue
        else:
            continue
        return True
    return False
