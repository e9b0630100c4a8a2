"""A baseline's text: JSON with a field or a result on each line, so that git shows and merges it by those.

It is written and read a piece at a time, since the whole text would take as much memory again as its values.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evalkit.model import Json

_DEEPEST = 24  # spaces of indent; what lies deeper goes on one line
_BLOCK = 2**20
line = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def is_number(value: Json) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300  # and so not NaN


def pieces(value: Json, entry_depth: int, indent: str = "") -> Iterator[str]:
    if not (entry_depth and isinstance(value, dict) and value):
        yield _laid_out(value, indent, is_entry=True)
        return
    for number, (name, item) in enumerate(value.items()):
        yield f"{',' if number else '{'}\n{indent}  {line(name)}: "
        yield from pieces(item, entry_depth - 1, indent + "  ")
    yield f"\n{indent}}}" if indent else "\n}\n"


def _laid_out(value: Json, indent: str, is_entry: bool = False) -> str:
    inner = indent + "  "
    if isinstance(value, dict) and value and len(indent) < _DEEPEST:
        lines = [
            f"{line(name)}: {line(item) if is_entry and name != 'output' else _laid_out(item, inner)}"
            for name, item in value.items()
        ]
        return f"{{\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and not all(map(is_number, value)):
        return f"[\n{inner}" + f",\n{inner}".join(map(line, value)) + f"\n{indent}]"
    return line(value)


def read(path: Path, schema: str) -> dict[str, Json] | None:
    """One suite's document, if the file is sound and laid out as `pieces` wrote it, each case once."""
    head = f'{{\n  "schema": "{schema}",\n  "cases": {{'.encode()
    cases: dict[str, Json] = {}
    rest, count = b"", 0
    with suppress(OSError, RecursionError, ValueError), path.open("rb") as file:
        if file.read(len(head)) != head:
            return None
        while block := file.read(max(_BLOCK, len(rest))):
            whole, found, rest = (rest + block).rpartition(b"\n    },")
            if found:
                cases |= json.loads(f"{{{whole.decode()}}}}}")
                count += whole.count(b'\n    "')
        if not rest.endswith(b"\n    }\n  }\n}\n"):
            return None
        cases |= json.loads("{" + rest[:-2].decode())
        if len(cases) == count + rest.count(b'\n    "'):
            return {"schema": schema, "cases": cases}
    return None
