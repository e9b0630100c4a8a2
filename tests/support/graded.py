"""Suites and reports made in memory or from an outputs file, for tests of everything after a run."""

import json
import random
from pathlib import Path

from evalkit.api.evaluation import assess
from evalkit.grade.grader import Grader
from evalkit.model import CallSummary, Case, Finding, Report, Run, Suite

HOSTILE = (
    "\x1b[2J</script><img src=x onerror=alert(1)>\n```\n@everyone [a](//b) | \\| `$x` ]]><!--"
    "\x00\r\x9b\u202e\ud800"
)


def suite_of(*cases, root=Path("/nowhere"), **settings):
    settings.setdefault("target", "app:run")
    return Suite("s", root, root / "goldens", root / "baseline.json", root / "cassettes", cases, **settings)


def ranking(keys, **fields):
    return {"results": [{"url": key, **fields} for key in keys]}


def compared(suite, before, after, *, gate=None, earlier=None):
    """The report on two sets of outputs or runs, by id. `earlier` is the suite as `before` knew it."""

    def run(name, value):
        return value if isinstance(value, Run) else Run(name, value)

    earlier = earlier or suite
    cases, grader = {case.id: case for case in earlier.cases}, Grader(earlier)
    stored = {name: grader.grade(cases.get(name, Case(name)), run(name, old)) for name, old in before.items()}
    runs = [run(name, new) for name, new in after.items()]
    return Report((assess(suite, suite.cases, runs, stored, gate=gate),))


def shuffled_report(size, results=10):
    """A report on `size` labelled cases whose rankings were all drawn again."""
    rng = random.Random(0)
    keys = [f"https://docs.example/{number}" for number in range(results + 5)]
    cases = [Case(f"q{n}", f"query {n}", dict.fromkeys(rng.sample(keys, 3), 2)) for n in range(size)]
    sides = [{c.id: ranking(rng.sample(keys, results), title="A page's title") for c in cases} for _ in "ab"]
    return compared(suite_of(*cases), *sides)


def hostile_report(size=1):
    """A report with `HOSTILE` wherever text from a case or an engine can stand."""
    cases = [
        Case(f"{n}{HOSTILE}", HOSTILE, {HOSTILE: 1}, asserts=(f"equals:{HOSTILE}",)) for n in range(size)
    ]
    finding = Finding("request_changed", HOSTILE, HOSTILE, {HOSTILE: "a b"}, {HOSTILE: HOSTILE})
    extras = {"findings": (finding,), "calls": (CallSummary(HOSTILE, HOSTILE, HOSTILE),)}
    output = {**ranking([f"x{HOSTILE}", HOSTILE], title=HOSTILE), HOSTILE: HOSTILE, "ratio": float("nan")}
    before = {case.id: ranking([HOSTILE, "y"], title="plain words") for case in cases}
    after = {case.id: Run(case.id, output, **extras) for case in cases}
    after["crash"] = Run("crash", has_output=False, error=HOSTILE)
    return compared(suite_of(*cases, Case("crash")), before, after)


def give(project, outputs, cases=None, settings=None):
    """Makes `project` a suite `s` that grades these outputs. What is left as None stays as it was."""
    project.write("outputs.json", json.dumps(outputs))
    if cases is not None:
        project.write("goldens/s/cases.yaml", json.dumps([{"input": "q", **case} for case in cases]))
    if settings is not None or not (project.root / "evalkit.toml").exists():
        project.write("evalkit.toml", f'[suites.s]\noutputs = "outputs.json"\n{settings or ""}')
