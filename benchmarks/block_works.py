"""`use_cassette` in ordinary tests, beside the tools that people use for that."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.inputs import Inputs, Program, copy, peer, queries
from benchmarks.measure import run
from benchmarks.work import Job, Work, faster

TOOLS = ("evalkit", "cassetter", "vcrpy")
TESTS = {
    "requests": ("{:,} tests × 5 calls, requests", Program("pipeline:search", "requests"), 500),
    "httpx": ("{:,} tests × 5 calls, httpx", Program("pipeline:search", "httpx"), 500),
    "pages": ("{:,} tests of a 1 MB page", Program("pipeline:read_page", "requests"), 20),
    "calls": ("one test of {:,} calls", Program("pipeline:crawl", "requests"), 1000),
}


def in_tests(inputs: Inputs) -> Iterator[Work]:
    for name, (title, program, full_size) in TESTS.items():
        count = inputs.sized(full_size)
        live = inputs.live(
            f"tests-{name}-{count}", program, [str(count)] if name == "calls" else queries(count)
        )
        folder = inputs.once(f"{live.stem}.blocks", partial(_record, live))
        jobs = [Job(tool, peer("blocks", tool), folder) for tool in TOOLS]
        yield Work(f"use_cassette, {title.format(count)}", jobs, [faster(1, "cassetter"), faster(2, "vcrpy")])


def _record(live: Path, folder: Path) -> None:
    copy(live, folder, "calls.marshal")
    for tool in TOOLS:
        run([*peer("blocks", tool), "--record"], folder)
