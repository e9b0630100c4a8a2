"""evalkit lint"""

import argparse

from evalkit.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    options.add_selection(parser)
    parser.add_argument("--evals-dir", metavar="DIR", help="a folder of Markdown goldens, in place of suites")


def run(args: argparse.Namespace) -> int:
    """Print each problem with its file and line. Return 2 if there is any."""
    from evalkit.api.lint import lint
    from evalkit.files import display_path
    from evalkit.text import count_of, escape_controls

    problems = lint(**options.operation_arguments(args), evals_dir=args.evals_dir)
    if not problems:
        print("No problems.")
        return 0
    for path, line, message in problems:
        print(escape_controls(f"{display_path(path)}:{line}: {message}"))
    print(count_of(len(problems), "problem"))
    return 2
