"""The works that have a target: evalkit beside its peers, or beside itself at another size."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.inputs import Inputs, peer, queries
from benchmarks.measure import EVALKIT, run
from benchmarks.work import Job, Target, Work, faster, within

CASSETTER = ("cassetter", "cassetter tuned")
RECORDERS = ("vcrpy", *CASSETTER)
WORKER = "evalkit --isolation worker"


def each_case(key: str) -> Callable[[Any], Any]:
    return lambda report: {case["id"]: case[key] for case in report["cases"]}


def check(folder: Path, *flags: str, name: str = "evalkit") -> Job:
    return Job(name, [*EVALKIT, "check", *flags], folder, read=each_case("output"))


def _peers(script: str, folder: Path, *tools: str) -> list[Job]:
    return [Job(t, peer(script, t), folder, live=t == "live", read=lambda it: it) for t in tools]


def _side_by_side(
    inputs: Inputs, name: str, target: str, client: str, cases: Sequence[str], peers: Sequence[str]
) -> list[Job]:
    folder = inputs.recorded(name, target, client, cases, peers)
    return [check(folder), *_peers("replay", folder, *peers, "floor")]


def search(inputs: Inputs, client: str) -> Iterator[Work]:
    count = inputs.sized(500)
    ours, *others = _side_by_side(inputs, f"{client}-{count}", "search", client, queries(count), RECORDERS)
    worker = check(ours.folder, "--isolation", "worker", name=WORKER)
    if "--isolation" not in run([*EVALKIT, "check", "--help"], ours.folder).printed:
        worker.problem = "unavailable"
    targets = [
        faster(2.5, "vcrpy"),
        faster(2.5, "cassetter"),
        faster(1.5, "cassetter tuned"),
        faster(2, "cassetter tuned", measure="CPU", ours=WORKER),
        faster(3, "cassetter tuned", ours=WORKER),
    ]
    yield Work(f"{count:,} cases × 5 engines × 10 KB, {client}", [ours, worker, *others], targets)


def calls(inputs: Inputs) -> Iterator[Work]:
    count = inputs.sized(2000)
    jobs = _side_by_side(inputs, f"calls-{count}", "crawl", "requests", [str(count)], CASSETTER)
    longer = inputs.recorded(f"more-calls-{count * 10}", "crawl", "requests", [str(count * 10)])
    more = check(longer, name=f"evalkit, {count * 10:,} calls")
    targets = [faster(2, *CASSETTER), within(1.2, more.name, "evalkit", "linear", growth=10)]
    yield Work(f"one case of {count:,} calls × 1 KB", [*jobs, more], targets)


def variables(inputs: Inputs) -> Iterator[Work]:
    """Two works again, in an environment as large as a CI runner's: requests reads all of it on each call."""
    crowded = ["env", *(f"SETTING_{n}=value-{n}" for n in range(100))]
    for work in (*search(inputs, "requests"), *calls(inputs)):
        jobs = [replace(job, command=[*crowded, *job.command]) for job in work.jobs]
        yield Work(f"{work.title}, among 100 environment variables", jobs)


def pages(inputs: Inputs) -> Iterator[Work]:
    count = inputs.sized(20)
    jobs = _side_by_side(inputs, f"pages-{count}", "read_page", "requests", queries(count), RECORDERS)
    yield Work(f"{count} cases of a 1 MB page", jobs, [faster(1.3, *CASSETTER)])


def streams(inputs: Inputs) -> Iterator[Work]:
    count = inputs.sized(20)
    jobs = _side_by_side(inputs, f"streams-{count}", "chat", "httpx", queries(count), RECORDERS)
    yield Work(f"{count} cases of a 2,000-event stream", jobs, [faster(1.3, *CASSETTER)])


def small(inputs: Inputs) -> Iterator[Work]:
    jobs = _side_by_side(inputs, "requests-6", "search", "requests", queries(6), RECORDERS)
    yield Work("6 cases", jobs, [faster(1, *CASSETTER)])


def start(inputs: Inputs) -> Iterator[Work]:
    ours = Job("evalkit --help", [str(Path(sys.executable).with_name("evalkit")), "--help"], inputs.root)
    bare = Job("floor", [sys.executable, "-c", "pass"], inputs.root)
    yield Work("start-up", [ours, bare], [within(3, ours.name, bare.name, "a bare interpreter")])


def latency(inputs: Inputs) -> Iterator[Work]:
    count = inputs.sized(25)
    folder = inputs.recorded(f"latency-{count}", "search_patiently", "requests", queries(count))
    jobs = [check(folder), *_peers("replay", folder, "live", "floor")]
    yield Work(f"{count} cases with latency, retries and time-outs", jobs, [faster(50, "live")])


def diff(inputs: Inputs) -> Iterator[Work]:
    def fields(report: Any) -> list[Any]:
        changed = ((case["id"], case["diff"]["fields"]) for case in report["cases"])
        return sorted(([case, f["path"], f["from"], f["to"]] for case, fs in changed for f in fs), key=str)

    count = inputs.sized(500)
    folder = inputs.changed_outputs(count)
    alone, slow = "evalkit, diff alone", "DeepDiff ignore_order"
    rust = ("deepdiff-rs", "deepdiff-rs ignore_order", "deepdiff-rs diff_json")
    whole = Job("evalkit", [*EVALKIT, "check"], folder, status=2, read=fields)
    targets = [
        target
        for ours in (whole.name, alone)
        for target in (faster(2, *rust, ours=ours), faster(40, slow, ours=ours))
    ]
    jobs = [whole, *_peers("diff", folder, alone, *rust, slow)]
    loading = "import json; [json.load(open(name, 'rb')) for name in ('before.json', 'outputs.json')]"
    jobs.append(Job("floor", [sys.executable, "-c", loading], folder))
    yield Work(f"diff of {count:,} cases × 50 results × 15 fields, 5% changed", jobs, targets)


def goldens(inputs: Inputs) -> Iterator[Work]:
    count = inputs.sized(10_000)
    folder = inputs.goldens(count)
    jobs = [Job("evalkit", [*EVALKIT, "check"], folder, read=each_case("status"))]
    jobs += _peers("goldens", folder, "yaml.safe_load loop", "pydantic-evals", "floor")
    targets = [faster(5, "yaml.safe_load loop"), faster(7, "pydantic-evals")]
    yield Work(f"{count:,} Markdown goldens × 4 asserts", jobs, targets)


def many(inputs: Inputs) -> Iterator[Work]:
    count = inputs.sized(5000)
    few, most = (check(inputs.many(n), name=f"evalkit, {n:,} cases") for n in (count, count * 10))
    memory = Target(
        f"{most.name}: under 1 GB", [most.name], "memory", lambda n: n / 1e9, lambda n: n < 1, " GB"
    )
    targets = [within(1.2, most.name, few.name, "linear", growth=10), memory]
    yield Work(f"{count:,} and {count * 10:,} cases × 5 engines × 10 KB", [few, most], targets)
