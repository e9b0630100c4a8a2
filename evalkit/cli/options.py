"""Flags that several commands share."""

import argparse
from typing import Any


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="default: every suite")
    parser.add_argument(
        "--case", action="append", default=[], metavar="ID", help="only this case (repeatable)"
    )


def add_execution(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-j", "--jobs", type=_positive, metavar="N", help="cases at once (default: one a core)"
    )


def selection(args: argparse.Namespace) -> dict[str, Any]:
    """The flags of `add_selection` and `add_execution`, as an operation's keyword arguments."""
    from evalkit.model import Execution

    chosen: dict[str, Any] = {"suites": args.suites, "cases": args.case}
    if "jobs" in args:
        chosen["execution"] = Execution(jobs=args.jobs, progress=True)
    return chosen


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)
