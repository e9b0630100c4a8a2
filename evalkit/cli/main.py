"""Finds the command, runs it, and turns its errors into exit statuses."""

import argparse
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from evalkit import __version__, hosting
from evalkit.errors import EvalkitError

TYPE_CHECKING = False  # importing `typing` would slow down `evalkit --help`
if TYPE_CHECKING:
    from typing import NoReturn

_COULD_NOT_RUN = 1
_SIGNALLED = 128  # plus the signal's number, as a shell reports it
_ENDING_SIGNALS = ("SIGTERM", "SIGHUP")  # Windows lacks the second
_ALLOCATIONS_BETWEEN_COLLECTIONS = 1_000_000  # a large suite is millions of objects and almost no cycles

COMMANDS = {
    "init": "set up a project for a target",
    "record": "run live, write cassettes, and prove that they replay",
    "replay": "run offline and print the results",
    "check": "replay the cases, and fail where they depart from the baseline",
    "accept": "make the replayed results the baseline",
    "review": "accept or reject the differences one case at a time",
    "merge": "join the shards of a run into one report",
    "wiki": "grade a wikieval project's Markdown goldens",
    "judge": "score answers with a model, and store the scores",
    "label": "grade the results that have no label",
    "lint": "find faults in cases and cassettes",
    "prune": "remove the cassettes that no case uses",
    "show": "summarise a case's cassette",
    "diff": "say what changed in cassettes and baselines since a git revision",
    "compare": "compare today's code with a git revision's, or variants with each other",
    "ablate": "measure what each engine is worth, by making it fail",
    "tune": "search for better values of parameters, and test the gain on held-out cases",
    "import": "bring in test sets, query logs, or the recordings of other tools",
    "export": "write cassettes for vcrpy, or results as a TREC run",
}


class Parser(argparse.ArgumentParser):
    """A parser whose errors are ours."""

    def error(self, message: str) -> "NoReturn":
        """Raise an `EvalkitError`. argparse would exit 2, which is kept for a failed gate."""
        raise EvalkitError(f"{message}\nRun: {self.prog} --help")


class _Ended(KeyboardInterrupt):
    """A signal has asked the command to end. It cleans up as after Ctrl-C."""

    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


def main(argv: list[str] | None = None) -> int:
    """Run the command in `argv` (by default the process's arguments), and return its exit status."""
    if argv is None:
        argv = sys.argv[1:]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    hosting.is_command = True
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        with _ending_on_signals():
            return _run_command(argv)
    except BrokenPipeError:  # as in `evalkit replay | head`
        # Python flushes standard output as it exits, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _COULD_NOT_RUN
    except (EvalkitError, OSError, UnicodeEncodeError) as error:
        print(f"evalkit: {error}", file=sys.stderr)
        return _COULD_NOT_RUN
    except KeyboardInterrupt as interrupt:
        with suppress(OSError):  # after SIGHUP there is no terminal
            print("evalkit: interrupted", file=sys.stderr)
        return _SIGNALLED + (interrupt.signal_number if isinstance(interrupt, _Ended) else signal.SIGINT)
    finally:
        gc.freeze()  # or Python would search all that we loaded for cycles as it exits


@contextmanager
def _ending_on_signals() -> Iterator[None]:
    """Raise `_Ended` at the first SIGTERM or SIGHUP. One that is ignored, as under nohup, stays so."""
    handled = []
    is_ending = False

    def end(signal_number: int, frame: object) -> None:
        nonlocal is_ending
        if not is_ending:  # `timeout` sends its signal twice, and the second must not stop the clean-up
            is_ending = True
            raise _Ended(signal_number)

    for name in _ENDING_SIGNALS:
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:
            with suppress(ValueError):  # only the main thread can handle signals
                signal.signal(number, end)
                handled.append(number)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def _run_command(argv: list[str]) -> int:
    """Import only the command that was named, and run it."""
    if not argv or argv[0] not in COMMANDS:
        _top_level_parser().parse_args(argv[:1])  # prints the help or the version and exits, or raises
    name = argv[0]
    command = import_module(f"evalkit.cli.{name}")
    parser = Parser(prog=f"evalkit {name}", description=COMMANDS[name], allow_abbrev=False)
    command.configure(parser)
    args = parser.parse_intermixed_args(argv[1:])
    return int(command.run(args))


def _top_level_parser() -> Parser:
    parser = Parser(prog="evalkit", description="Did my change make the output better or worse?")
    parser.add_argument("--version", action="version", version=f"evalkit {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser
