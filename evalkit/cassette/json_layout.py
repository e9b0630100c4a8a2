"""Lays one-line JSON out over lines, moving nothing but line breaks, so every token keeps its spelling."""

import json
import re

WIDTH = 100
MAX_DEPTH = 12

_decode = json.JSONDecoder(parse_int=len, parse_float=len, strict=False).raw_decode  # only shapes matter
_GAP = re.compile(r"[ :]*")


def lay_out(text: str) -> str:
    """About one result a line. Raises ValueError where `text` is not JSON."""
    lines = [""]

    def place(start: int, depth: int, in_list: bool) -> int:
        value, end = _decode(text, start)
        if depth == MAX_DEPTH or not _worth_breaking(value, end - start, in_list):
            lines[-1] += text[start:end]
            return end
        lines[-1] += text[start]
        at = start + 1
        while at < end - 1:
            lines.append("  " * (depth + 1))
            if isinstance(value, dict):
                after_key = _skip(text, _decode(text, at)[1])
                lines[-1] += text[at:after_key]
                at = after_key
            at = place(at, depth + 1, isinstance(value, list))
            if text[at] == ",":
                lines[-1] += ","
                at = _skip(text, at + 1)
        lines.append("  " * depth + text[end - 1])
        return end

    place(0, 0, False)
    return "\n".join(lines)


def join(text: str, gap: str) -> str:
    """Undoes `lay_out`; `gap` is what followed each comma."""
    lines = text.replace(",\n", f",{gap}\n").split("\n") if gap else text.split("\n")
    return "".join([line.lstrip(" ") for line in lines])


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _worth_breaking(value: object, size: int, in_list: bool) -> bool:
    if size <= WIDTH:
        return False
    if isinstance(value, list):
        return not all(isinstance(item, int) for item in value)  # a vector stays on one line
    return isinstance(value, dict) and (not in_list or (size > 10 * WIDTH and _holds_records(value)))


def _holds_records(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_records, value.values()))
    return isinstance(value, list) and len(value) > 1 and isinstance(value[0], dict)
