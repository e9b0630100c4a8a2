"""The project's text files that a recorded function's code reads, such as a prompt or its settings.

A live run notes each file that is opened, and the lines that led there. A call keeps a digest of each file
that its code took in, and a replay compares those with the files that are there.
"""

import hashlib
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import FrameType
from typing import Any

from evalkit.capture import session
from evalkit.capture.libraries import is_installed
from evalkit.capture.nested_calls import inside_call, within_call
from evalkit.capture.patching import Patches
from evalkit.capture.secret_variables import unseen
from evalkit.errors import EvalkitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from evalkit.capture.functions.function_code import Code

_MAX_BYTES = 2**20  # a larger file is the engine's data
_DIGEST_LENGTH = 12
_NOT_DATA = re.compile(r"(^|/)\.(env|git/)|-packages/|\.(egg|dist)-info/")
# A digest would help to guess a password.
_PASSWORD = re.compile(rb"""(?im)(passw(?:or)?d["']? *[:=] *)\S+ *$|(://[^\s/:@]*:)[^\s/@]+(?=@)""")

_readers: dict[str, set[tuple[tuple[str, int], ...]]] = {}  # by file: modules and lines, the innermost first
_digests: dict[str, str] = {}
_written: set[str] = set()  # what a run makes is not a part of the project


def watch(patches: Patches) -> None:
    """Note the files that a live run opens from now on."""
    sys.addaudithook(partial(_audit, patches))


def read_by(code: "Code") -> dict[str, str]:
    """Return the digest of each file that this code has read so far, by its path in the project."""
    return {
        name: _digests[name]
        for name, readers in _readers.copy().items()
        if _digests[name] and name not in _written and any(map(code.lines.take_in, readers.copy()))
    }


def edited(recorded: Mapping[str, str], root: Path) -> str | None:
    """Return a file that is not as recorded. One that git ignores, or never had, is a machine's own."""
    for name, digest in recorded.items():
        if _digest(root / name) == digest or _git_says(root, "check-ignore", "--", name):
            continue
        if (root / name).exists() or _git_says(root, "rev-list", "-1", "HEAD", "--", name):
            return name
    return None


def is_tracked(path: Path) -> bool:
    """Say whether git tracks a file."""
    return _git_says(path.parent, "ls-files", "--", path.name)


def _audit(patches: Patches, event: str, args: tuple[Any, ...]) -> None:
    if event not in ("open", "os.rename") or not (
        patches.is_active and session.active and session.active.live
    ):
        return
    root = session.active.suite.root
    name = _name_in(root, args[0] if event == "open" else args[1])
    if not name:
        return
    if event != "open" or args[2] & (os.O_WRONLY | os.O_TRUNC):
        _written.add(name)
        return
    reader = tuple(_project_lines(sys._getframe(1), session.active.suite.target or ""))
    if reader or (inside_call.get() and sys._getframe(1).f_globals is not globals()):
        if name not in _digests:
            _digests[name] = ""  # taking the digest opens the file too
            _digests[name] = _digest(root / name)
        _readers.setdefault(name, set()).add(reader)


def _name_in(root: Path, path: Any) -> str:
    """Return a path relative to the project, or "" if it is not that of a project's data file."""
    if isinstance(path, int) or os.fsdecode(path).endswith((".py", ".pyc")):
        return ""
    for resolve in (os.path.abspath, os.path.realpath):
        with suppress(ValueError, OSError):
            name = Path(resolve(os.fsdecode(path))).relative_to(resolve(root)).as_posix()
            return "" if _NOT_DATA.search(name) else name
    return ""


def _project_lines(frame: FrameType | None, target: str) -> Iterator[tuple[str, int]]:
    """Yield the project's lines on a stack, as far up as an import or the call of a recorded function."""
    package = re.split("[.:]", target)[0]
    while frame:
        module, file = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
        if module.startswith(f"{__package__}."):
            return
        if not file.startswith("<") and (not is_installed(file) or module.partition(".")[0] == package):
            yield module, frame.f_lineno
        if frame.f_code.co_name == "<module>":
            return
        frame = frame.f_back


def _digest(path: Path) -> str:
    """Return a digest that line endings do not change, or "" for anything but a small text file."""
    if not os.path.isfile(path):
        return ""
    try:
        with unseen(), open(path, "rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError:
        return ""
    if len(data) > _MAX_BYTES or (b"\0" in data and not data.startswith((b"\xff\xfe", b"\xfe\xff"))):
        return ""
    text = _PASSWORD.sub(rb"\1\2", data.replace(b"\r\n", b"\n"))
    return hashlib.sha256(text).hexdigest()[:_DIGEST_LENGTH]


@cache
def _git_says(folder: Path, *args: str) -> bool:
    """Say whether a git command succeeds and prints something."""
    from evalkit.git import run_git

    with suppress(EvalkitError, OSError), unseen(), within_call():
        return bool(run_git(folder, *args))
    return False
