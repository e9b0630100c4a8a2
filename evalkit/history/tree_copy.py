"""A git revision's files in a scratch folder, with links to the files that git ignores."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from evalkit.git import Revision

ENVIRONMENT_FOLDERS = {"node_modules", "venv", ".venv"}
_LIBRARY_SUFFIXES = (".so", ".dylib", ".dll")
_MAX_FILES_LINKED_SINGLY = 2_000  # a folder with more is linked as a whole


class TreeCopy:
    """The revision's counterpart of the working tree. Its methods take paths in the working tree."""

    def __init__(self, revision: Revision, scratch: Path, skipped_folders: Collection[Path]) -> None:
        """Write the revision's files under `scratch`, except those directly in one of `skipped_folders`."""
        self.folder = scratch / "tree"
        self._revision = revision
        self.folder.mkdir(parents=True)
        paths = [path for path in revision.files if path.parent not in skipped_folders]
        revision.extract(paths, self.folder)
        self._ignored = set(revision.ignored_paths())

    def counterpart(self, path: Path) -> Path:
        """Return where a path of the working tree is in the copy. Any other path stays where it is."""
        path = Path(os.path.normpath(path))
        for spelling in path, path.resolve():
            if spelling.is_relative_to(self._revision.top):
                return self.folder / spelling.relative_to(self._revision.top)
        return path

    def is_ignored(self, path: Path) -> bool:
        """Say whether git ignores the file or a folder above it, and the revision does not have it."""
        if path in self._revision.files:
            return False
        return not self._ignored.isdisjoint((path, *path.parents))

    def is_in_environment(self, path: Path) -> bool:
        """Say whether the file is among the installed packages in an ignored folder."""
        return any(_is_environment(folder) and self.is_ignored(folder) for folder in path.parents)

    def ignored_libraries(self) -> Iterator[Path]:
        """Yield the compiled libraries that git ignores, apart from those of environments."""
        for ignored in sorted(self._ignored):
            if not _is_environment(ignored):
                yield from (
                    path for path in (ignored, *ignored.rglob("*")) if path.suffix in _LIBRARY_SUFFIXES
                )

    def is_same(self, path: Path) -> bool:
        """Say whether the file has the same bytes in the working tree and in the copy."""
        old = self.counterpart(path)
        return old.is_file() and path.is_file() and old.read_bytes() == path.read_bytes()

    @cached_property
    def changed_packages(self) -> list[str]:
        """The packages that could be installed from the repository, and have changed since the revision.

        An installed copy of one would hide its change.
        """
        source_folders = set()
        for path in self._revision.files:
            if path.name in ("pyproject.toml", "setup.py"):
                source_folders.add(path.parent)
                source_folders.add(path.parent / "src")
        names = []
        for path in self._revision.files:
            is_top_level_package = path.name == "__init__.py" and path.parent.parent in source_folders
            if is_top_level_package and self._has_changed_module(path.parent):
                names.append(path.parent.name)
        return names

    def _has_changed_module(self, package: Path) -> bool:
        return any(not self.is_ignored(path) and not self.is_same(path) for path in package.rglob("*.py"))

    def link_ignored_files(self) -> None:
        """Link all that git ignores. Data and generated files are in no revision, and code may need them."""
        self._link_all(self._ignored)

    def link_environments(self) -> None:
        """Link only the ignored folders that hold installed packages."""
        self._link_all(filter(_is_environment, self._ignored))

    def _link_all(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if path.name == "__pycache__" or path.suffix == ".pyc":
                continue
            link = self.counterpart(path)
            if self._can_create(link):
                with suppress(OSError):  # as where Windows allows no link; code that needs the file says so
                    self._link(path, link)

    def _can_create(self, link: Path) -> bool:
        """Say whether there is no link here yet, and its folder exists and is really inside the copy."""
        if link.is_symlink() or not link.parent.is_dir():
            return False
        return link.parent.resolve().is_relative_to(self.folder)

    def _link(self, path: Path, link: Path) -> None:
        if path.is_symlink() and not self.is_ignored(path.resolve()):
            # Such as a link to a workspace's package, which must lead to the revision's package.
            link.symlink_to(self.counterpart(path.resolve()), path.is_dir())
        elif path.is_dir() and (link.is_dir() or _is_linked_file_by_file(path)):
            link.mkdir(exist_ok=True)
            self._link_all(path.iterdir())
        elif not link.exists():
            link.symlink_to(path, path.is_dir())


def _is_environment(path: Path) -> bool:
    return path.name in ENVIRONMENT_FOLDERS or os.path.exists(path / "pyvenv.cfg")


def _is_linked_file_by_file(folder: Path) -> bool:
    """Say whether the copy gets a real folder, with a link for each entry.

    A small folder does, so that what the code writes there stays in the copy. So do `node_modules` and
    its scopes, where a package may be a link into the working tree.
    """
    if "node_modules" in folder.parts:
        return folder.name == "node_modules" or folder.name.startswith("@")
    if folder.is_symlink() or _is_environment(folder):
        return False
    beyond_the_limit = islice(folder.rglob("*"), _MAX_FILES_LINKED_SINGLY, None)
    return next(beyond_the_limit, None) is None
