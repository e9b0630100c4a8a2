"""evalkit lint"""

import argparse

from evalkit.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser)
    parser.add_argument("--evals-dir", metavar="DIR", help="a folder of Markdown goldens, in place of suites")


def run(args: argparse.Namespace) -> int:
    from evalkit.api.lint import lint
    from evalkit.files import shown
    from evalkit.report.style import count, safe

    problems = lint(**options.selection(args), evals_dir=args.evals_dir)
    for path, line, message in problems:
        print(safe(f"{shown(path)}:{line}: {message}"))
    print(count(len(problems), "problem") if problems else "No problems.")
    return 2 if problems else 0
