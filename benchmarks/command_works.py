"""Every other command and client, on a small and a large input. These have no peer and no target."""

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.inputs import Inputs, queries, record
from benchmarks.measure import EVALKIT, Failed, run
from benchmarks.peer_works import RECORDERS, check
from benchmarks.work import Job, Work

CLIENTS = ("requests", "urllib3", "urllib", "http.client", "httpx", "httpx2", "httpx-async", "aiohttp")


def commands(inputs: Inputs) -> Iterator[Work]:
    for count in sorted({6, inputs.sized(500)}):
        source = inputs.recorded(f"requests-{count}", "search", "requests", queries(count), RECORDERS)
        jobs = [*_commands(inputs, source, count), *_clients(inputs, source, count)]
        yield Work(f"commands, {count:,} cases × 5 engines × 10 KB", jobs)


def _commands(inputs: Inputs, source: Path, count: int) -> Iterator[Job]:
    def copy(folder: Path) -> None:
        shutil.copytree(source, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("ready"))

    def edit(folder: Path) -> None:
        """A commit, and then a change to the code that alters every output."""
        copy(folder)
        _commit(folder)
        with (folder / "config.py").open("a") as file:
            file.write("KEEP = 8\n")

    def record_later(folder: Path) -> None:
        """A commit, and then a recording in which every answer is new."""
        copy(folder)
        _commit(folder)
        inputs.engines.edition = "later"
        try:
            record(folder)
        finally:
            inputs.engines.edition = ""

    def job(line: str, folder: Path, *more: str, status: int = 0, without: str = "", name: str = "") -> Job:
        def reset() -> None:
            for part in ("cassettes", "goldens"):
                shutil.copytree(source / part, folder / part, dirs_exist_ok=True)
            for path in folder.glob(without) if without else ():
                path.unlink()

        made = Job(name or line, [*EVALKIT, *line.split(), *more], folder, status, line.startswith("record"))
        if folder == scratch:
            made.reset = reset
        try:
            run([*EVALKIT, line.split()[0], "--help"], folder)
        except Failed:
            made.problem = "unavailable"
        return made

    scratch = inputs.once(f"scratch-{count}", copy)
    edited = inputs.once(f"edited-{count}", edit)
    later = inputs.once(f"later-{count}", record_later)
    foreign = [f"vcrpy/case-{n}.yaml" for n in range(count)]
    yield job("record", scratch, without="cassettes/s/*")
    yield job("record", scratch, name="record, nothing changed")
    yield job("record --missing", scratch)
    yield job("accept", scratch, without="goldens/s/baseline.json")
    yield job("import", scratch, *foreign, without="cassettes/s/*")
    yield job("export --force --vcrpy exported", scratch, name="export --vcrpy")
    yield job("export --force --trec run.txt", scratch, name="export --trec")
    yield from (job(line, source) for line in ("replay", "ablate", "lint", "show case-0"))
    yield job("diff", later, name="diff, all changed")
    yield job("compare HEAD", edited, status=2, name="compare, all changed")
    for report in ("", "--verbose", "--json", "--markdown", "--junit", "--html"):
        path = ["report"] if report in ("--markdown", "--junit", "--html") else []
        line = f"check {report}".strip()
        yield job(line, edited, *path, status=2, name=f"{line}, all changed")
    pytest = "-m pytest -q -p no:cacheprovider -p evalkit.pytest_plugin --evalkit goldens"
    yield Job("pytest --evalkit", [sys.executable, *pytest.split()], source)


def _clients(inputs: Inputs, source: Path, count: int) -> Iterator[Job]:
    def make(folder: Path, target: str, client: str) -> None:
        inputs.program(folder, target, client, queries(count))
        shutil.copy(source / "expected.json", folder)
        record(folder)

    programs = {c: ("search_async" if c in ("httpx-async", "aiohttp") else "search", c) for c in CLIENTS}
    for name, (target, client) in (programs | {"command": ("command", "urllib")}).items():
        job = check(inputs.root / f"client-{name}-{count}", name=f"check, {name}")
        try:
            inputs.once(job.folder.name, partial(make, target=target, client=client))
        except Failed as error:
            print(f"{job.name}: {error}", file=sys.stderr)
            job.problem, job.failed = "failed: cannot be recorded", True
        yield job


def _commit(folder: Path) -> None:
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for line in ("init -q", "add cassettes goldens evalkit.toml *.py", "commit -q -m inputs"):
        run([*git, *line.split()], folder)
