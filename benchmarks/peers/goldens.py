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


if tool == "floor":
    held = loop(json.loads(Path("goldens.json").read_bytes()))
else:
    import yaml

    held = loop(pages(yaml.safe_load))

statuses = {name: "pass" if all(each) else "fail" for name, each in held.items()}
if "--json" in sys.argv:
    print(json.dumps(statuses))
else:
    baseline = json.loads(Path("expected.json").read_bytes())
    lost = [name for name in baseline if (baseline[name], statuses[name]) == ("pass", "fail")]
    print(*lost, sep="\n")
    sys.exit(2 if lost else 0)
