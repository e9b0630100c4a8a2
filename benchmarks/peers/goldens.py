"""Reads Markdown goldens, applies their asserts, and compares with a stored baseline: goldens.py TOOL"""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

tool = sys.argv[1]
outputs = json.loads(Path("outputs.json").read_bytes())
OPERATORS = {
    "contains": lambda argument, output: argument in output,
    "icontains": lambda argument, output: argument.lower() in output.lower(),
    "not-contains": lambda argument, output: argument not in output,
    "regex": re.search,
}


def pages(load: Callable[[str], Any]) -> dict[str, Any]:
    paths = sorted(Path("goldens/s").glob("*.md"))
    return {path.stem: load(path.read_text(encoding="utf-8").split("---\n")[1]) for path in paths}


def holds(rule: str, output: str) -> bool:
    operator, _, argument = rule.partition(":")
    return bool(OPERATORS[operator](argument, output))


def loop(goldens: dict[str, Any]) -> dict[str, list[bool]]:
    return {name: [holds(rule, outputs[name]) for rule in page["asserts"]] for name, page in goldens.items()}


def with_pydantic_evals(goldens: dict[str, Any]) -> dict[str, list[bool]]:
    """The fastest set-up that we found: one evaluator for all asserts, no threads, few cases at once."""
    from pydantic_evals import Case, Dataset
    from pydantic_evals.evaluators import Evaluator

    class Asserts(Evaluator):
        async def evaluate(self, ctx: Any) -> dict[str, bool]:
            return {rule: holds(rule, ctx.output) for rule in ctx.metadata}

    async def answer(name: str) -> str:
        return outputs[name]

    cases = [Case(name=name, inputs=name, metadata=page["asserts"]) for name, page in goldens.items()]
    report = Dataset(name="s", cases=cases, evaluators=[Asserts()]).evaluate_sync(
        answer, progress=False, max_concurrency=16
    )
    return {case.name: [each.value for each in case.assertions.values()] for case in report.cases}


if tool == "floor":
    held = loop(json.loads(Path("goldens.json").read_bytes()))
else:
    import yaml

    if tool == "pydantic-evals":
        held = with_pydantic_evals(pages(lambda text: yaml.load(text, yaml.CSafeLoader)))
    else:
        held = loop(pages(yaml.safe_load))

statuses = {name: "pass" if all(each) else "fail" for name, each in held.items()}
if "--json" in sys.argv:
    print(json.dumps(statuses))
else:
    baseline = json.loads(Path("expected.json").read_bytes())
    lost = [name for name in baseline if (baseline[name], statuses[name]) == ("pass", "fail")]
    print(*lost, sep="\n")
    sys.exit(2 if lost else 0)
