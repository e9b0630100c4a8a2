"""Compares two files of outputs, and prints the changed fields of each case: diff.py TOOL"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

tool = sys.argv[1]
texts = [Path(name).read_text(encoding="utf-8") for name in ("before.json", "outputs.json")]


def changes() -> Iterator[tuple[str, str, Any, Any]]:
    """The case, the field, and its two values."""
    if tool == "deepdiff-rs diff_json":  # its fast path: both files whole, with no Python objects
        from deepdiff_rs import diff_json

        for path, change in json.loads(diff_json(*texts))["values_changed"].items():
            case, *_, field = re.findall(r"'(.*?)'", path)
            yield case, field, change["old_value"], change["new_value"]
        return
    before, after = map(json.loads, texts)
    if tool == "evalkit, diff alone":
        from evalkit.compare.diff import diff_outputs
        from evalkit.model import Suite

        suite = Suite("s", Path(), Path(), Path(), Path())
        for case in before:
            for change in diff_outputs(before[case], after[case], suite).fields:
                yield case, change.path, change.before, change.after
        return
    if tool.startswith("deepdiff-rs"):
        from deepdiff_rs import DeepDiff
    else:
        from deepdiff import DeepDiff
    for case in before:
        if before[case] != after[case]:
            found = DeepDiff(before[case], after[case], ignore_order="ignore_order" in tool).to_dict()
            for path, change in found["values_changed"].items():
                yield case, path.split("'")[-2], change["old_value"], change["new_value"]


print(json.dumps(sorted(changes(), key=str) if "--json" in sys.argv else list(changes())))
