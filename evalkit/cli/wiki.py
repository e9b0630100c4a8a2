"""evalkit wiki"""

import argparse
import sys

from evalkit.cli import options
from evalkit.errors import EvalkitError


def add_places(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument("--outputs", metavar="FILE", help="a JSON object of golden id → output")
    parser.add_argument(
        "--evals-dir",
        metavar="DIR",
        help="default: fdk/wiki/sources/evals if it exists, else llmwiki/wiki/sources/evals",
    )
    parser.add_argument("--config", metavar="FILE", help="default: harness/wikieval.config.yaml")


def configure(parser: argparse.ArgumentParser) -> None:
    add_places(parser)
    parser.add_argument("--baseline", metavar="FILE", help="default: harness/metrics/eval-baseline.json")
    parser.add_argument("--check", action="store_true", help="exit 2 if anything fell below the baseline")
    parser.add_argument("--write-baseline", action="store_true", help="make these results the baseline")
    parser.add_argument(
        "--self-test", action="store_true", help="apply each golden's asserts to its `expected`"
    )
    parser.add_argument("--json", action="store_true", help="print the results as wikieval's JSON list")
    options.add_report_files(parser)


def run(args: argparse.Namespace) -> int:
    from evalkit.api.wiki import self_test, wiki
    from evalkit.report.commands import wiki as wiki_report
    from evalkit.report.style import Style

    places = {"evals_dir": args.evals_dir, "config": args.config}
    if args.self_test:
        if args.check or args.write_baseline:
            raise EvalkitError(
                "--self-test uses no baseline. Run it apart from --check and --write-baseline."
            )
        report = self_test(**places)
    else:
        modes = {"check": args.check, "write_baseline": args.write_baseline}
        report = wiki(args.outputs, baseline=args.baseline, **modes, **places)
    options.write_report_files(args, report)

    stream = sys.stderr if args.json else sys.stdout
    style = Style(stream)
    print(wiki_report.as_json(report) if args.json else wiki_report.listing(report, style))
    if args.check and report.suites[0].compared:
        print(wiki_report.gate(report, style), file=stream)
    failed = (args.check or args.self_test) and not report.ok
    if args.write_baseline:
        print(wiki_report.written(report, refused=failed), file=stream)
    return 2 if failed else 0
