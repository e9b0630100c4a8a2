"""Suites and reports made in memory or from an outputs file, for tests of everything after a run."""

import json
import random
from pathlib import Path

from evalkit.api.evaluation import Evaluation
from evalkit.grade.grader import Grader
from evalkit.model import CallSummary, Case, Finding, Report, Run, Suite

HOSTILE = (
    "\x1b[2J</script><img src=x onerror=alert(1)>\n```\n@everyone [a](//b) | \\| `$x` ]]><!--"
    "\x00\r\x9b\u202e\ud800"
)


def suite_of(*cases, root=Path("/nowhere"), **settings):
    """Return the suite `s` with these cases."""
    settings.setdefault("target", "app:run")
    return Suite(
        name="s",
        root=root,
        goldens=root / "goldens",
        baseline=root / "baseline.json",
        cassettes=root / "cassettes",
        cases=cases,
        **settings,
    )


def ranking(keys, **fields):
    """Return an output with a result for each key. Every result has the same other fields."""
    return {"results": [{"url": key, **fields} for key in keys]}


def compared(suite, before, after, *, gate=None, earlier=None):
    """Return the report on two sets of outputs or runs, by id. `earlier` is the suite as `before` knew it."""
    earlier = earlier or suite
    earlier_cases = {case.id: case for case in earlier.cases}
    grader = Grader(earlier)
    baseline = {}
    for case_id, output in before.items():
        case = earlier_cases.get(case_id, Case(case_id))
        baseline[case_id] = grader.grade(case, _as_run(case_id, output))
    runs = [_as_run(case_id, output) for case_id, output in after.items()]
    suite_report = Evaluation(suite, suite.cases, baseline, gate=gate).assess(runs)
    return Report((suite_report,))


def _as_run(case_id, output_or_run):
    if isinstance(output_or_run, Run):
        return output_or_run
    return Run(case_id, output_or_run)


def shuffled_report(size, results=10):
    """Return a report on `size` labelled cases whose rankings were all drawn again."""
    rng = random.Random(0)
    keys = [f"https://docs.example/{number}" for number in range(results + 5)]
    cases = []
    for number in range(size):
        labels = dict.fromkeys(rng.sample(keys, 3), 2)
        cases.append(Case(f"q{number}", f"query {number}", labels))

    def draw_outputs():
        return {case.id: ranking(rng.sample(keys, results), title="A page's title") for case in cases}

    return compared(suite_of(*cases), draw_outputs(), draw_outputs())


def hostile_report(size=1):
    """Return a report with `HOSTILE` wherever text from a case or an engine can appear."""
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
    """Make `project` a suite `s` that grades these outputs. What is left as None stays as it was."""
    project.write("outputs.json", json.dumps(outputs))
    if cases is not None:
        project.write("goldens/s/cases.yaml", json.dumps([{"input": "q", **case} for case in cases]))
    if settings is not None or not (project.root / "evalkit.toml").exists():
        project.write("evalkit.toml", f'[suites.s]\noutputs = "outputs.json"\n{settings or ""}')
