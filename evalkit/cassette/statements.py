"""Says what a database or a gRPC service was asked, which the URL of its calls does not tell."""

import json
from contextlib import suppress

from evalkit.model import Json
from evalkit.text import as_text

_WIDTH = 60  # characters, for each of the two parts of a statement's gist


def statement(kind: str, url: str, body: bytes) -> str:
    """Return a call's SQL, Redis commands or gRPC method, on one line. Any other call has none."""
    if kind == "grpc":
        return url.partition("://")[2].partition("/")[2]
    return "; ".join(" ".join(map(as_text, words)) for words in _commands(kind, body))


def gist(kind: str, body: bytes) -> str:
    """Return a few words of a SQL statement, or the keys of Redis commands. Other calls have none."""
    commands = _commands(kind, body)
    if not commands:
        return ""
    if kind == "sql":
        return _gist_of_sql(commands[0])
    # A single command's name is the call's verb already.
    words = commands[0][1:2] if len(commands) == 1 else [word for each in commands for word in each[:2]]
    return _shortened(" ".join(word for word in words if isinstance(word, str)).split(), 2 * _WIDTH)


def _commands(kind: str, body: bytes) -> list[list[Json]]:
    """Return the words of a SQL statement, or of each Redis command."""
    with suppress(ValueError, LookupError, TypeError):  # as for a login, or in an edited cassette
        if kind == "sql":
            return [str(json.loads(body)["sql"]).split()]
        if kind == "redis":
            sent = list(json.loads(body))
            return [command for command in sent if isinstance(command, list)] or [sent]
    return []


def _gist_of_sql(words: list[str]) -> str:
    """Keep the start and the FROM clause, which a long list of columns would push out of sight."""
    if len(words) < 2:  # the verb says it all
        return ""
    middle = next((place for place, word in enumerate(words) if word.upper() == "FROM"), 0)
    return f"{_shortened(words[:middle])} {_shortened(words[middle:])}".strip()


def _shortened(words: list[str], width: int = _WIDTH) -> str:
    """Cut only between words, so that redaction still finds a secret whole."""
    for count, word in enumerate(words):
        width -= len(word) + 1
        if width < 0:
            return " ".join([*words[:count], "…"])
    return " ".join(words)
