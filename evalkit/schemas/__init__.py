"""JSON Schemas of the settings and case files. Editors use them, and so does the loader.

settings.json has two keywords of its own, which only shape the errors of `project/validate.py`:

- `x-expected` says in words what a `pattern` or an `anyOf` asks for.
- `x-hide-value` keeps a value, and all values inside it, out of errors. It may be a pasted API key.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any, Literal

Name = Literal["settings", "cases"]


def path(name: Name) -> Path:
    """Return the file of a schema."""
    return Path(__file__).with_name(f"{name}.json")


@cache
def load(name: Name) -> Any:
    """Return a parsed schema. All callers share it, so none may change it."""
    return json.loads(path(name).read_bytes())
