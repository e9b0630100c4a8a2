"""Hears the SQL that a recorded function sends on a connection that no adapter has taken.

It is not in `functions/`, whose frames mark what evalkit reads for itself.
"""

import re
from functools import partial
from typing import Any

from evalkit.capture.nested_calls import inner_effects
from evalkit.capture.patching import Patches

# A module, a class, and its methods whose first text is a statement.
_SENDERS = (
    ("psycopg", "Cursor", ("execute", "executemany")),
    ("psycopg", "AsyncCursor", ("execute", "executemany")),
    ("asyncpg", "Connection", ("execute", "executemany", "fetch", "fetchrow", "fetchval")),
    ("pymysql.cursors", "Cursor", ("execute", "executemany")),
    ("sqlalchemy.engine.default", "DefaultDialect", ("do_execute", "do_executemany")),
)
# Not CREATE, which a function that only reads may send each time that it connects.
_CHANGING_ROWS = re.compile(r"(?is)\s*(with\b.*?[()]\s*)?(insert|update|delete|replace|merge|truncate)\s")


def watch(patches: Patches) -> None:
    """Hear the statements of a live run from now on."""
    patches.when_imported("sqlite3", _patch_sqlite)
    for module, class_name, methods in _SENDERS:
        patches.when_imported(module, partial(_patch_class, class_name, methods))


def _patch_sqlite(patches: Patches, sqlite3: Any) -> None:
    def connect(original: Any, *args: Any, **kwargs: Any) -> Any:
        connection = original(*args, **kwargs)
        sqlite3.Connection.set_trace_callback(connection, _hear)
        return connection

    patches.wrap(sqlite3, "connect")(connect)
    patches.wrap(sqlite3.dbapi2, "connect")(connect)


def _patch_class(class_name: str, methods: tuple[str, ...], patches: Patches, module: Any) -> None:
    def send(original: Any, /, *args: Any, **kwargs: Any) -> Any:
        _hear(next((each for each in (*args, *kwargs.values()) if isinstance(each, str)), ""))
        return original(*args, **kwargs)

    for name in methods:
        patches.wrap(getattr(module, class_name), name)(send)


def _hear(sql: str) -> None:
    if (effects := inner_effects()) and _CHANGING_ROWS.match(sql):
        effects.has_written = True
