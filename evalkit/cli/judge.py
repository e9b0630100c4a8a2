"""evalkit judge"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.cli import options
from evalkit.cli.wiki import add_path_flags
from evalkit.errors import EvalkitError

if TYPE_CHECKING:
    from evalkit.grade.cascade.scoring import Judged


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    options.add_selection(parser)
    options.add_execution(parser)
    parser.add_argument("--prune", action="store_true", help="remove stored scores that newer ones replace")
    add_path_flags(parser.add_argument_group("in a wikieval project, as for `evalkit wiki`"))


def run(args: argparse.Namespace) -> int:
    """Get the missing scores, and print them. It is an error if a case got none."""
    from evalkit.report.commands.judge import render_errors, render_suite

    suites = _judge(args)
    for judged in suites:
        for line in render_suite(judged):
            print(line)
    if any(judged.errors for judged in suites):
        raise EvalkitError(render_errors(suites))
    if any(judged.new or judged.reused or judged.pruned for judged in suites):
        return 0
    if any(judged.disabled for judged in suites):
        raise EvalkitError("the judge is off. Set judge.model, and set judge.enabled to true.")
    print("No output needs a model's score.")
    return 0


def _judge(args: argparse.Namespace) -> "list[Judged]":
    """Judge the suites in the settings, or with --outputs the one suite of a wikieval project."""
    from evalkit.api.judge import judge, judge_suites
    from evalkit.project.wikieval import is_wikieval_only, load_suite

    selection = options.operation_arguments(args)
    if args.outputs is not None:
        suite_names = selection.pop("suites")
        if selection.pop("variants") or suite_names:
            raise EvalkitError("--outputs is for a wikieval project. Give it or suite names, not both.")
        suite = load_suite(outputs=args.outputs, evals_dir=args.evals_dir, config=args.config)
        return judge_suites([suite], **selection, prune=args.prune)
    if args.evals_dir or args.config or is_wikieval_only(Path.cwd()):
        raise EvalkitError(
            "in a wikieval project, name the outputs to score. Run: evalkit judge --outputs FILE"
        )
    return judge(**selection, prune=args.prune)
