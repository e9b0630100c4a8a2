"""Visits the values of a SQL statement that stand apart from their column's name: parameters and rows."""

import json
import re
from collections.abc import Callable
from contextlib import suppress

Rewrite = Callable[[str, str], str]  # gets a column's name and a value

_TELLING_WORDS = ("pass", "pwd", "key", "secret", "token")
_COMPARISON = r'\b(\w++)"?\s*=\s*(?:crypt\()?\$(\d+)'
_INSERT = r"(?is)\binsert\s+into\s+[^\s(]+\s*\(([^()]*)\)\s*values\s*(.*)"
_TOKEN = r"'((?:[^']|'')*+)'|\$(\d+)|[(),]"


def rewrite_columns(body: str, rewrite: Rewrite) -> str:
    """Return a SQL request's body with the values that it compares with a column, or inserts, rewritten."""
    lower = body.lower()
    if not any(word in lower for word in _TELLING_WORDS):
        return body
    with suppress(ValueError, LookupError, TypeError):  # the call has no statement
        fields = json.loads(body)
        parameters = list(fields.get("parameters", ()))
        columns = {int(number): name for name, number in re.findall(_COMPARISON, fields["sql"])}
        sql = _rewrite_rows(fields["sql"], rewrite, columns)
        for number, value in enumerate(parameters, 1):
            if number in columns and isinstance(value, str):
                parameters[number - 1] = rewrite(columns[number], value)
        rewritten = fields | {"sql": sql} | ({"parameters": parameters} if parameters else {})
        if rewritten != fields:
            return json.dumps(rewritten)
    return body


def _rewrite_rows(sql: str, rewrite: Rewrite, columns: dict[int, str]) -> str:
    """Rewrite the texts in the rows of an INSERT, and add the column of each parameter to `columns`."""
    insert = re.search(_INSERT, sql)
    if insert is None:
        return sql
    names = [name.strip(' \n\t"') for name in insert[1].split(",")]
    depth = position = 0

    def visit(token: re.Match[str]) -> str:
        nonlocal depth, position
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            position = 0
        elif depth == 1 and token[0] == ",":
            position += 1
        elif position < len(names) and token[2]:
            columns.setdefault(int(token[2]), names[position])
        elif position < len(names) and token[1]:
            return "'" + rewrite(names[position], token[1].replace("''", "'")).replace("'", "''") + "'"
        return token[0]

    return sql[: insert.start(2)] + re.sub(_TOKEN, visit, insert[2])
