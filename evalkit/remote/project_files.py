"""Which files make up a project, and digests that tell whether two machines have the same."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.git import run_git

_CODE_SUFFIXES = {
    ".py",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".go",
    ".rs",
    ".rb",
    ".java",
    ".php",
    ".sh",
    ".sql",
    ".j2",
}
_DIGEST_LENGTH = 32
_WHOLE_REPOSITORY = ":/"  # as a path for git, from any folder of the repository


def digest(parts: Iterable[str | Path]) -> str:
    """Return one digest of texts and of files' contents, whichever line ends git gave the files."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            data = part.encode("utf-8", "surrogatepass")
        elif part.is_file():
            data = part.read_bytes().replace(b"\r\n", b"\n")
        else:
            data = b"\0absent"
        hasher.update(b"%d:" % len(data))
        hasher.update(data)
    return hasher.hexdigest()[:_DIGEST_LENGTH]


def code_digest(folder: Path, names: Iterable[str] | None = None) -> str:
    """Return a digest of the source files in a folder, or of those among `names`."""
    if names is None:
        names = _walk(folder)
    source_names = sorted(name for name in names if Path(name).suffix in _CODE_SUFFIXES)
    source_paths = [folder / name for name in source_names]
    return digest([*source_names, *source_paths])


def working_tree_digest(root: Path) -> str:
    """Return a digest of all that the repository tracks, with its edits, and of untracked source files.

    Other untracked files do not count: logs, reports and downloads differ from one CI job to the next.
    """
    tracked, untracked = list_files(root)
    parts: list[str | Path] = []
    if tracked:
        edited = _git_ls_files(root, "--modified", _WHOLE_REPOSITORY)
        parts += _git_ls_files(root, "--stage", _WHOLE_REPOSITORY)
        parts += edited
        parts += [root / name for name in edited]
    parts.append(code_digest(root, untracked))
    return digest(parts)


def list_files(root: Path) -> tuple[set[str], set[str]]:
    """Return the files that git tracks, and the others that it does not ignore.

    Without git, every file counts as untracked.
    """
    with suppress(EvalkitError):
        tracked = _git_ls_files(root, "--cached", "--recurse-submodules")
        if tracked:
            not_ignored = _git_ls_files(root, "--others", "--exclude-standard")
            return set(tracked), set(not_ignored).intersection(_walk(root))
    return set(), set(_walk(root))


def _walk(root: Path) -> Iterator[str]:
    """Yield the name of every file under `root`, except hidden files, bytecode and environments."""
    for folder, subfolders, file_names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not _is_skipped_folder(Path(folder, name))]
        relative_folder = Path(folder).relative_to(root)
        for name in file_names:
            if not name.startswith("."):
                yield (relative_folder / name).as_posix()


def _is_skipped_folder(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in ("__pycache__", "node_modules"):
        return True
    return (folder / "pyvenv.cfg").exists()


def _git_ls_files(root: Path, *options: str) -> list[str]:
    listing = os.fsdecode(run_git(root, "ls-files", "-z", *options))
    return listing.split("\0")[:-1]  # every name ends with a NUL
