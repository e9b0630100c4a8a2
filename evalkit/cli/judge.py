"""evalkit judge"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.cli import options
from evalkit.cli.wiki import add_places
from evalkit.errors import EvalkitError

if TYPE_CHECKING:
    from evalkit.api.judge import Judged


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser)
    options.add_execution(parser)
    parser.add_argument("--prune", action="store_true", help="remove stored scores that newer ones replace")
    add_places(parser.add_argument_group("in a wikieval project, as for `evalkit wiki`"))


def run(args: argparse.Namespace) -> int:
    from evalkit.api.judge import judge, judge_suites
    from evalkit.project.wikieval import load_suite, stands_alone
    from evalkit.text import clip, count_of

    chosen = options.selection(args)
    if args.outputs is not None:
        if chosen.pop("suites"):
            raise EvalkitError("--outputs is for a wikieval project. Give it or suite names, not both.")
        suite = load_suite(outputs=args.outputs, evals_dir=args.evals_dir, config=args.config)
        done = judge_suites([suite], **chosen, prune=args.prune)
    elif args.evals_dir or args.config or stands_alone(Path.cwd()):
        raise EvalkitError(
            "in a wikieval project, name the outputs to score. Run: evalkit judge --outputs FILE"
        )
    else:
        done = judge(**chosen, prune=args.prune)

    for judged in done:
        _print(judged)
    if errors := [(f"{each.suite.name}/{name}", why) for each in done for name, why in each.errors.items()]:
        # Cases that were never asked come last, so that the cause is in sight.
        errors.sort(key=lambda error: error[1].startswith("not asked"))
        lines = [f"{count_of(len(errors), 'case')} got no score."]
        lines += [f"  {clip(name)}: {clip(why, 500)}" for name, why in errors[:10]]
        lines += [f"  … and {len(errors) - 10:,} more"] if len(errors) > 10 else []
        raise EvalkitError("\n".join([*lines, "Mend the cause and run this again: it asks only for these."]))
    if not any(each.new or each.reused or each.pruned for each in done):
        if any(each.disabled for each in done):
            raise EvalkitError("the judge is off. Set judge.model, and set judge.enabled to true.")
        print("No output needs a model's score.")
    return 0


def _print(judged: "Judged") -> None:
    from evalkit.files import display_path
    from evalkit.grade.cascade import JUDGE
    from evalkit.grade.scores import scores_path
    from evalkit.text import clip, count_of, escape_controls

    name = judged.suite.name
    for score in judged.new:
        print(f"{score.score:.4f}  {name}/{clip(score.case)}  {clip(score.reason, 160)}")
    if judged.new or judged.reused or judged.pruned:
        pruned = f", {judged.pruned:,} removed" if judged.pruned else ""
        tally = f"{count_of(len(judged.new), 'new score')}, {judged.reused:,} already stored{pruned}"
        print(f"{name}: {tally}, in {escape_controls(display_path(scores_path(judged.suite)))}")
    if judged.disabled:
        print(f"{name}: {count_of(len(judged.disabled), 'case')} left waiting, as judge.enabled is not true")
    if not judged.verified and any(score.tier == JUDGE for score in judged.new):
        print(f"{name}: the judge's scores decide nothing until you agree with them and set verified to true")
