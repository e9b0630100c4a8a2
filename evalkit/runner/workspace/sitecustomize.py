"""Has every Python process that a program starts install a `Redirect`, and reads that one's log."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from evalkit.files import read_text

_OWN_IMPORT = r"(?m)^from evalkit\..*$"


def write(folder: Path, redirect: type, arguments: Mapping[str, object]) -> None:
    """Write a `sitecustomize` into a folder, made of the source of a `Redirect` and of its base classes."""
    modules = dict.fromkeys(base.__module__ for base in reversed(redirect.__mro__[:-1]))
    sources = [re.sub(_OWN_IMPORT, "", read_text(Path(str(sys.modules[name].__file__)))) for name in modules]
    # The hooks that are installed last see what the others have found.
    sources += ["run_hidden_sitecustomize()", f"{redirect.__name__}(**{dict(arguments)!a}).install()\n"]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "sitecustomize.py").write_text("\n".join(sources), "utf-8")
    Path(str(arguments["log"])).write_bytes(b"")  # now, since Landlock may let no one make a file there


def first_on_path(folder: Path, environment: Mapping[str, str]) -> str:
    """Return a PYTHONPATH that starts with a folder."""
    return os.pathsep.join(filter(None, (str(folder), environment.get("PYTHONPATH"))))


def take_log(log: Path) -> list[tuple[str, Path]]:
    """Return each event in a `Redirect`'s log once, with its path, and empty the log."""
    if not log.exists():
        return []
    entries = log.read_bytes().split(b"\0")[:-1]  # every entry ends with a NUL
    os.truncate(log, 0)
    events = [os.fsdecode(entry).partition(" ") for entry in dict.fromkeys(entries)]
    return [(event, Path(name)) for event, _, name in events]
