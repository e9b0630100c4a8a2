"""The files that a case reads and git does not track: a cache may hide code, and a fresh clone lacks them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.runner.protocol import Outcome

_MAX_NAMES = 20  # beyond that, their folders are named
_WHOLE_BYTES = 2**22  # of a larger file, only the size and some samples go into the digest
_SAMPLES = 64
_DIGEST_BYTES = 4
_LIKE_A_CACHE = r"(?i)cache|\.(db|sqlite3?|duckdb|pkl|pickle|joblib)$"
_OF_A_TOOL = r"__pycache__|\.(mypy|pytest|ruff)_cache"


def with_untracked_files(outcome: Outcome, read_by_import: Iterable[str], root: Path) -> Outcome:
    """Name a case's untracked files, also in its new cassette, and hint at those that a replay lacks.

    `read_by_import` are those of the import, which `untracked` has picked once for all cases.
    """
    run, recording = outcome.run, outcome.recording
    names = _few(sorted({*read_by_import, *untracked(outcome.files_read, root)}))
    if recording and recording.cassette:
        cassette = recording.cassette._replace(untracked_files={name: _digest(root / name) for name in names})
        recording = recording._replace(cassette=cassette)
    elif recording is None:
        run = run._replace(hints=(*run.hints, *_hints(outcome.recorded_files, root)))
        # A replay may hear only of what Python reads.
        names = sorted({*names, *_not_in_git(outcome.recorded_files, root)})
    return outcome._replace(run=run._replace(untracked_files=tuple(names)), recording=recording)


def untracked(names: Iterable[str], root: Path) -> list[str]:
    """Return the files that git does not track or, if they are many, their folders."""
    return _few([name for name in _not_in_git(names, root) if os.path.isfile(root / name)])


def is_like_a_cache(name: str) -> bool:
    """Say whether a file's name is that of a cache or a database."""
    return bool(re.search(_LIKE_A_CACHE, name)) and not re.search(_OF_A_TOOL, name)


def _few(names: list[str]) -> list[str]:
    if len(names) <= _MAX_NAMES:
        return names
    return sorted({name[: name.find("/") + 1] or name for name in names})[:_MAX_NAMES]


def _hints(stored: Mapping[str, str], root: Path) -> Iterator[str]:
    for name, digest in stored.items():
        start = f"the recording read {name}, which git did not track, and which"
        if not os.path.exists(root / name):
            yield f"{start} is not here. Commit it or, if it is a cache, record again without it"
        elif digest and digest != _digest(root / name):
            yield f"{start} has another content here"


def _not_in_git(names: Iterable[str], root: Path) -> list[str]:
    """Outside a repository nothing tells data from a cache, but for its name."""
    names = [name for name in names if name.partition("/")[0] != ".git"]  # in a worktree, it is a file
    tracked = _tracked(root, _version_of_index(root)) if names else frozenset()
    if tracked is None:
        names = [name for name in names if is_like_a_cache(name)]
    return [name for name in names if name not in (tracked or ()) and os.path.exists(root / name)]


def _digest(path: Path) -> str:
    from evalkit.cassette.secrets.sources import is_config

    if os.path.isfile(path) and not is_config(path):  # a digest would help to guess a password
        with suppress(OSError):
            status = path.stat()
            return _digest_of_version(path, status.st_size, status.st_mtime_ns)
    return ""


@lru_cache(1024)
def _digest_of_version(path: Path, size: int, _modified: int) -> str:
    import hashlib

    digest = hashlib.blake2b(b"%d" % size, digest_size=_DIGEST_BYTES)
    with path.open("rb") as file:
        if size <= _WHOLE_BYTES:
            digest.update(file.read())
        else:
            length = _WHOLE_BYTES // _SAMPLES
            for number in range(_SAMPLES):
                file.seek((size - length) * number // (_SAMPLES - 1))
                digest.update(file.read(length))
    return digest.hexdigest()


def _version_of_index(root: Path) -> object:
    """Return something that changes when git's index does."""
    for folder in (root, *root.parents):
        with suppress(OSError):
            marker = folder / ".git"
            if marker.is_file():  # a worktree or a submodule
                marker = folder / marker.read_text("utf-8").removeprefix("gitdir:").strip()
            return marker.stat().st_mtime_ns
    return None


@lru_cache(8)
def _tracked(root: Path, _version: object) -> frozenset[str] | None:
    """Return the tracked files under a folder, or None where git cannot tell."""
    from evalkit.git import run_git

    try:
        listed = run_git(root, "ls-files", "-z", "--recurse-submodules")
    except EvalkitError:
        return None
    return frozenset(os.fsdecode(listed).split("\0"))
