"""JSON Schemas of the settings and case files: for editors, and the loader's own list of what is valid."""

import json
from functools import cache
from pathlib import Path
from typing import Any, Literal

Name = Literal["settings", "cases"]


def path(name: Name) -> Path:
    return Path(__file__).with_name(f"{name}.json")


@cache
def load(name: Name) -> Any:
    return json.loads(path(name).read_bytes())
