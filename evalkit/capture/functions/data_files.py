"""The files that a recorded function's code takes in, such as a prompt, its settings or an index.

A live run notes each file that Python opens and each folder that it lists. Native code and children are not
heard, so the files that the code or the arguments name count too. A call keeps a digest of each, by its path
in the project, and a replay compares those with what is there. A folder's path ends with a slash.
"""

import os
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalkit.capture import secret_variables, session
from evalkit.capture.functions import file_digests, made_files, writes
from evalkit.capture.functions.file_digests import ABSENT, version_of
from evalkit.capture.functions.readers import Readers
from evalkit.capture.patching import Patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from evalkit.capture.functions.function_code import Code

_AUDITED = frozenset({"open", "os.rename", "sqlite3.connect", "os.listdir", "os.scandir"})
_NOT_DATA = re.compile(r"(^|/)\.(env|git/)|-packages/|\.(egg|dist)-info/|__pycache__")
_WHOLE_PROJECT = "./"

_readers = Readers()
_written: set[str] = set()  # what a run makes is not a part of the project


def watch(patches: Patches) -> None:
    """Note the files that a live run opens from now on."""
    patches.on_audit(_AUDITED, _audit)


def taken_in(code: "Code", arguments: Collection[str]) -> dict[str, str]:
    """Return the digest of each file that has reached this code so far, unless git ignores it."""
    root = session.current().suite.root
    with secret_variables.unseen():
        names = _readers.read_for(code)
        if _WHOLE_PROJECT in names:  # a walk through it all meets the cassettes too
            names = {name for name in names if not name.endswith("/")}
        names.update(_named(root, code.strings, arguments))
        names = file_digests.not_ignored(root, names - _written)
        digests = {name: _digest(root, name) for name in names}
    return {
        name: digest for name, digest in digests.items() if digest != ABSENT or not _is_there(root / name)
    }


def edited(recorded: Mapping[str, str], root: Path) -> str | None:
    """Return a file that is not as recorded. One that git ignores, or never had, is a machine's own."""
    with secret_variables.unseen():
        for name, digest in recorded.items():
            if name.endswith("/") and file_digests.of_names(_names_in(_original(root, name))) == digest:
                continue  # which spares asking git
            current = _digest(root, name)
            if current == digest or not file_digests.not_ignored(root, [name]):
                continue
            if current != ABSENT or file_digests.git_says(root, "rev-list", "-1", "HEAD", "--", name):
                return name
    return None


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if not (session.active and session.active.live):
        return
    path = args[1] if event == "os.rename" else args[0]
    caller = sys._getframe(2)  # above the hook that calls the listeners
    is_import = caller.f_code.co_filename.startswith("<frozen importlib")
    if is_import or not isinstance(path, str | bytes | os.PathLike):
        return
    path = os.fsdecode(path)
    if event == "sqlite3.connect" and path.startswith("file:"):
        path = path.removeprefix("file:").partition("?")[0]
    is_write = event == "os.rename" or (event == "open" and args[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL))
    if is_write:
        made_files.note_write(path)
    name = "" if path.endswith((".py", ".pyc", ":memory:")) else _name_in(session.active.suite.root, path)
    if name and is_write:
        _written.add(name)
        writes.note_file(name)
    elif name:
        _readers.note(f"{name}/" if event in ("os.listdir", "os.scandir") else name, caller)


def _name_in(root: Path, path: str) -> str:
    """Return a path relative to the project, or "" if it is not that of a project's data file."""
    for resolve in (os.path.abspath, os.path.realpath):
        with suppress(ValueError, OSError):
            name = Path(resolve(path)).relative_to(resolve(root)).as_posix()
            return "" if _NOT_DATA.search(name) else name
    return ""


def _named(root: Path, strings: Collection[str], arguments: Collection[str]) -> Iterator[str]:
    """Yield the files that these texts name, and the tracked binary ones in a folder that the code names."""
    names = {_name_in(root, text) for text in (*strings, *arguments) if os.path.isfile(text)}
    paths = {text.removeprefix("./") for text in strings}
    for name in file_digests.tracked(root):
        steps = name.split("/")
        endings = ("/".join(steps[start:]) for start in range(len(steps)))
        folders = ("/".join(steps[:end]) for end in range(1, len(steps)))
        is_named = "." in steps[-1] and not paths.isdisjoint(endings)
        if is_named or (not paths.isdisjoint(folders) and file_digests.is_binary(root / name)):
            names.add(name)
    for name in filter(None, names):
        is_output = version_of(root / name) != version_of(_original(root, name))
        if not (is_output or _NOT_DATA.search(name)):
            yield name


def _original(root: Path, name: str) -> Path:
    return (file_digests.originals or root) / name


def _digest(root: Path, name: str) -> str:
    if not name.endswith("/"):
        return file_digests.of_file(_original(root, name))
    paths = file_digests.not_ignored(root, [name + each for each in _names_in(_original(root, name))])
    return file_digests.of_names(path.removeprefix(name) for path in paths) if paths else ABSENT


def _names_in(folder: Path) -> list[str]:
    """Return what a folder holds, but for what clones of one repository differ in."""
    with suppress(OSError):
        names = [name for name in os.listdir(folder) if not name.startswith((".", "__pycache__"))]
        return [name for name in names if _is_there(folder / name)]
    return []


def _is_there(path: Path) -> bool:
    with suppress(OSError):
        return bool(os.listdir(path))
    return os.path.isfile(path)
