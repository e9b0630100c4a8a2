"""`evalkit import`"""

import argparse
import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from evalkit.files import display_path
from evalkit.text import count_of, escape_controls, shell_word

if TYPE_CHECKING:
    from evalkit.api.import_files import Import

_MOST = 10  # of the calls left out, where a browser's file has hundreds


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        nargs="+",
        metavar="FILE",
        help="a vcrpy or cassetter cassette, HAR file or replay_eval golden",
    )
    add("--suite", metavar="SUITE", help="needed where there are several")
    add("--case", metavar="ID", help="the case that the files are for (default: each file's stem)")
    add("--input", metavar="TEXT", help="add the case too, with this input")
    add(
        "--key",
        action="append",
        default=[],
        metavar="VARIABLE",
        help="a secret variable that the target reads, to get a stand-in at replay (repeatable)",
    )
    add("--force", action="store_true", help="replace a cassette that is there")
    add("-v", "--verbose", action="store_true", help="list every call that is left out")


def run(args: argparse.Namespace) -> int:
    from evalkit.api.import_files import import_files

    done = import_files(args.files, args.suite, args.case, input=args.input, keys=args.key, force=args.force)
    for line in (*_results(done, args.verbose), *_next_steps(done)):
        print(escape_controls(line))
    for problem in done.refused:
        print("evalkit: " + "\n  ".join(map(escape_controls, problem.split("\n  "))), file=sys.stderr)
    return 0 if done.ok else 1


def _results(done: "Import", verbose: bool) -> Iterator[str]:
    for each in done.cases:
        keys = f", with a stand-in for {', '.join(each.stand_ins)}" if each.stand_ins else ""
        yield f"{each.state:<10}{display_path(each.path)}  {count_of(each.calls, 'call')}{keys}"
        listed = each.left_out if verbose else each.left_out[:_MOST]
        yield from (f"  left out: {why}" for why in listed)
        if more := len(each.left_out) - len(listed):
            yield f"  left out: {more:,} more, which --verbose lists"
        yield from (f"  note: {note}" for note in each.notes)
    for path in dict.fromkeys(each.case_file for each in done.cases if each.case_file):
        yield f"{count_of(sum(each.case_file == path for each in done.cases), 'case')} in {display_path(path)}"


def _next_steps(done: "Import") -> Iterator[str]:
    if not done.cases:
        return
    if any(each.left_out for each in done.cases):
        yield from (
            "",
            "A case that needs a left-out call is stale until `evalkit record --missing`.",
        )
    if lacking := [each.case for each in done.cases if not each.case_file]:
        yield from (
            "",
            f"Add to {display_path(done.suite.goldens / 'cases.yaml')}, with what the target was given:",
        )
        for name in lacking:
            yield from (f"  - id: {json.dumps(name, ensure_ascii=False)}", "    input: ...")
    if done.settings:
        yield from ("", "Add to these tables of the settings, with your own names where they differ:")
        yield from (f"  {line}" for line in done.settings)
    if not any(each.stand_ins for each in done.cases):
        yield ""
        yield "Replay unsets secret variables. If the target needs one, import with --key NAME --force."
    name = shell_word(done.suite.name)
    yield from (
        "",
        "Then replay, and accept the results:",
        f"  evalkit replay {name}",
        f"  evalkit accept {name}",
    )
