"""Lays one line of JSON out over several. It adds only white space, so every token keeps its spelling."""

import json
import re

WIDTH = 100  # a value of up to this many characters stays on one line
_MAX_ITEM_WIDTH = 10 * WIDTH  # the same for an object in a list, such as one search result
_MAX_DEPTH = 12

# Gives the value at a position, and its end. Only shapes matter here, so every number is read as a cheap int.
_decode_at = json.JSONDecoder(parse_int=len, parse_float=len, strict=False).raw_decode
_GAP = re.compile(r"[ :]*")  # what may follow a key or a comma


def lay_out(text: str) -> str:
    """Return the JSON with about one result a line. Raise ValueError if `text` is not JSON."""
    lines = [""]
    _add_value(lines, text, start=0, depth=0, in_list=False)
    return "\n".join(lines)


def join(text: str, gap: str) -> str:
    """Undo `lay_out`. `gap` is the text that followed each comma."""
    if gap:
        text = text.replace(",\n", f",{gap}\n")
    return "".join([line.lstrip(" ") for line in text.split("\n")])


def _add_value(lines: list[str], text: str, start: int, depth: int, in_list: bool) -> int:
    """Add the value that begins at `start` to the last line, or over more lines. Return where it ends."""
    value, end = _decode_at(text, start)
    if depth == _MAX_DEPTH or not _is_worth_breaking(value, end - start, in_list):
        lines[-1] += text[start:end]
        return end

    is_list = isinstance(value, list)
    closing_bracket = end - 1
    lines[-1] += text[start]
    position = start + 1
    while position < closing_bracket:
        lines.append("  " * (depth + 1))
        if not is_list:
            _, key_end = _decode_at(text, position)
            value_start = _skip_gap(text, key_end)
            lines[-1] += text[position:value_start]
            position = value_start
        position = _add_value(lines, text, position, depth + 1, is_list)
        if text[position] == ",":
            lines[-1] += ","
            position = _skip_gap(text, position + 1)
    lines.append("  " * depth + text[closing_bracket])
    return end


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _is_worth_breaking(value: object, size: int, in_list: bool) -> bool:
    if size <= WIDTH:
        return False
    if isinstance(value, list):
        is_vector = all(isinstance(item, int) for item in value)
        return not is_vector
    if not isinstance(value, dict):
        return False
    if in_list:
        return size > _MAX_ITEM_WIDTH and _holds_records(value)
    return True


def _holds_records(value: object) -> bool:
    """Return whether the value is a list of several objects, or an object with such a list at some depth."""
    if isinstance(value, dict):
        return any(map(_holds_records, value.values()))
    return isinstance(value, list) and len(value) > 1 and isinstance(value[0], dict)
