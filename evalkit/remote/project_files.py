"""Which files make up a project, and digests that tell whether two machines have the same."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.git import run_git

_CODE = {".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".rs", ".rb", ".java", ".php", ".sh", ".sql", ".j2"}


def digest(parts: Iterable[str | Path]) -> str:
    """Of texts, and of files' contents, whichever line ends git gave them."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            data = part.encode("utf-8", "surrogatepass")
        else:
            data = part.read_bytes().replace(b"\r\n", b"\n") if part.is_file() else b"\0absent"
        total.update(b"%d:" % len(data))
        total.update(data)
    return total.hexdigest()[:32]


def walk(folder: Path) -> Iterator[str]:
    """Every file's name, but for hidden ones, bytecode and environments."""
    for place, folders, names in os.walk(folder):
        folders[:] = [
            name
            for name in folders
            if not (name.startswith(".") or name in ("__pycache__", "node_modules"))
            and not Path(place, name, "pyvenv.cfg").exists()
        ]
        inside = Path(place).relative_to(folder)
        yield from ((inside / name).as_posix() for name in names if not name.startswith("."))


def list_files(root: Path) -> tuple[set[str], set[str]]:
    """The files that git tracks, and the others that it does not ignore. Without git, none and all."""
    with suppress(EvalkitError):
        if tracked := _ls(root, "--cached", "--recurse-submodules"):
            return set(tracked), set(_ls(root, "--others", "--exclude-standard")).intersection(walk(root))
    return set(), set(walk(root))


def code_digest(folder: Path, names: Iterable[str] | None = None) -> str:
    """Of the source files in a folder, or among `names`."""
    code = sorted(name for name in (walk(folder) if names is None else names) if Path(name).suffix in _CODE)
    return digest([*code, *(folder / name for name in code)])


def revision_digest(root: Path) -> str:
    """Of all that the repository tracks, as it now stands, and of the project's untracked source files.

    Other untracked files do not count: logs, reports and downloads differ from one CI job to the next.
    """
    tracked, untracked = list_files(root)
    edited = _ls(root, "--modified", ":/") if tracked else []
    index = _ls(root, "--stage", ":/") if tracked else []
    return digest([*index, *edited, *(root / name for name in edited), code_digest(root, untracked)])


def _ls(root: Path, *options: str) -> list[str]:
    return os.fsdecode(run_git(root, "ls-files", "-z", *options)).split("\0")[:-1]
