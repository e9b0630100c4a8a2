"""evalkit accept"""

import argparse
import sys

from evalkit.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser)
    options.add_execution(parser)
    options.add_scheduler(parser)


def run(args: argparse.Namespace) -> int:
    with options.head_start(args):
        from evalkit.api.accept import accept
        from evalkit.report.style import Style
        from evalkit.report.terminal import render_accepted

        print(render_accepted(accept(**options.selection(args)), Style(sys.stdout)))
    return 0
