"""The loop of `evalkit check --watch`."""

import argparse
import gc
import os
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import NoReturn

from evalkit.api.watch import WatchRound, watch
from evalkit.cli import options
from evalkit.errors import EvalkitError
from evalkit.report.commands.watch import render_end, render_failure, render_start
from evalkit.report.style import Style

_BYTES_SEARCHED = 2**16


def run(args: argparse.Namespace) -> NoReturn:
    """Print a report after each save, until a signal ends the command."""
    for flag in ("shard", "shard_file", "coverage"):
        if getattr(args, flag) not in (None, False):
            raise EvalkitError(
                f"--watch does not go with --{flag.replace('_', '-')}.\nLeave one of them out."
            )
    stream = sys.stderr if args.json else sys.stdout  # standard output then holds only reports
    style = Style(stream)
    banner = f"Watching for saves, in process {os.getpid()}."
    reports = [path.resolve() for path in (args.markdown, args.junit, args.html) if path]
    reports += [folder for path in reports for folder in path.parents]

    def say(text: str) -> None:
        print(text, file=stream, flush=True)

    rounds = watch(
        **options.operation_arguments(args),
        gate=args.gate,
        on_start=lambda changed: say(render_start(changed, style)),
        on_failure=lambda suite, case: say(render_failure(suite, case, style)),
        is_ignored=lambda path: path in reports or _holds_our_output(path, banner),
    )
    say(banner)
    remarks: tuple[str, ...] = ()
    with closing(rounds):
        for number, result in enumerate(rounds, 1):
            ok = _show(args, result)
            for remark in result.remarks if result.remarks != remarks else ():
                say(style(remark, "dim"))
            remarks = result.remarks if result.report else remarks
            say(render_end(number, ok, result.seconds, style))
            gc.collect()  # now, since the command seldom does so by itself
    raise AssertionError("the rounds never end")


def _show(args: argparse.Namespace, result: WatchRound) -> bool | None:
    """Show a round as `check` would. Return the gate's answer, or None if there is none."""
    error = result.error
    try:
        if result.report:
            options.show_report(args, result.report)
            sys.stdout.flush()
    except EvalkitError as cause:
        error = cause
    if error:
        print(f"evalkit: {error}", file=sys.stderr, flush=True)
        return None
    return result.ok


def _holds_our_output(path: Path, banner: str) -> bool:
    """Otherwise each round would start the next, as with `> out.txt` or `| tee out.txt`."""
    with suppress(OSError):
        if any(
            os.path.samestat(path.stat(), os.fstat(stream.fileno())) for stream in (sys.stdout, sys.stderr)
        ):
            return True
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(_BYTES_SEARCHED)
            return banner.encode() in start or (
                not sys.stdout.isatty() and start.startswith(b'{"schema": "evalkit-report/')
            )
    return False
