"""The files that a case reads and git does not track: a cache may hide code, and a fresh clone lacks them."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from evalkit.cassette.secrets.sources import CODE_SUFFIXES, is_config
from evalkit.errors import EvalkitError
from evalkit.runner.protocol import Outcome

_MAX_NAMES = 20  # beyond that, their folders are named
_WHOLE_BYTES = 2**22  # of a larger file, only the size and some samples go into the digest
_SAMPLES = 64
_DIGEST_BYTES = 4


def with_untracked_files(outcome: Outcome, root: Path) -> Outcome:
    """Store a live run's untracked files in its cassette, or compare a cassette's with those here."""
    run, recording = outcome.run, outcome.recording
    if recording is None:
        run = run._replace(hints=(*run.hints, *_hints(outcome.files, root)))
        return outcome._replace(run=run._replace(untracked_files=_untracked(outcome.files, root)))
    names = _untracked((name for name in outcome.files if _is_data(root / name)), root)
    if len(names) > _MAX_NAMES:
        names = tuple(sorted({name[: name.find("/") + 1] or name for name in names})[:_MAX_NAMES])
    if recording.cassette:
        cassette = recording.cassette._replace(untracked_files={name: _digest(root / name) for name in names})
        recording = recording._replace(cassette=cassette)
    return outcome._replace(run=run._replace(untracked_files=names), recording=recording)


def _hints(stored: Mapping[str, str], root: Path) -> Iterator[str]:
    for name, digest in stored.items():
        start = f"the recording read {name}, which git did not track, and which"
        if not os.path.exists(root / name):
            yield f"{start} is not here. Commit it or, if it is a cache, record again without it"
        elif digest and digest != _digest(root / name):
            yield f"{start} has another content here"


def _untracked(names: Iterable[str], root: Path) -> tuple[str, ...]:
    """Return the files or folders that are there, and that git does not track."""
    present = [name for name in names if os.path.exists(root / name)]
    tracked = _tracked(root, _version_of_index(root)) if present else None
    return () if tracked is None else tuple(name for name in present if name not in tracked)


def _is_data(path: Path) -> bool:
    """A replay does without `.env`, and new code is untracked only until it is committed."""
    is_code = path.name.endswith((*CODE_SUFFIXES, ".pyc"))
    return os.path.isfile(path) and not is_code and not path.name.startswith(".env")


def _digest(path: Path) -> str:
    if os.path.isfile(path) and not is_config(path):  # a digest would help to guess a password
        with suppress(OSError):
            status = path.stat()
            return _digest_of_version(path, status.st_size, status.st_mtime_ns)
    return ""


@lru_cache(1024)
def _digest_of_version(path: Path, size: int, _modified: int) -> str:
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
