"""The `evalkit wiki` command."""

import argparse
import sys
from typing import TYPE_CHECKING

from evalkit.cli import options
from evalkit.errors import EvalkitError

if TYPE_CHECKING:
    from evalkit.model import Report


def add_path_flags(parser: "argparse._ActionsContainer") -> None:
    """Add the flags that say where a wikieval project's files are."""
    parser.add_argument("--outputs", metavar="FILE", help="a JSON object of golden id → output")
    parser.add_argument(
        "--evals-dir",
        metavar="DIR",
        help="default: fdk/wiki/sources/evals if it exists, else llmwiki/wiki/sources/evals",
    )
    parser.add_argument(
        "--config", metavar="FILE", help="the settings file (default: harness/wikieval.config.yaml)"
    )


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_path_flags(parser)
    parser.add_argument(
        "--baseline", metavar="FILE", help="the baseline (default: harness/metrics/eval-baseline.json)"
    )
    parser.add_argument("--check", action="store_true", help="exit 2 if anything fell below the baseline")
    parser.add_argument("--write-baseline", action="store_true", help="make these results the baseline")
    parser.add_argument(
        "--self-test", action="store_true", help="apply each golden's asserts to its `expected`"
    )
    parser.add_argument("--json", action="store_true", help="print the results as wikieval's JSON list")
    options.add_report_files(parser)


def run(args: argparse.Namespace) -> int:
    """Grade the goldens, print the results, and return the exit status."""
    from evalkit.report.commands import wiki as wiki_report
    from evalkit.report.style import Style

    report = _grade(args)
    options.write_report_files(args, report)

    stream = sys.stderr if args.json else sys.stdout  # with --json, standard output holds nothing else
    style = Style(stream)
    if args.json:
        print(wiki_report.render_json(report))
    else:
        print(wiki_report.render_listing(report, style))
    if args.check and report.suites[0].compared:
        print(wiki_report.render_gate(report, style), file=stream)
    is_gated = args.check or args.self_test
    failed = is_gated and not report.ok
    if args.write_baseline:
        print(wiki_report.render_written(report, refused=failed), file=stream)
    return options.GATE_FAILED if failed else 0


def _grade(args: argparse.Namespace) -> "Report":
    from evalkit.api.wiki import self_test, wiki

    if args.self_test:
        if args.check or args.write_baseline:
            raise EvalkitError("--self-test uses no baseline. Run it without --check and --write-baseline.")
        return self_test(evals_dir=args.evals_dir, config=args.config)
    return wiki(
        args.outputs,
        check=args.check,
        write_baseline=args.write_baseline,
        evals_dir=args.evals_dir,
        baseline=args.baseline,
        config=args.config,
    )
