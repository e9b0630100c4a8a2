"""Digests of files and of folders' contents that are the same on every machine, and what git says of them."""

import hashlib
import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TypeAlias

from evalkit.capture.nested_calls import within_call
from evalkit.capture.secret_variables import unseen
from evalkit.errors import EvalkitError

ABSENT = "absent"
SMALL_BYTES = 2**20

Version: TypeAlias = tuple[int, int]  # a file's size, and the time of its last change

_DIGEST_LENGTH = 12
# A digest would help to guess a password.
_PASSWORD = re.compile(rb"""(?im)(passw(?:or)?d["']? *[:=] *)\S+ *$|(://[^\s/:@]*:)[^\s/@]+(?=@)""")
# What stands for a file where git's LFS has not fetched it.
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\s+oid sha256:(\w+)")

# A worker sets these.
originals: Path | None = None  # the project's folder, without what the program has written
store: Path | None = None  # where all workers keep the digests of large files


def version_of(path: Path) -> Version | None:
    """Return what changes when a file does, or None if there is no such file."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            return status.st_size, status.st_mtime_ns
    return None


def of_file(path: Path) -> str:
    """Return a digest that line endings do not change. A large file is read once for all cases."""
    version = version_of(path)
    with suppress(OSError), unseen():
        if version and version[0] <= SMALL_BYTES:
            return _of_small_file(path.read_bytes())
        if version:
            return _of_large_file(path, version)
    return ABSENT


def of_names(names: Iterable[str]) -> str:
    """Return the digest of the names in a folder."""
    return _digest(os.fsencode("/".join(sorted(names))))


def is_binary(path: Path) -> bool:
    """Say whether a file is no text, going by its start."""
    with suppress(OSError), unseen(), open(path, "rb") as file:
        return _is_binary(file.read(2**13))
    return False


def is_tracked(path: Path) -> bool:
    """Say whether git tracks a file."""
    return bool(git_says(path.parent, "ls-files", "--", path.name))


def tracked(root: Path) -> list[str]:
    """Return the files under a folder that git tracks."""
    return git_says(root, "ls-files", "-z").split("\0")[:-1]


def not_ignored(root: Path, names: Iterable[str]) -> set[str]:
    """Return the paths that git does not ignore."""
    names = set(names)
    if not names:
        return names
    return names - set(
        git_says(root, "check-ignore", "-z", "--stdin", lines="\0".join(sorted(names))).split("\0")
    )


@cache
def git_says(folder: Path, *args: str, lines: str = "") -> str:
    """Return what a git command prints, or "" if it fails."""
    from evalkit.git import run_git

    with suppress(EvalkitError, OSError), unseen(), within_call():
        return os.fsdecode(run_git(folder, *args, stdin=os.fsencode(lines)))
    return ""


def _of_small_file(data: bytes) -> str:
    if pointer := _LFS_POINTER.match(data):
        return pointer[1][:_DIGEST_LENGTH].decode()
    return _digest(data if _is_binary(data) else _PASSWORD.sub(rb"\1\2", data.replace(b"\r\n", b"\n")))


@cache
def _of_large_file(path: Path, version: Version) -> str:
    kept = store and store / f"digest-{_digest(repr((os.stat(path).st_ino, path.name, version)).encode())}"
    if kept and kept.exists() and (known := kept.read_text("ascii")):
        return known
    digest = hashlib.sha256()
    is_text = not is_binary(path)
    with open(path, "rb") as file:
        for piece in iter(partial(file.read, SMALL_BYTES), b""):
            digest.update(piece.replace(b"\r", b"") if is_text else piece)
    if kept:
        kept.write_text(digest.hexdigest()[:_DIGEST_LENGTH], "ascii")
    return digest.hexdigest()[:_DIGEST_LENGTH]


def _is_binary(data: bytes) -> bool:
    return b"\0" in data and not data.startswith((b"\xff\xfe", b"\xfe\xff"))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_DIGEST_LENGTH]
