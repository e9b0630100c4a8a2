"""The oldest version of each client that its adapter works with.

An older client is left unpatched, since a program may import it and never use it, or use it only inside a
recorded function. Where a connection is then not recorded, the note on it names the client.
"""

import re
import sys
from types import ModuleType

# A client's module → its name for pip, and the oldest version.
OLDEST = {
    "aiohttp": ("aiohttp", "3.9"),
    "httpx": ("httpx", "0.23"),
    "psycopg": ("psycopg", "3.2"),
    "redis": ("redis", "4.6"),
}


def is_too_old(library: ModuleType) -> bool:
    """Say whether a client is older than its adapter allows. One that does not tell its version is not."""
    if library.__name__ not in OLDEST:
        return False
    _, oldest = OLDEST[library.__name__]
    installed = _numbers(_version_of(library))
    return bool(installed) and installed < _numbers(oldest)


def with_old_clients(why: str) -> str:
    """Put a sentence for each imported client that is too old before the note on a blocked connection."""
    for name, (package, oldest) in OLDEST.items():
        library = sys.modules.get(name)
        if library and is_too_old(library):
            why = (
                f"{package} {_version_of(library)} is too old for evalkit to record. "
                f"Run: pip install --upgrade '{package}>={oldest}'. If that is not the cause: {why}"
            )
    return why


def _version_of(library: ModuleType) -> str:
    version, _, _ = str(getattr(library, "__version__", "")).partition(" ")  # psycopg2 adds its build's flags
    return version


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))
