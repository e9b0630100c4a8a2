"""The works that set evalkit beside itself: on other inputs, or as it was at an earlier commit."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from benchmarks.inputs import RELEASE, Inputs, Program, copy, queries
from benchmarks.measure import EVALKIT, run
from benchmarks.peer_works import check, project, replay
from benchmarks.work import Job, Work, at_most, within

DAYS = 50
# The title, the program and the size.
RELEASE_WORKS = {
    "small": ("{:,} cases × 5 engines", Program("pipeline:search", "requests"), 6),
    "pages": ("{:,} cases of a 1 MB page", Program("pipeline:read_page", "requests"), 20),
    "streams": ("{:,} cases of a 2,000-event stream", Program("pipeline:chat", "httpx"), 20),
    "calls": ("one case of {:,} calls", Program("pipeline:crawl", "requests"), 2000),
    "many": ("{:,} cases × 5 engines", Program("pipeline:search", "requests"), 50_000),
}


def imports(inputs: Inputs) -> Iterator[Work]:
    count, cores = inputs.sized(20), len(os.sched_getaffinity(0))
    for name, module in ("LlamaIndex", "with_llama_index"), ("Chroma on disk", "with_chroma"):
        live = inputs.live(f"{module}-{count}", Program(f"{module}:run", "httpx httpx2"), queries(count))
        ours = replace(check(inputs.recorded(live)), bell=inputs.bell)
        target = at_most(cores, ours.name, "imports", " imports")
        yield Work(f"{count} cases, {name}", [ours, replay("floor", live)], [target])


def days(inputs: Inputs) -> Iterator[Work]:
    count = inputs.sized(200)
    live = project(inputs, "langgraph", count)
    together = inputs.recorded(live)

    def make(folder: Path) -> None:
        copy(together, folder)
        (folder / "goldens/s/baseline.json").unlink()
        for n in range(count):
            path = folder / f"cassettes/s/case-{n}.yaml"
            day = date.today() - timedelta(n % DAYS)
            path.write_text(re.sub(r"(?m)^( +recorded: .?)\d{4}-\d\d-\d\d", rf"\g<1>{day}", path.read_text()))
        run([*EVALKIT, "accept"], folder)

    apart = check(inputs.once(f"days-{count}.evalkit", make), f"evalkit, {DAYS} days")
    jobs = [apart, check(together, "evalkit, one day"), replay("floor", live)]
    target = within(1.1, apart.name, jobs[1].name, "those recorded together")
    yield Work(f"{count} LangGraph cases, recorded on {DAYS} days", jobs, [target])


def misses(inputs: Inputs) -> Iterator[Work]:
    jobs, few = [], inputs.sized(500)
    for count in few, few * 4:
        live = inputs.live(f"misses-{count}", Program("pipeline:probe", "requests"), [str(count)])
        folder = inputs.edited(inputs.recorded(live))
        jobs.append(Job(f"evalkit, {count:,} changed", [*EVALKIT, "check"], folder, status=2))
    # With start-up in both figures, four times the time for four times the calls is already too much.
    target = within(1, jobs[1].name, jobs[0].name, "linear", growth=4)
    yield Work(f"{few * 4:,} changed requests in one case", [*jobs, replay("floor", live)], [target])


def against_release(inputs: Inputs, name: str) -> Iterator[Work]:
    title, program, size = RELEASE_WORKS[name]
    count = inputs.sized(size)
    live = inputs.live(f"{name}-{count}", program, [str(count)] if name == "calls" else queries(count))
    command = [*inputs.release(), "-m", "evalkit", "check"]
    earlier = Job(RELEASE, command, inputs.recorded(live, by_release=True))
    targets = [within(1, "evalkit", RELEASE, RELEASE, measure=measure) for measure in ("wall", "memory")]
    yield Work(title.format(count), [check(inputs.recorded(live)), earlier, replay("floor", live)], targets)
