"""evalkit diff"""

import argparse
import os
import sys
from pathlib import Path

from evalkit.cli import options
from evalkit.errors import EvalkitError

_SET_UP = "git config diff.evalkit.command 'evalkit diff --driver'"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("revision", nargs="?", default="HEAD", metavar="REV", help="default: HEAD")
    options.add_selection(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="show every file and every change")
    parser.add_argument(
        "--driver",
        nargs=argparse.REMAINDER,
        help=f"serve git as its diff driver, after: {_SET_UP}",
    )


def run(args: argparse.Namespace) -> int:
    from evalkit.api.diff import diff
    from evalkit.report.commands.diff import render
    from evalkit.report.style import Style

    if args.driver is not None:
        print(_for_git(args.driver, args.verbose))
    else:
        changes = diff(args.revision, **options.selection(args))
        print(render(changes, args.revision, Style(sys.stdout), full=args.verbose or bool(args.case)))
    return 0


def _for_git(given: list[str], full: bool) -> str:
    """Git stops at a driver that fails, so a file that cannot be read is shown line by line."""
    from evalkit.api.diff import diff_files
    from evalkit.report.commands.diff import render_file, render_lines
    from evalkit.report.style import Style
    from evalkit.text import escape_controls

    if len(given) == 1:
        return f"{escape_controls(given[0])}: unmerged"
    if len(given) not in (7, 9):
        raise EvalkitError(f"--driver takes its arguments from git.\nRun: {_SET_UP}")
    style = Style(sys.stdout)
    path = Path(given[7] if len(given) == 9 else given[0])
    old, new = (None if name in ("/dev/null", os.devnull) else Path(name) for name in (given[1], given[4]))
    lines = (
        [f"{escape_controls(given[0])} is now {escape_controls(given[7])}"]
        if len(given) == 9 and given[0] != given[7]
        else []
    )
    try:
        change = diff_files(path, old, new)
        lines += (
            render_file(change, style, full=full)
            if change
            else [f"{escape_controls(str(path))}: the same text"]
        )
    except EvalkitError as error:
        lines += render_lines(path, old, new, str(error), style)
    return "\n".join([*lines, ""])
