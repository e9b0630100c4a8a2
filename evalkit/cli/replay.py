"""The `evalkit replay` command."""

import argparse
import sys

from evalkit.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    options.add_selection(parser)
    parser.add_argument("--save-baseline", metavar="PATH", help="save the results to this file")
    parser.add_argument("--compare", metavar="PATH", help="compare with this file, not the suite's baseline")
    parser.add_argument(
        "--check", action="store_true", help="exit 2 on a broken limit, a stale cassette or an error"
    )
    options.add_live(parser)
    options.add_execution(parser)
    options.add_scheduler(parser)
    options.add_reports(parser)


def run(args: argparse.Namespace) -> int:
    """Replay and print the results. Only `--check` lets them decide the exit status."""
    with options.early_worker(args):
        from evalkit.api.replay import replay

        report = replay(
            **options.operation_arguments(args),
            compare=args.compare,
            save_baseline=args.save_baseline,
            check=args.check,
            live=args.live,
        )
    options.show_report(args, report, listing=True, gated=args.check)
    if args.save_baseline:
        print(f"Saved the results to {args.save_baseline}", file=sys.stderr)
    if args.check:
        return options.exit_status(report)
    return 0
