"""python -m benchmarks [WORK...]"""

import argparse
import os
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from benchmarks import block_works, feature_works, own_works, peer_works, tables, tuning
from benchmarks.inputs import Inputs
from benchmarks.measure import HERE, Failed

WORKS = {
    "agents": peer_works.agents,
    "search": peer_works.search,
    "changed": peer_works.changed,
    "watch": peer_works.watch,
    "imports": own_works.imports,
    "days": own_works.days,
    "misses": own_works.misses,
    "tune": tuning.tune,
    "tests": block_works.in_tests,
    "postgres": feature_works.postgres,
    "redis": feature_works.redis,
    "label": feature_works.label,
    "goldens": peer_works.goldens,
    **{name: partial(own_works.against_release, name=name) for name in own_works.RELEASE_WORKS},
}
NEEDED = ("evalkit", "cassetter", "chromadb", "langgraph", "llama_index", "pydantic_ai", "psutil")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Time evalkit and its peers.")
    add = parser.add_argument
    add("works", nargs="*", metavar="WORK", help=f"default: all of {', '.join(WORKS)}")
    add("--repeat", type=int, default=3, metavar="N", help="timed runs of each command (default: 3)")
    add("--prepare", action="store_true", help="make the inputs, and time nothing")
    add("--scale", type=float, default=1, metavar="F", help="multiply the number of cases or calls")
    add("--markdown", action="store_true", help="print the tables as Markdown")
    add(
        "--keep",
        type=Path,
        default=HERE.parent / "scratch/bench",
        metavar="DIR",
        help="where the inputs stay",
    )
    add(
        "--cranfield",
        type=Path,
        default=HERE.parent / "../shared/data/cranfield",
        metavar="DIR",
        help="its data",
    )
    args = parser.parse_args()
    if unknown := [name for name in args.works if name not in WORKS]:
        parser.error(f"no work is called {unknown[0]!r}. Choose from: {', '.join(WORKS)}")
    if args.repeat < 1 or not 0 < args.scale < float("inf"):
        parser.error("--repeat and --scale must be above 0")
    if sys.platform != "linux":
        parser.error("the cost of a whole process tree is measured in ways that only Linux has")
    if absent := [name for name in NEEDED if not find_spec(name)]:
        parser.error(f"this environment lacks {', '.join(absent)}. Run: make bench")
    if any(args.keep.glob("*")) and not (args.keep / "port").exists():
        parser.error(f"{args.keep} holds other files. Give --keep a new or empty folder")
    return args


def main() -> int:
    args = arguments()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    print(tables.setting(args.repeat, args.scale), flush=True)
    done, failed = [], False
    inputs = Inputs(args.keep.resolve(), args.scale, args.cranfield.resolve())
    for name in args.works or WORKS:
        try:
            for work in WORKS[name](inputs):
                if args.prepare:
                    continue
                work.measure(inputs.engines, args.repeat)
                print(tables.figures(work, args.markdown), flush=True)
                done.append(work)
        except Failed as error:
            print(f"{name}: cannot prepare its inputs: {error}", file=sys.stderr)
            failed = True
    print(tables.targets(done, args.markdown), end="")
    return 1 if failed or any(job.failed for work in done for job in work.jobs) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"benchmarks: {error}")
