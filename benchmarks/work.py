"""What is measured and what it should reach, and the order of the runs."""

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.engines import Engines
from benchmarks.measure import Failed, count_listings, run

PATIENCE = 30  # seconds of timed runs, past which a job is not repeated


@dataclass
class Job:
    name: str
    command: Sequence[str]
    folder: Path
    status: int = 0
    live: bool = False  # whether it may call the engines
    reset: Callable[[], object] = lambda: None  # before each run, untimed
    times_itself: bool = False  # it prints the seconds that count
    bell: Path | None = None  # the folder that its program lists once for each import
    # With `--json` the command prints a value, and `read` of that must be what expected.json holds.
    read: Callable[[Any], Any] | None = None
    problem: str = ""  # why it has no figures
    failed: bool = False
    samples: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def figure(self, measure: str) -> float:
        return median(self.samples[measure])


@dataclass(frozen=True)
class Target:
    text: str
    needs: Sequence[str]  # jobs
    measure: str
    value: Callable[..., float]  # of those jobs' figures
    is_met: Callable[[float], bool]
    unit: str = "×"

    def measured(self, jobs: Sequence[Job]) -> float | None:
        by_name = {job.name: job for job in jobs}
        if any(by_name[name].problem for name in self.needs):
            return None
        return self.value(*(by_name[name].figure(self.measure) for name in self.needs))

    def outcome(self, jobs: Sequence[Job]) -> tuple[str, str]:
        value = self.measured(jobs)
        if value is None:
            return "", "not measured"
        return f"{value:.2f}{self.unit}", "met" if self.is_met(value) else "MISSED"


def faster(times: float, peer: str, ours: str = "evalkit", runs: int = 1) -> Target:
    """`runs` is how often the peer must run to do the same job."""
    text = f"{times:g}× {peer}" if runs == 1 else f"{times:g}× {runs} runs of {peer}"
    return Target(text, (ours, peer), "wall", lambda we, they: runs * they / we, lambda it: it >= times)


def within(
    times: float, ours: str, other: str, what: str, growth: float = 1, measure: str = "wall"
) -> Target:
    text = f"{measure} within {times:g}× of {what}"
    return Target(text, (ours, other), measure, lambda we, they: we / they / growth, lambda it: it <= times)


def at_most(limit: float, ours: str, measure: str, unit: str) -> Target:
    return Target(f"{ours}: at most {limit:g}{unit}", (ours,), measure, float, lambda it: it <= limit, unit)


@dataclass(frozen=True)
class Work:
    title: str
    jobs: Sequence[Job]
    targets: Sequence[Target] = ()

    def measure(self, engines: Engines, repeat: int) -> None:
        """Each round runs every job once, so that a drift in the machine's speed falls on all alike."""
        weighed = {name for target in self.targets if target.measure == "memory" for name in target.needs}
        jobs = [job for job in self.jobs if not job.samples["wall"]]  # a summary of other works has none
        for turn, step in enumerate([_verify, _weigh, *[_time] * repeat] if jobs else []):
            first = turn % len(jobs)
            for job in [*jobs[first:], *jobs[:first]]:
                if job.problem or (step is _weigh and job.name not in weighed):
                    continue
                engines.asked.clear()
                try:
                    job.reset()
                    step(job)
                    if engines.asked and not job.live:
                        raise Failed("it called the live engines")
                except Failed as error:
                    print(f"{self.title}: {job.name}: {error}", file=sys.stderr)
                    job.problem, job.failed = "failed: " + str(error).partition("\n")[0], True


def _verify(job: Job) -> None:
    if job.read:
        printed = run([*job.command, "--json"], job.folder, job.status).printed
        if job.read(json.loads(printed)) != json.loads((job.folder / "expected.json").read_bytes()):
            raise Failed("its outputs are not the expected ones")


def _weigh(job: Job) -> None:
    job.samples["memory"].append(run(job.command, job.folder, job.status, watch_memory=True).memory)


def _time(job: Job) -> None:
    def once() -> None:
        done = run(job.command, job.folder, job.status)
        job.samples["wall"].append(float(done.printed) if job.times_itself else done.wall)
        if not job.times_itself:
            job.samples["CPU"].append(done.cpu)

    if sum(job.samples["wall"]) >= PATIENCE:
        return
    if job.bell:
        job.samples["imports"].append(count_listings(job.bell, once))
        if not job.samples["imports"][-1]:
            raise Failed("its imports cannot be counted")
    else:
        once()
