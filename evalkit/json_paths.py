"""Paths into JSON values: the one parser, and the ways to follow a path.

`results.*.title` and `$.results[*].title` are the same path. The settings `ignore`, `ignore_request`,
`results` and `key` take either spelling, and so does the `json-path` assert.
"""

import json
import re
from fnmatch import fnmatchcase
from functools import cache
from typing import TypeAlias

from evalkit.model import Json

JsonPath: TypeAlias = tuple[str, ...]  # the steps as the user wrote them
Location: TypeAlias = tuple[str | int, ...]  # the keys and list positions that lead to one value

WILDCARD = "*"
CONTAINERS = (dict, list)  # for isinstance in hot loops, where `dict | list` would be built each time
ABSENT = object()  # what `select` gives where a value lacks the path

_ROOT = r"[$@](?!\w)"  # outside a filter, the current value `@` can only be the root
_STEP = r"""
    \[ (?P<position> -?\d{1,18} | \* ) \]
  | \[ (?P<quoted> "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' ) \]
  | (?:\.|^) (?P<name> [^\s.\[\]=!<>"']+ )
"""
_MAX_POSITION_DIGITS = 18  # as in _STEP; int() refuses very long numbers
_AS_IN_DOUBLE_QUOTES = {"\\'": "'", '"': '\\"'}


class _QuotedKey(str):
    """A step written as `["key"]`. It means that very key, even if it holds a `*`."""

    __slots__ = ()


def read_path(text: str) -> tuple[JsonPath, str]:
    """Parse the path that `text` starts with. Return its steps, and the text that follows it."""
    steps: list[str] = []
    end = 0
    if re.match(_ROOT, text):
        end = len("$")
    step_pattern = re.compile(_STEP, re.VERBOSE)
    while step := step_pattern.match(text, end):
        if step["quoted"]:
            key = unquote(step["quoted"])
            if key is None:
                break
            steps.append(_QuotedKey(key))
        else:
            steps.append(step["position"] or step["name"])
        end = step.end()
    return tuple(steps), text[end:]


@cache
def meanings(text: str) -> tuple[JsonPath, ...]:
    """Return each path that a setting can mean.

    A key may hold any character, as in `filter[0]` or `$`. So the text split at its dots is always one
    meaning, and the text read with its brackets may be a second.
    """
    dotted = tuple(text.split("."))
    if "[" not in text and "$" not in text:
        return (dotted,)
    if text.startswith("."):  # its first key is the empty one, which `read_path` would skip
        return (dotted,)
    bracketed, rest = read_path(text)
    if rest or not bracketed or bracketed == dotted:
        return (dotted,)
    return dotted, bracketed


def find(value: Json, text: str) -> tuple[Location, Json]:
    """Return the one value at a path, with its location. The location is empty where there is none."""
    for path in meanings(text):
        location, target = _find(value, path)
        if location:
            return location, target
    return (), None


def without(value: Json, text: str) -> Json:
    """Return the value without what lies at a path. Only the containers on the way there are copied."""
    for path in meanings(text):
        value = _without(value, path)
    return value


def select(value: Json, path: JsonPath) -> list[Json]:
    """Return every value at a path, with `ABSENT` for each that is not there.

    The step `length` gives the length of a list or of text.
    """
    values = [value]
    for step in path:
        children = []
        for parent in values:
            children += _select_step(parent, step)
        values = children
    return values


def delete_matching(value: Json, path: JsonPath, *, at_any_depth: bool = False) -> None:
    """Delete in place the keys at a path whose steps may be patterns, such as `x-*`. List items stay."""
    step, rest = path[0], path[1:]
    for name, child in _children(value):
        matches = _matches(str(name), step)
        if matches and rest:
            delete_matching(child, rest)
        elif matches and isinstance(value, dict):
            del value[name]
        elif at_any_depth:
            delete_matching(child, path, at_any_depth=True)


def is_wildcard(step: str) -> bool:
    """Say whether a step means every key or list position. A quoted `["*"]` does not."""
    return step == WILDCARD and not is_quoted(step)


def is_quoted(step: str) -> bool:
    """Say whether a step was written as `["key"]`, and so can only be a key."""
    return isinstance(step, _QuotedKey)


def unquote(quoted: str) -> str | None:
    """Return the text between single or double quotes, with JSON's escapes. It is None for a bad escape."""
    text = quoted[1:-1]
    if quoted.startswith("'"):
        text = re.sub(r'\\.|"', lambda found: _AS_IN_DOUBLE_QUOTES.get(found[0], found[0]), text)
    try:
        return str(json.loads(f'"{text}"', strict=False))
    except ValueError:
        return None


def _matches(name: str, step: str) -> bool:
    if name == step:
        return True
    return not is_quoted(step) and fnmatchcase(name, step)


def _children(value: Json) -> list[tuple[str | int, Json]]:
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, list):
        return list(enumerate(value))
    return []


def _position(items: list[Json], step: str) -> int | None:
    """Return the position in the list that a step names. A negative one counts from the end."""
    digits = step.removeprefix("-")
    if not digits.isdecimal() or len(digits) > _MAX_POSITION_DIGITS:
        return None
    position = int(step)
    if position < 0:
        position += len(items)
    if 0 <= position < len(items):
        return position
    return None


def ways_into(value: Json, path: JsonPath) -> list[tuple[str | int, JsonPath]]:
    """Return each key or position that the path can start with, and the steps that are then left."""
    ways: list[tuple[str | int, JsonPath]] = []
    if isinstance(value, dict):
        # A key may itself hold dots, and so take up several steps. The whole path as one key comes first.
        key = ".".join(path)
        if key in value:
            ways.append((key, ()))
        length = 1
        while length < len(path):  # faster than a range, which is empty for most paths
            key = ".".join(path[:length])
            if key in value:
                ways.append((key, path[length:]))
            length += 1
    elif isinstance(value, list):
        position = _position(value, path[0])
        if position is not None:
            ways.append((position, path[1:]))
    return ways


def _find(value: Json, path: JsonPath) -> tuple[Location, Json]:
    for key, rest in ways_into(value, path):
        if not rest:
            return (key,), value[key]
        location, target = _find(value[key], rest)
        if location:
            return (key, *location), target
    return (), None


def _without(value: Json, path: JsonPath) -> Json:
    if not isinstance(value, CONTAINERS):
        return value
    if path[0] == WILDCARD and is_wildcard(path[0]):  # the first test saves a call for each item
        return _without_in_every_child(value, path[1:])
    for key, rest in ways_into(value, path):
        value = value.copy()
        if rest:
            value[key] = _without(value[key], rest)
        elif isinstance(value, dict):
            del value[key]
        else:
            value[key] = None  # not removed, so that its neighbours keep their positions
    return value


def _without_in_every_child(container: Json, rest: JsonPath) -> Json:
    if not rest:
        return type(container)()
    if isinstance(container, list):
        return [_without(item, rest) for item in container]
    return {key: _without(child, rest) for key, child in container.items()}


def _select_step(value: Json, step: str) -> list[Json]:
    if is_wildcard(step) and isinstance(value, CONTAINERS):
        return [child for _, child in _children(value)]
    if isinstance(value, dict):
        return [value.get(step, ABSENT)]
    if is_quoted(step):
        return [ABSENT]
    if isinstance(value, list):
        position = _position(value, step)
        if position is not None:
            return [value[position]]
    if step == "length" and isinstance(value, list | str):
        return [len(value)]
    return [ABSENT]
