"""Figures and targets as tables, plain or in Markdown."""

import os
import platform
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from benchmarks.work import Job, Work

_PACKAGES = "evalkit-replay cassetter deepdiff PyYAML requests httpx openai langgraph pydantic-ai-slim"


def setting(repeat: int, scale: float) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores in use, "
        f"{memory:.0f} GB, {platform.system()}, Python {platform.python_version()}. "
        f"Load average at the start: {os.getloadavg()[0]:.1f}.\n"
        + ", ".join(f"{name} {version(name)}" for name in _PACKAGES.split())
        + f".\nMedians of up to {repeat} runs"
        + (".\n" if scale == 1 else f", at {scale:g} of full size. The targets are for full size.\n")
    )


def figures(work: Work, markdown: bool) -> str:
    head = ("", "wall s", "range", "CPU s", "peak MB", "runs")
    return _table(work.title, [head, *map(_row, work.jobs)], markdown)


def targets(works: Sequence[Work], markdown: bool) -> str:
    rows = [
        (work.title, target.text, *target.outcome(work.jobs)) for work in works for target in work.targets
    ]
    return _table("Targets", [("work", "target", "measured", ""), *rows], markdown) if rows else ""


def _row(job: Job) -> tuple[str, ...]:
    if job.problem:
        return job.name, job.problem, "", "", "", ""
    walls = job.samples["wall"]
    return (
        job.name,
        f"{job.figure('wall'):.3f}",
        f"{min(walls):.3f}–{max(walls):.3f}",
        f"{job.figure('CPU'):.3f}" if job.samples["CPU"] else "",
        f"{job.figure('memory') / 1e6:.0f}" if job.samples["memory"] else "",
        str(len(walls)),
    )


def _table(title: str, rows: Sequence[Sequence[str]], markdown: bool) -> str:
    if markdown:
        lines = [f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])]
        return "\n".join([f"### {title}", "", *lines, ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([title, *lines, ""])
