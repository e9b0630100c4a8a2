"""Digests of a program's files, which tell whether it has been edited since a cassette was proved.

Only what a cassette names is compared, and only if it is here. So a file that a machine adds or lacks
is no edit.
"""

import os
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from evalkit.capture.functions import file_digests
from evalkit.cassette.secrets.sources import CODE_SUFFIXES, STRUCTURED_SUFFIXES, is_config
from evalkit.errors import EvalkitError
from evalkit.git import run_git
from evalkit.model import Suite
from evalkit.text import as_json

_SETTINGS = "(settings)"
_RULES = "(rules)"  # see `program_rules.py`
_MAX_NAMES = 20  # beyond that, code goes by its top folders
_SOURCE_SUFFIXES = (
    *CODE_SUFFIXES,
    ".mts",
    ".tsx",
    ".jsx",
    ".bash",
    ".c",
    ".cpp",
    ".h",
    ".cs",
    ".kt",
    ".swift",
)
# In a settings file each machine may have its own, and a digest would help to guess it.
_SECRET = (
    rb"""(?i)((?:pass|password|pwd|secret|token|key)["']?\s*[:=]\s*)(?:"[^"\n]*"|'[^'\n]*'|[^\s(\[]+(?!\S))"""
    rb"|(://[^\s/:@]*:)[^\s/@]+(?=@)"
)
_NOT_OF_PROGRAM = (
    r"(^|/)(\.|(node_modules|__pycache__|site-packages|tests?|cassettes|goldens)/|test_|conftest\.py"
    r"|[^/]*baseline[^/]*\.json$|evalkit\.toml$)"
)


def digests(suite: Suite, files_read: Iterable[str]) -> dict[str, str]:
    """Return digests of the project's code, its settings files, and the files that a case read."""
    code = _code(suite.root)
    if len(code) > _MAX_NAMES:
        code = sorted({name[: name.find("/") + 1] or name for name in code})
    # Git tells which files are no secret, and no output of the last run.
    shared = _listed(suite.root) or ()
    tracked = _listed(suite.root, with_new=False) or ()
    settings = [name for name in shared if is_config(Path(name))]
    structured = [name for name in tracked if name.endswith(STRUCTURED_SUFFIXES)]
    if len(structured) > _MAX_NAMES:
        structured = []
    read = [name for name in (*files_read, *suite.command) if not is_config(Path(name))]
    data = [name for name in (*settings, *structured, *read) if _is_data(name, suite)]
    found = _digests_of([*code, *data, _SETTINGS], suite)
    return {**found, _RULES: _rules_digest(suite)} if suite.secrets else found


def changed(stored: Mapping[str, str], suite: Suite) -> list[str]:
    """Return the names whose content is no longer what these digests say."""
    return [name for name, digest in _digests_of(stored, suite).items() if digest != stored[name]]


def may_have_other_rules(stored: Mapping[str, str], suite: Suite) -> bool:
    """Say whether an edit may pick out other values. One that is not in Python's code always may."""
    if any(not name.endswith((".py", "/", _SETTINGS)) for name in changed(stored, suite)):
        return True
    return stored.get(_RULES) != _rules_digest(suite)


def _rules_digest(suite: Suite) -> str:
    files = tuple((suite.root / name, _checksum(suite.root / name)) for name in _code(suite.root))
    # A number is no rule, and contrary stand-ins try what it does.
    overrides = {name: value for name, value in suite.overrides.items() if type(value) not in (int, float)}
    settings = [suite.target, _arguments(suite), suite.env, overrides]
    return f"{zlib.crc32(as_json([_rules_checksum(files), settings]).encode()):08x}"


@lru_cache(8)
def _rules_checksum(files: tuple[tuple[Path, int], ...]) -> int:
    from evalkit.runner.program_rules import rules_in  # few suites hide values

    python = [path for path, _ in files if path.suffix == ".py" and not is_config(path)]
    others = [checksum for path, checksum in files if path.suffix != ".py" or is_config(path)]
    try:
        rules: object = rules_in(map(Path.read_bytes, python))
    except (SyntaxError, ValueError, RecursionError):
        rules = [checksum for _, checksum in files]
    return zlib.crc32(repr([rules, others]).encode())


def _arguments(suite: Suite) -> list[str]:
    return [word for word in suite.command if not os.path.isabs(word)]


def _digests_of(names: Collection[str], suite: Suite) -> dict[str, str]:
    code = _code(suite.root) if any(name.endswith("/") for name in names) else []
    found = {}
    for name in names:
        with suppress(OSError):
            if name == _SETTINGS:
                settings = [suite.target, _arguments(suite), suite.env, suite.overrides]
                checksum = zlib.crc32(as_json(settings).encode())
            elif name.endswith("/"):
                checksums = [_checksum(suite.root / file) for file in code if file.startswith(name)]
                checksum = zlib.crc32(repr(checksums).encode())
            else:
                checksum = _checksum(suite.root / name)
            found[name] = f"{checksum:08x}"
    return found


def _is_data(name: str, suite: Suite) -> bool:
    path = suite.root / name
    if os.path.isabs(name) or re.search(_NOT_OF_PROGRAM, name) or path.is_relative_to(suite.cassettes):
        return False
    return os.path.isfile(path)


def _code(root: Path) -> list[str]:
    names = [name for name in _listed(root) or _walk(root) if name.endswith(_SOURCE_SUFFIXES)]
    return sorted(name for name in names if not re.search(_NOT_OF_PROGRAM, name) and (root / name).is_file())


def _listed(root: Path, *, with_new: bool = True) -> list[str] | None:
    """Return the files that git tracks or does not ignore, or None outside a repository."""
    options = ("--others", "--exclude-standard") if with_new else ()
    try:
        return os.fsdecode(run_git(root, "ls-files", "-z", "--cached", *options)).split("\0")[:-1]
    except EvalkitError:
        return None


def _walk(root: Path) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if not re.search(_NOT_OF_PROGRAM, f"{name}/")]
        yield from (Path(folder, name).relative_to(root).as_posix() for name in files)


def _checksum(path: Path) -> int:
    status = path.stat()
    return _checksum_of_version(path, status.st_size, status.st_mtime_ns)


@lru_cache(2**14)
def _checksum_of_version(path: Path, size: int, _modified: int) -> int:
    if size > file_digests.SMALL_BYTES:
        return zlib.crc32(file_digests.of_file(path).encode())
    data = path.read_bytes().replace(b"\r\n", b"\n")  # git may change line ends
    return zlib.crc32(re.sub(_SECRET, rb"\1\2", data) if is_config(path) else data)
