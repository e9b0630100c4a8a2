"""Finds a change that a comparison would miss, since nothing is rebuilt for the revision."""

import json
import os
import re
import sysconfig
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from evalkit.git import Revision, run_git
from evalkit.history.tree_copy import TreeCopy

_SOURCE_SUFFIXES = {
    *(".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".inc", ".m", ".mm", ".cu", ".cuh", ".s"),
    *(".pyx", ".pxd", ".pxi", ".i", ".rs", ".go", ".zig", ".nim", ".swift", ".f", ".f90", ".f95", ".pyf"),
}
_BUILD_FILES = {"setup.py", "CMakeLists.txt", "meson.build", "Cargo.toml", "Cargo.lock", "go.mod"}
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")
# Outside the repository, only the system's own programs and the usual tools are known to be no build of it.
_NO_BUILD = re.compile(
    r"(/usr/(?!local/)|/(s?bin|lib\d*|System|snap|opt/homebrew|usr/local/Cellar)/|\w:/Windows/).*"
    r"|.*/(python[\d.]*|node|java|ruby|perl|go|cargo|rustup|git|uvx?|bash|sh)(\.exe)?"
)
_EXECUTABLE_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ")  # Linux, macOS, Windows


class CompiledCode:
    """The libraries and programs that were built from the working tree, and their sources."""

    def __init__(self, revision: Revision, tree: TreeCopy) -> None:
        self._revision = revision
        self._tree = tree

    def with_changed_source(self, loaded: Path) -> Iterator[tuple[Path, Path]]:
        """Yield today's builds that `loaded` stands for, each with a changed file that may be its source."""
        sources = self._changed_sources
        # Cython and mypyc compile a Python module to a file beside it, which is then imported in its place.
        module = loaded.parent / f"{loaded.name.partition('.')[0]}.py"
        if module in self._revision.files and not self._tree.is_same(module):
            sources = [module]
        if not sources:
            return
        # Python hears nothing of what cffi opens, so that may be any library.
        binaries = self._tree.ignored_libraries() if loaded.name.startswith("_cffi_backend") else [loaded]
        yield from ((binary, sources[0]) for binary in binaries if self._is_todays_build(binary))

    @cached_property
    def _changed_sources(self) -> list[Path]:
        top = self._revision.top
        tracked = os.fsdecode(run_git(top, "ls-files", "-z")).split("\0")[:-1]
        paths = {*self._revision.files, *(top / name for name in tracked)}
        sources = [
            path for path in paths if path.suffix.lower() in _SOURCE_SUFFIXES or path.name in _BUILD_FILES
        ]
        return sorted(path for path in sources if not self._tree.is_same(path))

    def _is_todays_build(self, path: Path) -> bool:
        for folder in path.parents:
            if folder.name in _PACKAGE_FOLDERS:
                return path.relative_to(folder).as_posix() in self._installed_from_repository(folder)
        if not (path.is_relative_to(self._revision.top) or self._is_copy(path)):
            return not _is_from_elsewhere(path) and _is_executable(path)
        return self._tree.is_ignored(path) and not self._tree.is_in_environment(path) and _is_executable(path)

    def _is_copy(self, path: Path) -> bool:
        """A worker may run in a copy of the revision's folder, whose path ends with that folder's."""
        return f"{os.path.splitdrive(self._tree.folder.resolve())[1]}{os.sep}" in str(path)

    def _installed_from_repository(self, folder: Path) -> Iterator[str]:
        """Yield the files in a folder of packages that pip or uv took from a folder or a wheel here."""
        for origin in folder.glob("*.dist-info/direct_url.json"):
            url = json.loads(origin.read_bytes())["url"]
            record = origin.with_name("RECORD")
            if url.startswith("file:") and record.exists():
                yield from (line.partition(",")[0] for line in record.read_text("utf-8").splitlines())


def _is_from_elsewhere(path: Path) -> bool:
    is_pythons = path.is_relative_to(Path(sysconfig.get_path("stdlib")).resolve())
    return is_pythons or bool(_NO_BUILD.fullmatch(path.as_posix()))


def _is_executable(path: Path) -> bool:
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return file.read(4).startswith(_EXECUTABLE_STARTS)
