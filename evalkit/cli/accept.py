"""The `evalkit accept` command."""

import argparse
import sys

from evalkit.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    options.add_selection(parser)
    options.add_execution(parser)
    options.add_scheduler(parser)


def run(args: argparse.Namespace) -> int:
    """Accept the replayed results, and print what changed."""
    with options.early_worker(args):
        from evalkit.api.accept import accept
        from evalkit.report.style import Style
        from evalkit.report.terminal import render_accepted

        report = accept(**options.operation_arguments(args))
        print(render_accepted(report, Style(sys.stdout)))
    return 0
