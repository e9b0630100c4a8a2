"""Names what `==` sees of an output and JSON does not: classes, tuples, sets, and a table's columns."""

import datetime
from collections import UserDict, UserList, UserString, defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import PurePath
from typing import Any

from evalkit.json_paths import WILDCARD, Location
from evalkit.model import Json
from evalkit.runner.worker.output_forms import type_name

# Their instances equal those of a plain type, or are read only once.
_LIKE_JSON = (str, int, float, list, dict, UserString, UserList, UserDict, Iterator)
# Their subclasses are equal to them, and which one a program gets may depend on the machine.
_BY_BASE = {
    "tuple": tuple,
    "set": set | frozenset,
    "bytes": bytes | bytearray,
    "Path": PurePath,
    "datetime": datetime.datetime,
    "timedelta": datetime.timedelta,
}
_WHOLE_OUTPUT = "$"


def name_of(value: Any) -> str:
    """Return what the baseline calls a value's type, or "" if its JSON says it all."""
    kind = type(value)
    if isinstance(value, _LIKE_JSON) or (kind.__module__ == "numpy" and not hasattr(kind, "__len__")):
        return ""
    for name, base in _BY_BASE.items():
        if isinstance(value, base):
            return name
    for attribute in ("column_names", "columns"):  # pyarrow's, and then those of pandas and polars
        if hasattr(kind, attribute) and hasattr(kind, "shape"):
            return f"{type_name(value)}({', '.join(map(str, getattr(value, attribute)))})"
    return type_name(value)


def summary(types: Mapping[Location, str], output: Json) -> dict[str, str]:
    """Return the types by path, as in `{"results.*": "Hit"}`. Those that are not in `output` are left out."""
    by_path: dict[str, list[str]] = defaultdict(list)
    for location, name in types.items():
        if _is_in(output, location):
            steps = [step if isinstance(step, str) and step.isidentifier() else WILDCARD for step in location]
            by_path[".".join(steps) or _WHOLE_OUTPUT].append(name)
    return {path: _in_runs(names) for path, names in sorted(by_path.items())}


def _is_in(value: Json, location: Location) -> bool:
    for step in location:
        is_key = isinstance(value, dict) and step in value
        is_position = isinstance(value, list) and step in range(len(value))
        if not (is_key or is_position):
            return False
        value = value[step]
    return True


def _in_runs(names: list[str]) -> str:
    if len(set(names)) == 1:
        return names[0]
    return ", ".join(f"{len(list(run))} {name}" for name, run in groupby(names))
