"""The files that the program writes and then hands to a recorded function, which are as good as arguments."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from evalkit.capture.functions import file_digests
from evalkit.capture.functions.file_digests import Version
from evalkit.capture.nested_calls import inside_call

# By their last name, then their full path. Each has the version that a call first found, if one has.
_files: dict[str, dict[str, Version | None]] = {}
_of_functions: set[str] = set()  # a replay lacks what was written to these


def note_write(path: str) -> None:
    """Hear that a live run writes a file."""
    with suppress(OSError):  # the working folder may be gone
        path = os.path.abspath(path)
        if inside_call.get():
            _of_functions.add(path)
        else:
            _files.setdefault(os.path.basename(path), {})[path] = None


def digests(texts: Collection[str], folders: Mapping[str, Path]) -> dict[str, str]:
    """Return the digest of each such file that a text names. Its path starts with its folder's key."""
    found = {}
    for last in _files.keys() & set(map(os.path.basename, texts)):
        for path in filter(_is_the_programs, list(_files[last])):
            for key, folder in folders.items():
                if Path(path).is_relative_to(folder):
                    found[f"{key}/{Path(path).relative_to(folder).as_posix()}"] = file_digests.of_file(
                        Path(path)
                    )
    return found


def changed(recorded: Mapping[str, str], folders: Mapping[str, Path]) -> str | None:
    """Return a file that is not as recorded."""
    for name, digest in recorded.items():
        key, _, rest = name.partition("/")
        if file_digests.of_file(folders[key] / rest) != digest:
            return name
    return None


def _is_the_programs(path: str) -> bool:
    """A file that has changed since an earlier call, and not by Python, may be that call's work."""
    versions = _files[os.path.basename(path)]
    version = file_digests.version_of(Path(path))
    versions[path] = versions[path] or version
    return version is not None and versions[path] == version and path not in _of_functions
