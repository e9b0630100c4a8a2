"""evalkit prune"""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="default: every suite")
    parser.add_argument("-n", "--dry-run", action="store_true", help="list the cassettes, and remove none")
    parser.add_argument(
        "--force", action="store_true", help="also remove those that a renamed or moved case may need"
    )


def run(args: argparse.Namespace) -> int:
    """Remove the cassettes that no case uses, and print what was removed and what was kept."""
    from evalkit.api.prune import prune
    from evalkit.report.commands.prune import render

    pruned = prune(args.suites, dry_run=args.dry_run, force=args.force)
    for line in render(pruned.removed, pruned.kept, dry_run=args.dry_run):
        print(line)
    return 0
