"""What is measured and what it should reach, and the order of the runs."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.engines import Engines
from benchmarks.measure import Failed, run

PATIENCE = 120  # seconds of timed runs, past which a job is not repeated


@dataclass
class Job:
    name: str
    command: Sequence[str]
    folder: Path
    status: int = 0
    live: bool = False  # whether it may call the engines
    reset: Callable[[], object] = lambda: None  # before each run, untimed
    # With `--json` the command prints a value, and `read` of that must be what expected.json holds.
    read: Callable[[Any], Any] | None = None
    problem: str = ""  # why it has no figures
    failed: bool = False
    samples: dict[str, list[float]] = field(default_factory=lambda: {"wall": [], "CPU": [], "memory": []})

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

    def outcome(self, jobs: Mapping[str, Job]) -> tuple[str, str]:
        if any(jobs[name].problem for name in self.needs):
            return "", "not measured"
        value = self.value(*(jobs[name].figure(self.measure) for name in self.needs))
        return f"{value:.2f}{self.unit}", "met" if self.is_met(value) else "MISSED"


def faster(times: float, *peers: str, measure: str = "wall", ours: str = "evalkit") -> Target:
    """Against the fastest of the peers."""
    rival = peers[0] if len(peers) == 1 else f"the fastest of {', '.join(peers)}"
    text = f"{ours}: {measure} {times:g}× {rival}"
    return Target(text, (ours, *peers), measure, lambda we, *they: min(they) / we, lambda it: it >= times)


def within(times: float, ours: str, other: str, what: str, growth: float = 1) -> Target:
    text = f"{ours}: wall within {times:g}× of {what}"
    return Target(text, (ours, other), "wall", lambda we, they: we / they / growth, lambda it: it <= times)


@dataclass(frozen=True)
class Work:
    title: str
    jobs: Sequence[Job]
    targets: Sequence[Target] = ()

    def measure(self, engines: Engines, repeat: int) -> None:
        """Each round runs every job once, so that a drift in the machine's speed falls on all alike."""
        for turn, step in enumerate([_verify, _weigh, *[_time] * repeat]):
            first = turn % len(self.jobs)
            for job in [*self.jobs[first:], *self.jobs[:first]]:
                if job.problem:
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
    if sum(job.samples["wall"]) < PATIENCE:
        done = run(job.command, job.folder, job.status)
        job.samples["wall"].append(done.wall)
        job.samples["CPU"].append(done.cpu)
