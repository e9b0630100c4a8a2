"""Where a client or a connection points, as far as that is the same on every machine.

An address is the machine's own if a variable or an untracked file gives it. So a call keeps the names of
those variables, and digests of the parts that the project spells out. No user or password is looked at.
"""

import hashlib
import inspect
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from evalkit.capture import session
from evalkit.capture.functions import file_digests
from evalkit.capture.secret_variables import unseen

# The attributes in which libraries keep an address, or an object that has one.
_HOLDERS = (
    *("url", "base_url", "_base_url", "dsn", "conninfo", "connection_kwargs", "init_options"),
    *("_connect_args", "_connect_kwargs", "connection_pool", "bind", "engine", "_con", "connection"),
)
_PART_NAMES = {
    "host": ("host",),
    "port": ("port",),
    "database": ("dbname", "database", "db"),
}
_PART_VARIABLE = re.compile(r"(?i).*(host(name)?|server|port|db|database|name)")
_MAX_DEPTH = 4
_DIGEST_LENGTH = 8


class Address(NamedTuple):
    """A part that is not given is empty."""

    host: str = ""
    port: str = ""
    database: str = ""  # or the path of a URL


def describe(handle: object) -> dict[str, Any]:
    """Return what a cassette keeps of a handle's address, which is nothing if it cannot be read."""
    with unseen():
        address = _read(handle, _MAX_DEPTH)
        return _describe(address) if address else {}


def has_moved(recorded: Mapping[str, Any], current: Mapping[str, Any]) -> bool:
    """Say whether two descriptions differ by more than the machine."""
    if not current or recorded["all"] == current["all"]:
        return False
    if any(
        recorded[part] != current[part] for part in Address._fields if part in recorded and part in current
    ):
        return True
    with unseen():
        still_set = {name for name in recorded.get("variables", ()) if os.environ.get(name)}
    return bool(still_set) and still_set.isdisjoint(current.get("variables", ()))


@lru_cache(64)
def _describe(address: Address) -> dict[str, Any]:
    given = {
        name: parts for name, value in os.environ.items() if (parts := _parts_given(address, name, value))
    }
    from_variables = {part for parts in given.values() for part in parts}
    is_fixed = not given and _is_spelled_out(address.host or address.database)
    described: dict[str, Any] = {"all": _digest(repr(address))}
    for part, value in address._asdict().items():
        is_default = value in ("", "0", "5432", "6379", "6333", "80", "443")
        if part not in from_variables and (is_fixed if is_default else _is_spelled_out(value)):
            described[part] = _digest(value)
    return described | ({"variables": sorted(given)} if given else {})


def _parts_given(address: Address, name: str, value: str) -> set[str]:
    """Return the parts of an address that a variable holds."""
    parts = address._asdict()
    other = _parse(value)
    if other and not address.host:
        other = other._replace(host="")
    if other and all(theirs in ("", ours) for ours, theirs in zip(address, other, strict=True)):
        return {part for part, theirs in other._asdict().items() if theirs}
    if value and _PART_VARIABLE.fullmatch(name):
        return {part for part in parts if parts[part] == value}
    return set()


def _is_spelled_out(value: str) -> bool:
    sources = session.current().redactor.sources
    if sources.is_written_down(value):
        return True
    word = re.compile(rf"(?<![\w.-]){re.escape(value)}(?![\w.-])")
    return any(word.search(text) and file_digests.is_tracked(path) for path, text in sources.files())


def _read(value: Any, depth: int) -> Address | None:
    if isinstance(value, str) or type(value).__name__ == "URL":
        return _parse(str(value))
    if isinstance(value, tuple):
        return _read(value[0], depth) if value else None
    if value is None or not depth:
        return None
    if address := _from_fields(_field(value, "info")):  # psycopg's, whose `dsn` is that of evalkit's relay
        return address
    for name in _HOLDERS:
        if address := _read(_field(value, name), depth - 1):
            return address
    if type(value).__module__.startswith("asyncpg.") and isinstance(_field(value, "_addr"), tuple):
        return Address(value._addr[0], str(value._addr[1]), value._params.database)
    return _from_fields(value)


def _field(holder: Any, name: str) -> Any:
    if isinstance(holder, dict):
        return holder.get(name)
    # Some clients make up any attribute, and the properties of a closed connection raise.
    with suppress(Exception):
        inspect.getattr_static(holder, name)
        return getattr(holder, name)
    return None


def _from_fields(holder: Any) -> Address | None:
    parts = {}
    for part, names in _PART_NAMES.items():
        values = [_field(holder, name) for name in names]
        parts[part] = next((str(value) for value in values if isinstance(value, str | int)), "")
    if parts["host"].startswith("/"):  # the folder of a socket differs by machine
        return Address(**parts)._replace(host="")
    return Address(**parts) if parts["host"] else None


def _parse(text: str) -> Address | None:
    """Read a URL, `host:port`, or libpq's `host=... port=...`."""
    if "://" not in text and not re.fullmatch(r"[\w.-]+:\d+", text):
        return _from_fields(dict(re.findall(r"(\w+)='?([^\s']+)", text)))
    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        path = (
            url.path.strip("/") if url.hostname else url.path.rpartition("/")[2]
        )  # folders differ by machine
        return Address(url.hostname or "", str(url.port or ""), path) if url.hostname or path else None
    except ValueError:
        return None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()[:_DIGEST_LENGTH]
