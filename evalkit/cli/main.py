"""Finds the command, runs it, and turns its errors into exit statuses."""

import argparse
import gc
import io
import os
import sys
from importlib import import_module

from evalkit import __version__
from evalkit.errors import EvalkitError

COMMANDS = {
    "init": "set up a project for a target",
    "record": "run live, write cassettes, and prove that they replay",
    "replay": "run offline and print the results",
    "check": "the gate: replay, grade and compare with the baseline",
    "accept": "make the replayed results the baseline",
    "review": "accept or reject the differences one case at a time",
    "merge": "join the shards of a run into one report",
    "wiki": "grade a wikieval project's Markdown goldens",
    "judge": "score goldens with a model, and store the scores",
    "lint": "find faults in goldens and cassettes",
    "prune": "remove the cassettes that no case uses",
    "show": "summarise a case's cassette",
    "diff": "say what changed in cassettes and baselines since a git revision",
    "compare": "replay a git revision's code and today's on the same cassettes",
    "ablate": "measure what each engine is worth, by making it fail",
    "import": "bring in vcrpy cassettes, HAR files or a replay_eval golden",
    "export": "write cassettes for vcrpy, or results as a TREC run",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str):  # type: ignore[no-untyped-def]
        # argparse would exit 2, which is kept for a failed gate.
        raise EvalkitError(f"{message}\nRun: {self.prog} --help")


def main(argv: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    gc.set_threshold(1_000_000)  # a large suite is millions of objects and almost no cycles
    try:
        return _dispatch(sys.argv[1:] if argv is None else argv)
    except BrokenPipeError:  # as in `evalkit replay | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (EvalkitError, OSError, UnicodeEncodeError) as error:
        print(f"evalkit: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("evalkit: interrupted", file=sys.stderr)
        return 130
    finally:
        gc.freeze()  # or Python would search all that we loaded for cycles as it exits


def _dispatch(argv: list[str]) -> int:
    if not argv or argv[0] not in COMMANDS:
        parser = Parser(prog="evalkit", description="Did my change make the output better or worse?")
        parser.add_argument("--version", action="version", version=f"evalkit {__version__}")
        commands = parser.add_subparsers(metavar="COMMAND", required=True)
        for name, summary in COMMANDS.items():
            commands.add_parser(name, help=summary)
        parser.parse_args(argv[:1])
    name = argv[0]
    command = import_module(f"evalkit.cli.{name}")
    parser = Parser(prog=f"evalkit {name}", description=COMMANDS[name], allow_abbrev=False)
    command.configure(parser)
    return int(command.run(parser.parse_intermixed_args(argv[1:])))
