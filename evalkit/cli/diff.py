"""`evalkit diff`: says what changed in cassettes and baselines, by itself or as git's diff driver."""

import argparse
import os
import sys
from pathlib import Path

from evalkit.cli import options
from evalkit.errors import EvalkitError

_SET_UP = "git config diff.evalkit.command 'evalkit diff --driver'"

# How many arguments git gives a diff driver. They are the path; then the file, hash and mode of the old
# version and of the new one; and, for a renamed file, its new path and a description.
_ARGUMENTS_IF_UNMERGED = 1
_ARGUMENTS_IF_CHANGED = 7
_ARGUMENTS_IF_RENAMED = 9


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "revision",
        nargs="?",
        default="HEAD",
        metavar="REV",
        help="the revision to compare with (default: HEAD)",
    )
    options.add_selection(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="show every file and every change")
    parser.add_argument(
        "--driver",
        nargs=argparse.REMAINDER,
        help=f"act as the diff driver of git; set it up with: {_SET_UP}",
    )


def run(args: argparse.Namespace) -> int:
    """Print the changes, and return the exit status."""
    from evalkit.api.diff import diff
    from evalkit.project.lone_cassettes import is_path
    from evalkit.report.commands.diff import render
    from evalkit.report.style import Style

    if args.driver is not None:
        print(_diff_for_git(args.driver, full=args.verbose))
    else:
        if is_path(args.revision):
            args.revision, args.suites = "HEAD", [args.revision, *args.suites]
        changes = diff(args.revision, **options.operation_arguments(args))
        print(render(changes, args.revision, Style(sys.stdout), full=args.verbose or bool(args.case)))
    return 0


def _diff_for_git(arguments: list[str], *, full: bool) -> str:
    """Return the diff of the one file that git's arguments describe."""
    from evalkit.text import escape_controls

    if len(arguments) == _ARGUMENTS_IF_UNMERGED:
        return f"{escape_controls(arguments[0])}: unmerged"
    if len(arguments) not in (_ARGUMENTS_IF_CHANGED, _ARGUMENTS_IF_RENAMED):
        raise EvalkitError(f"--driver takes its arguments from git.\nRun: {_SET_UP}")
    old_name, old_file, _, _, new_file, _, _, *rename = arguments
    new_name = rename[0] if rename else old_name

    lines = []
    if new_name != old_name:
        lines.append(f"{escape_controls(old_name)} is now {escape_controls(new_name)}")
    lines += _file_lines(Path(new_name), _path_unless_null(old_file), _path_unless_null(new_file), full=full)
    return "\n".join([*lines, ""])


def _path_unless_null(name: str) -> Path | None:
    """Return the path of a version. Git names the null device for a version that does not exist."""
    if name in ("/dev/null", os.devnull):
        return None
    return Path(name)


def _file_lines(path: Path, old: Path | None, new: Path | None, *, full: bool) -> list[str]:
    from evalkit.api.diff import diff_files
    from evalkit.inspection.file_diff import diff_lines
    from evalkit.report.commands.diff import render_file, render_unreadable
    from evalkit.report.style import Style
    from evalkit.text import escape_controls

    style = Style(sys.stdout)
    try:
        change = diff_files(path, old, new)
    except EvalkitError as error:
        # Git stops at a driver that fails, so a file that cannot be read is shown line by line.
        return render_unreadable(str(error), diff_lines(path, old, new), style)
    if change is None:
        return [f"{escape_controls(str(path))}: the text is the same"]
    return render_file(change, style, full=full)
