"""A file of bounded size as text, and JSON that every reader would take the same way."""

import gc
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalkit.files import error_at, read_input
from evalkit.model import Json
from evalkit.text import short_repr
from evalkit.yaml_reader import MAX_DEPTH

TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"


def json_lines(path: Path) -> Iterator[tuple[int, Json]]:
    # Not splitlines(): U+2028 and its kin may stand raw inside a JSON string.
    for line, text in enumerate(read_input(path).split("\n"), 1):
        if text.strip():
            yield line, parse_json(text, path, line)


def parse_json(text: str, path: Path, line: int = 1) -> Json:
    try:
        value = _decoder.decode(text)
    except json.JSONDecodeError as error:
        rest = error.doc[error.pos :][:20].partition("\n")[0]
        problem = (
            f"not valid JSON: {error.msg.removesuffix(' at')} at {short_repr(rest) if rest else 'the end'}."
            " JSON has no comments or trailing commas. A .json file has one value, .jsonl one a line."
        )
        raise error_at(path, line + error.lineno - 1, problem) from None
    except _Repeated as error:
        problem = f"the key {short_repr(error.args[0])} is given twice. Keep one."
        raise error_at(path, line + _line_of_repeat(text), problem) from None
    except RecursionError:
        raise error_at(path, line, TOO_DEEP) from None
    except ValueError:
        raise error_at(path, line, "a number has too many digits. Put quotes around it.") from None
    if len(text) > 2 * MAX_DEPTH and too_deep(value):
        raise error_at(path, line, TOO_DEEP)
    return value


def too_deep(value: Json) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        if not (level := gc.get_referents(*level)):  # the next level down, gathered in C
            return False
    return any(isinstance(each, dict | list) for each in level)


class _Repeated(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _Repeated(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return mapping


_decoder = json.JSONDecoder(object_pairs_hook=_object)


def _line_of_repeat(text: str) -> int:
    """Line breaks before the first repeated key. The decoder's hook is not told where it is."""
    open_objects: list[set[str]] = []
    for token in re.finditer(r'[{}]|("(?:[^"\\]++|\\.)*+")(\s*:)?', text):
        if token[0] == "{":
            open_objects.append(set())
        elif token[0] == "}":
            open_objects.pop()
        elif token[2]:
            if (key := json.loads(token[1])) in open_objects[-1]:
                return text.count("\n", 0, token.start())
            open_objects[-1].add(key)
    return 0
