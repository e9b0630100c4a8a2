"""Has Linux refuse writes to a folder, for this process and all that it starts. See landlock(7).

It needs no privilege. Its rules can only allow, so each neighbour of that folder and of its parents gets
one. That also keeps new files from being made directly in a parent.
"""

import ctypes
import os
import stat
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

# From Linux's headers. The system calls have the same numbers on every machine.
_CREATE_RULESET = 444
_ADD_RULE = 445
_RESTRICT_SELF = 446
_ASK_FOR_VERSION = 1
_PATH_BENEATH = 1
_PR_SET_NO_NEW_PRIVS = 38
_WRITE_FILE = 1 << 1
_CHANGE_FOLDER = 0b11_1111_1111 << 4  # to remove, make or move each kind of entry
_TRUNCATE = 1 << 14

_OLDEST_VERSION = 2  # the first that lets a file be moved to another folder
_TRUNCATE_VERSION = 3


def is_available(folder: Path) -> bool:
    """Say whether a folder can be guarded."""
    if sys.platform != "linux" or _version() < _OLDEST_VERSION:
        return False
    return all(os.access(parent, os.R_OK) for parent in folder.parents)


def forbid_writing(folder: Path, exceptions: list[Path]) -> None:
    """Forbid it for good. Call this before any thread starts."""
    file_rights = _WRITE_FILE | (_TRUNCATE if _version() >= _TRUNCATE_VERSION else 0)
    all_rights = file_rights | _CHANGE_FOLDER
    ruleset = _call(_CREATE_RULESET, struct.pack("Q", all_rights), 8, 0)
    for path in (*_neighbours(folder), *map(str, exceptions)):
        with suppress(OSError):  # it has gone, or is not ours to write
            descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            rights = all_rights if stat.S_ISDIR(os.fstat(descriptor).st_mode) else file_rights
            _call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
            os.close(descriptor)
    _c_library().prctl(*map(ctypes.c_ulong, (_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)))
    if _call(_RESTRICT_SELF, ruleset, 0) != 0:
        raise OSError("Landlock would not guard the project's folder")
    os.close(ruleset)


def _neighbours(folder: Path) -> Iterator[str]:
    for step in (folder, *folder.parents)[:-1]:
        yield from (os.path.join(step.parent, name) for name in os.listdir(step.parent) if name != step.name)


def _version() -> int:
    return _call(_CREATE_RULESET, 0, 0, _ASK_FOR_VERSION)


def _call(*arguments: int | bytes) -> int:
    values = [each if isinstance(each, bytes) else ctypes.c_long(each) for each in arguments]
    return int(_c_library().syscall(*values))


@cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None)
