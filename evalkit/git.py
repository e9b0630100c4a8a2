"""Reads a git revision. Nothing here writes to the repository, its index or its working tree."""

import hashlib
import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from evalkit.errors import EvalkitError
from evalkit.files import display_path

# A git hook that runs evalkit sets these for its own folder, and evalkit runs git in other folders.
_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
_PLAIN_INDEX = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")
_SHORT_ID_LENGTH = 7
_SHA1_ID_LENGTH = 40
_IGNORED_STATUS = b"!! "  # how `git status --porcelain` marks an ignored path


class _Blob(NamedTuple):
    """One file of a revision."""

    repository: Path  # the main one, or a submodule
    id: str
    entry: bytes  # as `ls-tree` prints it, and `update-index` reads it


class Revision:
    """A commit of the repository that holds `folder`. Files go by their absolute path in the working tree."""

    def __init__(self, folder: Path, name: str) -> None:
        self.name = name
        top = run_git(folder, "rev-parse", "--show-toplevel").rstrip(b"\r\n")
        self.top = Path(os.fsdecode(top)).resolve()
        try:
            commit = run_git(self.top, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        except EvalkitError:
            raise EvalkitError(
                f"git has no revision {name!r} in {self.top}. Name a commit, a branch or a tag; "
                "in a shallow clone, fetch it first."
            ) from None
        self.commit = commit.decode().strip()

    def __str__(self) -> str:
        if self.commit.startswith(self.name):
            return self.name
        return f"{self.name} ({self.commit[:_SHORT_ID_LENGTH]})"

    @cached_property
    def files(self) -> dict[Path, _Blob]:
        """Every file of the revision, with those of the submodules that are checked out."""
        return dict(_list_blobs(self.top, self.commit))

    def is_unchanged(self, path: Path) -> bool:
        """Say whether the working tree's file has exactly the bytes that the revision stores."""
        if path not in self.files or not path.is_file():
            return False
        stored_id = self.files[path].id
        algorithm = "sha1" if len(stored_id) == _SHA1_ID_LENGTH else "sha256"
        data = path.read_bytes()
        return hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data)).hexdigest() == stored_id

    def extract(self, paths: Iterable[Path], into: Path) -> None:
        """Write these files of the revision into a folder, as a checkout would.

        It uses a temporary index, and not `git archive`, which leaves some files out.
        """
        entries_by_repository: dict[Path, list[bytes]] = defaultdict(list)
        for path in paths:
            blob = self.files[path]
            entries_by_repository[blob.repository].append(blob.entry + b"\0")
        for repository, entries in entries_by_repository.items():
            _check_out(repository, b"".join(entries), into / repository.relative_to(self.top))

    def ignored_paths(self) -> Iterator[Path]:
        """Yield the working tree's files and whole folders that git ignores."""
        repositories = {blob.repository for blob in self.files.values()}
        for repository in repositories | {self.top}:
            listing = run_git(repository, "status", "-z", "--porcelain", "--ignored=matching", "-unormal")
            for entry in listing.split(b"\0"):
                if entry.startswith(_IGNORED_STATUS):
                    yield repository / os.fsdecode(entry.removeprefix(_IGNORED_STATUS))


def _list_blobs(repository: Path, commit: str) -> Iterator[tuple[Path, _Blob]]:
    for entry in run_git(repository, "ls-tree", "-r", "-z", commit).split(b"\0"):
        if not entry:
            continue
        description, _, name = entry.partition(b"\t")
        _mode, object_type, object_id = description.decode().split()
        path = repository / os.fsdecode(name)
        if object_type == "blob":
            yield path, _Blob(repository, object_id, entry)
        elif (path / ".git").exists():  # a submodule that is checked out
            yield from _list_blobs(path, object_id)


def _check_out(repository: Path, entries: bytes, into: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="evalkit-") as scratch:
        index = Path(scratch, "index")
        run_git(repository, *_PLAIN_INDEX, "update-index", "-z", "--index-info", index=index, stdin=entries)
        run_git(
            repository, *_PLAIN_INDEX, "checkout-index", "--all", f"--prefix={into.as_posix()}/", index=index
        )


def run_git(folder: Path, *args: str, index: Path | None = None, stdin: bytes = b"") -> bytes:
    """Run git in a folder, and return its output. `index` is a file to use in place of the real index."""
    environment = {name: value for name, value in os.environ.items() if name not in _LOCATION_VARIABLES}
    if index:
        environment["GIT_INDEX_FILE"] = str(index)
    try:
        process = subprocess.run(
            ["git", "--no-optional-locks", *args],
            cwd=folder,
            env=environment,
            input=stdin,
            capture_output=True,
        )
    except FileNotFoundError:
        raise EvalkitError("this command needs git. Install it, or put it on PATH.") from None
    if process.returncode:
        place = folder if folder == Path.cwd() else display_path(folder)
        raise EvalkitError(f"{place}: git says: {process.stderr.decode(errors='replace').strip()}")
    return process.stdout
