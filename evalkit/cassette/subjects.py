"""Says in a few words what a database was asked, since all its calls have the same URL."""

import json
from contextlib import suppress

_WIDTH = 60  # characters, for each of a statement's two parts


def subject(kind: str, body: bytes) -> str:
    """Return the gist of a SQL statement, or the key of a Redis command. Other calls have none."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):  # a login has no statement
        if kind == "sql":
            return _of_statement(json.loads(body)["sql"].split())
        if kind == "redis":
            return _of_commands(json.loads(body))
    return ""


def _of_statement(words: list[str]) -> str:
    """Keep the start and the FROM clause, which a long list of columns would push out of sight."""
    if len(words) < 2:  # the verb says it all
        return ""
    middle = next((place for place, word in enumerate(words) if word.upper() == "FROM"), 0)
    return f"{_shortened(words[:middle])} {_shortened(words[middle:])}".strip()


def _of_commands(sent: list[object]) -> str:
    commands = [command for command in sent if isinstance(command, list)]
    words = [word for command in commands for word in command[:2]] if commands else sent[1:2]
    return _shortened(" ".join(word for word in words if isinstance(word, str)).split(), 2 * _WIDTH)


def _shortened(words: list[str], width: int = _WIDTH) -> str:
    """Cut only between words, so that redaction still finds a secret whole."""
    for count, word in enumerate(words):
        width -= len(word) + 1
        if width < 0:
            return " ".join([*words[:count], "…"])
    return " ".join(words)
