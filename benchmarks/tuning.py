"""The work of `tune`: the example metasearch on Cranfield's queries, over a grid of 60 points."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import RELEASE, Inputs, peer, write
from benchmarks.measure import EVALKIT, HERE, Failed, run
from benchmarks.work import Job, Work, faster

EXAMPLES = HERE.parent / "examples"
POINTS = 60


def tune(inputs: Inputs) -> Iterator[Work]:
    if not inputs.cranfield.is_dir():
        raise Failed(f"{inputs.cranfield} is missing. Name the collection's folder with --cranfield")
    corpus = str(inputs.cranfield / "docs.jsonl")
    serve = sys.executable, str(EXAMPLES / "serve.py"), "--corpus", corpus
    release = *inputs.release(), "-m", "evalkit"

    def project(folder: Path, has_table: bool) -> None:
        run([sys.executable, str(EXAMPLES / "cranfield.py"), str(inputs.cranfield), "."], folder)
        shutil.copytree(EXAMPLES / "metasearch", folder / "metasearch")
        lines = (folder / "evalkit.toml").read_text().splitlines(keepends=True)
        settings = "".join(line for line in lines if not line.startswith("python_path"))
        without_table, _ = settings.split("[suites.cranfield.tune]")
        write(folder / "evalkit.toml", settings if has_table else without_table)

    def make_ours(folder: Path) -> None:
        project(folder, has_table=True)
        run([*serve, *EVALKIT, "record"], folder)
        run([*serve, *peer("grid", "--record")], folder)

    def make_earlier(folder: Path) -> None:
        project(folder, has_table=False)
        run([*serve, *release, "record"], folder)
        run([*release, "accept"], folder)

    ours = inputs.once("cranfield.evalkit", make_ours)
    earlier = Job(
        f"check at {RELEASE}", [*release, "check"], inputs.once(f"cranfield.{RELEASE}", make_earlier)
    )
    jobs = [Job("evalkit", [*EVALKIT, "tune"], ours), earlier, Job("floor", peer("grid", "floor"), ours)]
    yield Work(f"tune, {POINTS} points on Cranfield", jobs, [faster(4, earlier.name, runs=POINTS)])
