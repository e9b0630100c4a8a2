"""evalkit init"""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    parser.add_argument("target", metavar="MODULE:FUNCTION", help="what to run, such as myapp.search:run")
    parser.add_argument("--suite", metavar="NAME", help="the new suite's name (default: the module's)")
    parser.add_argument("--route", help="for a web application: 'GET /search?q={input}' or 'POST /ask'")


def run(args: argparse.Namespace) -> int:
    """Set up the project, print what was done and what to do next, and return the exit status."""
    from evalkit.api.init import init
    from evalkit.report.commands.init import render

    print(render(init(args.target, suite=args.suite, route=args.route)))
    return 0
