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

# A hook that runs us sets these for its own folder, and we ask in others.
_PLACING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
_PLAIN_INDEX = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")


class _Blob(NamedTuple):
    repository: Path
    id: str
    entry: bytes  # as `ls-tree` prints it, and `update-index` reads it


class Revision:
    """A commit of the repository that holds `folder`. Files go by their absolute path in the working tree."""

    def __init__(self, folder: Path, name: str) -> None:
        self.name = name
        self.top = Path(
            os.fsdecode(run_git(folder, "rev-parse", "--show-toplevel").rstrip(b"\r\n"))
        ).resolve()
        try:
            found = run_git(self.top, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        except EvalkitError:
            raise EvalkitError(
                f"git has no revision {name!r} in {self.top}. Name a commit, a branch or a tag; "
                "in a shallow clone, fetch it first."
            ) from None
        self.commit = found.decode().strip()

    def __str__(self) -> str:
        return self.name if self.commit.startswith(self.name) else f"{self.name} ({self.commit[:7]})"

    @cached_property
    def files(self) -> dict[Path, _Blob]:
        return dict(_blobs(self.top, self.commit))

    def is_unchanged(self, path: Path) -> bool:
        """Whether the file has the very bytes that the revision stores."""
        if path not in self.files or not path.is_file():
            return False
        stored, data = self.files[path].id, path.read_bytes()
        kind = "sha1" if len(stored) == 40 else "sha256"
        return hashlib.new(kind, b"blob %d\0%b" % (len(data), data)).hexdigest() == stored

    def extract(self, paths: Iterable[Path], into: Path) -> None:
        """Writes files as a checkout would (`git archive` leaves some out), through an index of our own."""
        entries: dict[Path, list[bytes]] = defaultdict(list)
        for path in paths:
            entries[self.files[path].repository].append(self.files[path].entry + b"\0")
        for repository, lines in entries.items():
            prefix = f"--prefix={(into / repository.relative_to(self.top)).as_posix()}/"
            with tempfile.TemporaryDirectory(prefix="evalkit-") as scratch:
                index, given = Path(scratch, "index"), b"".join(lines)
                run_git(
                    repository, *_PLAIN_INDEX, "update-index", "-z", "--index-info", index=index, given=given
                )
                run_git(repository, *_PLAIN_INDEX, "checkout-index", "--all", prefix, index=index)

    def ignored(self) -> Iterator[Path]:
        """The working tree's files and whole folders that git ignores."""
        for repository in {self.top, *(blob.repository for blob in self.files.values())}:
            listing = run_git(repository, "status", "-z", "--porcelain", "--ignored=matching", "-unormal")
            yield from (repository / os.fsdecode(e[3:]) for e in listing.split(b"\0") if e.startswith(b"!! "))


def _blobs(repository: Path, commit: str) -> Iterator[tuple[Path, _Blob]]:
    for entry in filter(None, run_git(repository, "ls-tree", "-r", "-z", commit).split(b"\0")):
        head, _, name = entry.partition(b"\t")
        _, kind, id_ = head.decode().split()
        path = repository / os.fsdecode(name)
        if kind == "blob":
            yield path, _Blob(repository, id_, entry)
        elif (path / ".git").exists():  # a submodule that is checked out
            yield from _blobs(path, id_)


def run_git(folder: Path, *args: str, index: Path | None = None, given: bytes = b"") -> bytes:
    environment = {name: value for name, value in os.environ.items() if name not in _PLACING}
    if index:
        environment["GIT_INDEX_FILE"] = str(index)
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *args],
            cwd=folder,
            env=environment,
            input=given,
            capture_output=True,
        )
    except FileNotFoundError:
        raise EvalkitError("this command needs git. Install it, or put it on PATH.") from None
    if done.returncode:
        place = folder if folder == Path.cwd() else display_path(folder)
        raise EvalkitError(f"{place}: git says: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
