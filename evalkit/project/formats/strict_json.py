"""Parses JSON, and refuses what other readers might take differently: repeated keys and deep nesting."""

import gc
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalkit.files import error_at, read_input
from evalkit.model import Json
from evalkit.text import first_line, short_repr
from evalkit.yaml_reader import MAX_DEPTH, TOO_DEEP

_EXCERPT_LENGTH = 20  # characters that a syntax error shows
_BRACE_OR_STRING = r'[{}]|(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*:)?'


def read_json_lines(path: Path) -> Iterator[tuple[int, Json]]:
    """Yield each value of a JSON Lines file, with its line."""
    return parse_json_lines(read_input(path), path)


def parse_json_lines(lines: str, path: Path) -> Iterator[tuple[int, Json]]:
    """Yield each value in the text of a JSON Lines file, with its line."""
    # Not splitlines(): it also splits at characters such as U+2028, which a JSON string may hold unescaped.
    for line, text in enumerate(lines.split("\n"), 1):
        if text.strip():
            yield line, parse_json(text, path, line)


def parse_json(text: str, path: Path, line: int = 1) -> Json:
    """Return the value in `text`. Errors name `path`, in which the text starts on `line`."""
    try:
        value = _decoder.decode(text)
    except json.JSONDecodeError as error:
        raise error_at(path, line + error.lineno - 1, _describe_syntax_error(error)) from None
    except _RepeatedKey as error:
        problem = f"the key {short_repr(error.args[0])} is given twice. Keep one."
        raise error_at(path, line + _lines_before_repeated_key(text), problem) from None
    except RecursionError:
        raise error_at(path, line, TOO_DEEP) from None
    except ValueError:
        raise error_at(path, line, "a number has too many digits. Put quotes around it.") from None
    if len(text) > 2 * MAX_DEPTH and is_too_deep(value):  # each level takes two brackets
        raise error_at(path, line, TOO_DEEP)
    return value


def is_too_deep(value: Json) -> bool:
    """Say whether lists and mappings are nested more than `MAX_DEPTH` levels deep."""
    level = [value]
    for _ in range(MAX_DEPTH):
        level = gc.get_referents(*level)  # the next level down, gathered in C
        if not level:
            return False
    return any(isinstance(item, dict | list) for item in level)


def _describe_syntax_error(error: json.JSONDecodeError) -> str:
    excerpt = first_line(error.doc[error.pos : error.pos + _EXCERPT_LENGTH])
    place = short_repr(excerpt) if excerpt else "the end"
    return (
        f"not valid JSON: {error.msg.removesuffix(' at')} at {place}."
        " JSON has no comments or trailing commas."
        " A .json file has one value, and a .jsonl file has one on each line."
    )


class _RepeatedKey(Exception):
    """An object has a key twice. The key is the argument."""


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        counts = Counter(key for key, _ in pairs)
        commonest_key, _ = counts.most_common(1)[0]
        raise _RepeatedKey(commonest_key)
    return mapping


_decoder = json.JSONDecoder(object_pairs_hook=_build_object)


def _lines_before_repeated_key(text: str) -> int:
    """Count the line breaks before the first repeated key. The decoder's hook is not given a position."""
    keys_of_open_objects: list[set[str]] = []
    for token in re.finditer(_BRACE_OR_STRING, text):
        if token[0] == "{":
            keys_of_open_objects.append(set())
        elif token[0] == "}":
            keys_of_open_objects.pop()
        elif token["colon"]:
            key = json.loads(token["string"])
            if key in keys_of_open_objects[-1]:
                return text.count("\n", 0, token.start())
            keys_of_open_objects[-1].add(key)
    return 0
