"""The works that set evalkit beside another tool."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks.inputs import Inputs, Program, copy, peer, queries
from benchmarks.measure import EVALKIT, HERE, run
from benchmarks.work import Job, Target, Work, at_most, faster

AGENTS = {
    "openai": Program("with_openai:run", "httpx httpx2"),
    "langgraph": Program("with_langgraph:run", "httpx httpx2"),
    "pydantic-ai": Program("with_pydantic_ai:run", "httpx httpx2"),
}
SEARCHES = {client: Program("pipeline:search", client) for client in ("requests", "httpx")}


def each_case(key: str) -> Callable[[Any], Any]:
    return lambda report: {case["id"]: case[key] for case in report["cases"]}


def check(folder: Path, name: str = "evalkit", status: int = 0) -> Job:
    return Job(name, [*EVALKIT, "check"], folder, status, read=each_case("output"))


def replay(tool: str, folder: Path, status: int = 0) -> Job:
    """Return the job of a peer or the floor. Its exit status says whether the outputs are the live run's."""
    return Job(tool, peer("replay", tool), folder, status)


def project(inputs: Inputs, name: str, count: int) -> Path:
    """Return one of the five programs, as cassetter has recorded it."""
    return inputs.live(f"{name}-{count}", (AGENTS | SEARCHES)[name], queries(count), cassetter=True)


def agents(inputs: Inputs) -> Iterator[Work]:
    jobs = []
    for name in AGENTS:
        work = _unchanged(inputs, name)
        yield work
        jobs += [replace(job, name=f"{job.name}, {name}") for job in work.jobs[:2]]
    needs = [job.name for job in jobs]
    mean = Target("2× cassetter, as a geometric mean", needs, "wall", _mean_ratio, lambda it: it >= 2)
    yield Work("the three agents", jobs, [mean])


def search(inputs: Inputs) -> Iterator[Work]:
    for name in SEARCHES:
        yield _unchanged(inputs, name)


def changed(inputs: Inputs) -> Iterator[Work]:
    for name in AGENTS | SEARCHES:
        title, live = _full_size(inputs, name)
        ours, theirs = inputs.edited(inputs.recorded(live)), inputs.edited(live)
        jobs = [check(ours, status=2), replay("cassetter", theirs, status=2)]
        yield Work(f"{title}, every output changed", jobs, [faster(1, "cassetter")])


def watch(inputs: Inputs) -> Iterator[Work]:
    count = inputs.sized(200)
    live = project(inputs, "langgraph", count)
    recorded = inputs.recorded(live)
    folder = inputs.once(f"watched-{count}.evalkit", lambda new: copy(recorded, new))
    can_watch = "--watch" in run([*EVALKIT, "check", "--help"], folder).printed
    verdict, failure = (
        Job(
            f"from a save to the {name}",
            [sys.executable, str(HERE / "saves.py"), name.split()[-1]],
            folder,
            times_itself=True,
            problem="" if can_watch else "unavailable",
        )
        for name in ("verdict", "first failure")
    )
    jobs = [verdict, failure, replay("cassetter", live), replay("floor", live)]
    targets = [faster(3, "cassetter", ours=verdict.name), at_most(1, failure.name, "wall", " s")]
    yield Work(f"--watch, {count:,} LangGraph cases", jobs, targets)


def goldens(inputs: Inputs) -> Iterator[Work]:
    count = inputs.sized(10_000)
    folder = inputs.goldens(count)
    jobs = [Job("evalkit", [*EVALKIT, "check"], folder, read=each_case("status"))]
    jobs += [Job(tool, peer("goldens", tool), folder) for tool in ("yaml.safe_load loop", "floor")]
    yield Work(f"{count:,} Markdown goldens × 4 asserts", jobs, [faster(5, "yaml.safe_load loop")])


def _full_size(inputs: Inputs, name: str) -> tuple[str, Path]:
    count = inputs.sized(1000 if name in AGENTS else 500)
    title = f"{count:,} cases, {name} agent" if name in AGENTS else f"{count:,} cases × 5 engines, {name}"
    return title, project(inputs, name, count)


def _unchanged(inputs: Inputs, name: str) -> Work:
    title, live = _full_size(inputs, name)
    jobs = [check(inputs.recorded(live)), replay("cassetter", live), replay("floor", live)]
    return Work(title, jobs, [faster(1.5, "cassetter")])


def _mean_ratio(*walls: float) -> float:
    """Take our time and the peer's, for each program in turn."""
    return geometric_mean(walls[1::2]) / geometric_mean(walls[::2])
