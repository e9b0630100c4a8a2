"""Checks a suite's `tune` table, whose names are those of a variant's overrides."""

from collections.abc import Iterator, Mapping

from evalkit.model import Json, Suite
from evalkit.project.validate import Keys, Problem
from evalkit.project.variants import override_problem
from evalkit.text import as_json, clip


def problems(suite: Suite, keys: Keys) -> Iterator[Problem]:
    """Yield the mistakes that the schema cannot express. `keys` lead to the suite's table."""
    if suite.tune and suite.outputs:
        yield (*keys, "tune"), "`tune` needs a target or a command: with `outputs`, no code runs. Remove it."
    for name, setting in suite.tune.items():
        if isinstance(setting, list):
            problem = _list_problem(name, setting, suite)
        else:
            problem = override_problem(name, setting["min"], suite) or _range_problem(name, setting)
        if problem:
            yield (*keys, "tune", name), problem


def _list_problem(name: str, values: list[Json], suite: Suite) -> str | None:
    seen = set()
    for value in values:
        if problem := override_problem(name, value, suite):
            return problem
        if as_json(value) in seen:
            return f"the list of {name} has {clip(as_json(value))} twice. Remove one."
        seen.add(as_json(value))
    return None


def _range_problem(name: str, bounds: Mapping[str, Json]) -> str | None:
    if bounds["min"] >= bounds["max"]:
        return f"the range of {name} needs a `min` below its `max`. For one value, write [{bounds['min']}]."
    if bounds.get("log") and "step" in bounds:
        return f"the range of {name} has both log and step. Keep one."
    if bounds.get("log") and bounds["min"] <= 0:
        return f"the range of {name} has log = true, so its `min` must be above 0"
    if bounds.get("step", 0) > bounds["max"] - bounds["min"]:
        return f"the range of {name} is shorter than its `step`. Choose a smaller step."
    return None
