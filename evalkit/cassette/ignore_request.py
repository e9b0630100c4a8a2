"""Applies the `ignore_request` setting to a request."""

from typing import Any

from evalkit import json_paths


def drop_ignored_field(description: dict[str, Any], entry: str) -> None:
    """Apply one entry of `ignore_request`: a bare name at any depth, and a path from the top."""
    for part in ("query", "body"):
        for path in json_paths.meanings(entry):
            is_bare_name = path == (entry,)
            json_paths.delete_matching(description.get(part), path, at_any_depth=is_bare_name)
        json_paths.delete_matching(description.get(part), (entry,))  # a name that has dots in it
    json_paths.delete_matching(description.get("headers"), (entry.lower(),))
