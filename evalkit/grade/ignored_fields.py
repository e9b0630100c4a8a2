"""Finds the values that `ignore` took out of an output. A view may still spell them out."""

from evalkit.model import Json


def ignored_fields(whole: Json, kept: Json, path: str = "") -> dict[str, Json]:
    """Return what `whole` has and `kept` lacks, by dotted path. `kept` is what `drop_ignored` left of it."""
    if whole is kept:  # it copies only the containers on the way to an ignored path
        return {}
    if kept is None or kept == []:  # a list's item, or all its items
        return {path: whole}
    fields = {}
    for step, value in children(whole):
        if isinstance(kept, dict) and step not in kept:
            fields[path_to(path, step)] = value
        elif value is not kept[step]:
            fields |= ignored_fields(value, kept[step], path_to(path, step))
    return fields


def children(value: Json) -> list[tuple[Json, Json]]:
    """Return an object's keys or a list's positions, each with its value. A scalar has none."""
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, list):
        return list(enumerate(value))
    return []


def path_to(path: str, step: str | int) -> str:
    """Return the dotted path of a child."""
    return f"{path}.{step}" if path else str(step)
