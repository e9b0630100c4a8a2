"""evalkit prune"""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="default: every suite")
    parser.add_argument("-n", "--dry-run", action="store_true", help="list them, and remove nothing")
    parser.add_argument(
        "--force", action="store_true", help="also those that a renamed or moved case may want"
    )


def run(args: argparse.Namespace) -> int:
    from evalkit.api.prune import prune
    from evalkit.files import display_path
    from evalkit.text import count_of, escape_controls

    done = prune(args.suites, dry_run=args.dry_run, force=args.force)
    verb = "Would remove" if args.dry_run else "Removed"
    for path in done.removed:
        print(f"{verb.lower()} {escape_controls(display_path(path))}")
    for path, why in done.kept.items():
        print(escape_controls(f"kept {display_path(path)}: {why}"))
    print(
        f"{verb} {count_of(len(done.removed), 'cassette')}."
        if done.removed or done.kept
        else "Nothing to prune."
    )
    if done.kept:
        print(f"Kept {len(done.kept):,} that a case may still want. To remove those: evalkit prune --force")
    return 0
