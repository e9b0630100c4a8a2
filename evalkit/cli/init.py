"""evalkit init"""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="MODULE:FUNCTION", help="what to run, such as myapp.search:run")
    parser.add_argument("--suite", metavar="NAME", help="default: the module's name")


def run(args: argparse.Namespace) -> int:
    from evalkit.api.init import init
    from evalkit.files import display_path

    setup = init(args.target, suite=args.suite)
    lines = [f"created   {display_path(path)}" for path in setup.created]
    lines += [f"added to  {display_path(path)}" for path in setup.extended]
    print("\n".join(lines) or f"The suite {setup.suite} is set up already.")
    for note in setup.notes:
        print(f"note: {note}")
    print("To read cassettes' changes in `git diff`: git config diff.evalkit.command 'evalkit diff --driver'")
    print(
        f"\nPut your queries in {display_path(setup.goldens)}/, then record them live and accept the results:"
    )
    print(f"  evalkit record {setup.suite}\n  evalkit accept {setup.suite}")
    return 0
