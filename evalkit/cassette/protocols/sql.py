"""What a SQL call means for its database, going by the words of its statement."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from evalkit.cassette.calls import Call, Request
from evalkit.cassette.protocols.sql_words import CHANGING, KEYWORDS, READING

# The methods of calls that are no statement of the program's.
CONNECT = "CONNECT"
DESCRIBE = "DESCRIBE"  # a driver asks for the types of a statement's parameters and columns
SETUP = "SETUP"  # a driver or a pool gets a connection ready
SYNC = "SYNC"  # the end of a pipeline

WRITTEN = "written"  # the state of a transaction that holds a write

_QUERIES = {"select", "with", "values", "table", "show", "explain", "copy"}
_WRITING_WORDS = {"insert", "update", "delete", "merge", "into", "stdin", "execute"}
_OPENERS = {"begin", "start", "savepoint"}
_CLOSERS = {"commit", "end", "rollback", "abort", "release"}

_TOKEN = re.compile(
    r"""--[^\n]*+ | /\*.*?\*/
    | [eE]'(?:[^'\\]++|\\.|'')*+' | '[^']*+' | \$(?P<tag>(?:[^\W\d]\w*+)?)\$.*?\$(?P=tag)\$
    | (?P<word>(?:[^\W\d][\w$]*+|"[^"]*+")(?:\s*+\()? | ; | ::)""",
    re.VERBOSE | re.DOTALL,
)


def is_write(call: Call) -> bool:
    """Say whether a call may have changed what the database answers later."""
    if call.request.method in (CONNECT, DESCRIBE, SETUP, SYNC):
        return False
    sql, transaction = _read(call.request.body)
    return may_write(sql) or (transaction == WRITTEN and call.request.method.lower() in _CLOSERS)


def is_sure_write(request: Request) -> bool:
    """Say whether a request is meant to change the database."""
    sql, _ = _read(request.body)
    return is_write(Call("", request)) and changes_data(sql)


def is_repeatable(call: Call) -> bool:
    """Say whether a second answer is known. That of a write, of `random()` or of `now()` is not."""
    sql, _ = _read(call.request.body)
    return not is_write(call) and CHANGING.isdisjoint(word.rstrip("(") for word in _words(sql))


def changes_data(sql: str) -> bool:
    """Say whether these statements may change more than the settings of their connection."""
    is_setting = first_word(sql) in ("SET", "RESET") and ";" not in sql.rstrip("; \n")
    return may_write(sql) and not is_setting


def is_setup(call: Call) -> bool:
    """Say whether a call only got a connection or a statement ready. One that failed is the program's."""
    return call.request.method in (CONNECT, DESCRIBE, SETUP) and call.failure is None


def first_word(sql: str) -> str:
    """Return the word that says what a statement does, in capitals, or "" if it has none."""
    return next((word for word in _words(sql) if word != ";"), "").rstrip("(").upper()


def first_words(sql: str) -> set[str]:
    """Return the first word of each of several statements, in capitals."""
    return {word.upper() for before, word in pairwise([";", *_words(sql)]) if before == ";"}


@lru_cache(maxsize=256)
def may_write(sql: str) -> bool:
    """Say whether these statements may change data, or the state of their connection, as SET does."""
    first = before = ""
    for word in _words(sql):
        name = word.rstrip("(")
        if word == ";":
            first = ""
        elif not first:
            first = name
            if first not in _QUERIES | _OPENERS | _CLOSERS:
                return True
        elif name in _WRITING_WORDS or (word != name and _may_be_writing_function(name, before, first)):
            return True
        before = word
    return False


def _may_be_writing_function(name: str, before: str, first: str) -> bool:
    """Go by a list of PostgreSQL's own functions, since any other may do anything."""
    if before in ("as", "::", "with", "recursive") or before == first == "copy":  # it names a type or a table
        return False
    return name not in KEYWORDS and name not in CHANGING and not READING.fullmatch(name)


def _words(sql: str) -> Iterator[str]:
    """Yield the words outside strings and comments, in lower case. One before a bracket ends with it."""
    for token in _TOKEN.finditer(sql):
        word = token["word"]
        if word:
            yield word[:-1].rstrip().lower() + "(" if word.endswith("(") else word.lower()


def _read(body: bytes) -> tuple[str, str]:
    """Return a request's SQL, and the state of its transaction."""
    try:
        fields = json.loads(body)
        return str(fields.get("sql", "")), str(fields.get("transaction", ""))
    except (ValueError, AttributeError):  # the cassette was edited
        return "unknown", ""
