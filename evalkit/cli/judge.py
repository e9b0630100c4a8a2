"""evalkit judge"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.cli import options
from evalkit.cli.wiki import add_path_flags
from evalkit.errors import EvalkitError

if TYPE_CHECKING:
    from evalkit.grade.cascade.scoring import Judged
    from evalkit.model import Suite


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    options.add_selection(parser)
    options.add_execution(parser)
    parser.add_argument("--prune", action="store_true", help="remove stored scores that newer ones replace")
    parser.add_argument(
        "--agreement", type=Path, metavar="FILE", help="compare the judge with your own passes and fails"
    )
    add_path_flags(parser.add_argument_group("in a wikieval project, as for `evalkit wiki`"))


def run(args: argparse.Namespace) -> int:
    """Get the missing scores, and print them. It is an error if a case got none."""
    from evalkit.report.commands.judge import render_errors, render_suite

    if args.agreement:
        return _report_agreement(args)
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
    from evalkit.api.judge import judge, judge_suites

    selection = options.operation_arguments(args)
    suite = _wikieval_suite(args)
    if suite:
        return judge_suites(
            [suite], args.case, tags=args.tag, execution=selection["execution"], prune=args.prune
        )
    return judge(**selection, prune=args.prune)


def _report_agreement(args: argparse.Namespace) -> int:
    """Print how the judge agrees with the labels. It is an error only if a labelled case got no score."""
    from evalkit.api.agreement import agreement_of_suites, judge_agreement
    from evalkit.report.commands.agreement import render_agreement
    from evalkit.report.commands.judge import render_errors

    if args.prune or args.case or args.tag:
        raise EvalkitError("--agreement takes its cases from the file. Leave out --case, --tag and --prune.")
    execution = options.operation_arguments(args)["execution"]
    suite = _wikieval_suite(args)
    if suite:
        agreements = agreement_of_suites(args.agreement, [suite], execution)
    else:
        agreements = judge_agreement(args.agreement, args.suites, variants=args.variant, execution=execution)
    print("\n\n".join("\n".join(render_agreement(agreement)) for agreement in agreements))
    if any(agreement.judged.errors for agreement in agreements):
        raise EvalkitError(render_errors([agreement.judged for agreement in agreements]))
    return 0


def _wikieval_suite(args: argparse.Namespace) -> "Suite | None":
    """Return the one suite of a wikieval project, if --outputs asks for it."""
    from evalkit.project.wikieval import is_wikieval_only, load_suite

    if args.outputs is not None:
        if args.variant or args.suites:
            raise EvalkitError("--outputs is for a wikieval project. Give it or suite names, not both.")
        return load_suite(outputs=args.outputs, evals_dir=args.evals_dir, config=args.config)
    if args.evals_dir or args.config or is_wikieval_only(Path.cwd()):
        raise EvalkitError(
            "in a wikieval project, name the outputs to score. Run: evalkit judge --outputs FILE"
        )
    return None
