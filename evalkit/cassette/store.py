"""Finds, loads and saves the cassette of a case.

The calls of the target's import are in a file of their own, which is named after its content. So recording
one case never changes what another replays.
"""

import hashlib
import os
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from evalkit import files
from evalkit.cassette import file_format
from evalkit.cassette.calls import Call, Cassette, Race
from evalkit.errors import EvalkitError
from evalkit.model import Suite

# Case ids that every file system keeps as they are.
_SAFE_ID = re.compile(r"[a-z0-9_][a-z0-9_.-]{0,79}")
_SAFE_CHINESE_ID = r"[a-z0-9\u4e00-\u9fff][a-z0-9_\u4e00-\u9fff-]{0,59}"  # slow to compile, so done on demand
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)")

_MAX_HINT_LENGTH = 40
_DIGEST_LENGTH = 12
_IMPORTS_REMEMBERED = 4


class Stored(NamedTuple):
    """A cassette, and the digest by which a baseline knows it."""

    cassette: Cassette
    digest: str


def cassette_path(suite: Suite, case: str) -> Path:
    """Return the cassette that a case replays. A variant without one of its own replays the default's."""
    path = own_cassette_path(suite, case)
    if suite.default_cassettes and not os.path.lexists(path):
        return default_cassette(suite, case) or path
    return path


def default_cassette(suite: Suite, case: str) -> Path | None:
    """Return the default's cassette of a case, if the suite is a variant and there is one."""
    if suite.default_cassettes is None:
        return None
    path = suite.default_cassettes / own_cassette_path(suite, case).name
    return path if path.exists() else None


def own_cassette_path(suite: Suite, case: str) -> Path:
    """Return the path at which a case's cassette is written.

    The id is the file's name, unless some file system would change it, refuse it or read it as a path.
    Then the name is a readable hint and a digest of the id.
    """
    is_safe = _SAFE_ID.fullmatch(case) or re.fullmatch(_SAFE_CHINESE_ID, case)
    if is_safe and not _WINDOWS_DEVICE.match(case):
        return suite.cassettes / f"{case}.yaml"

    words = re.sub(r"\W+", "-", unicodedata.normalize("NFC", case.lower()))
    hint = words[:_MAX_HINT_LENGTH].strip("-") or "case"
    digest = hashlib.sha256(case.encode("utf-8", "surrogatepass")).hexdigest()[:_DIGEST_LENGTH]
    return suite.cassettes / f"{hint}+{digest}.yaml"


def digest_of(text: str) -> str:
    """Return a short digest of a cassette's text."""
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_LENGTH]


def peek(path: Path) -> file_format.Preview:
    """Return a cassette's `import` section and its day of recording, without parsing the file."""
    return file_format.preview(path.read_bytes())


def import_file_of(path: Path) -> Path | None:
    """Return the file that has the calls of a cassette's import, if it refers to one."""
    name = peek(path).import_file
    return _beside(path, name) if name else None


def load(path: Path) -> Cassette:
    """Return the cassette at a path, with the calls of its import."""
    from evalkit.cassette.reader import parse

    cassette = parse(files.read_text(path), files.display_path(path))  # without the time for a digest
    return _with_import(path, Stored(cassette, "")).cassette


def load_import(path: Path) -> Cassette | None:
    """Return the `import` section of a cassette, with its calls. The case's own calls are not parsed."""
    from evalkit.cassette.reader import parse

    with suppress(EvalkitError):  # the whole file gives the right message
        head = parse(file_format.without_case(files.read_text(path)), files.display_path(path))
        if head.startup:  # or else the sections have been reordered by hand
            return _with_import(path, Stored(head, "")).cassette.startup
    return load(path).startup


def load_to_replace(path: Path) -> Cassette:
    """Return a cassette that is about to be recorded again, even if its import's file has been deleted."""
    import_file = import_file_of(path)
    if import_file is None or import_file.exists():
        return load(path)
    return read_alone(path).cassette._replace(startup=None, failed_proof=f"{import_file.name} is missing")


def read(path: Path) -> Stored:
    """Return the cassette at a path with the calls of its import, and one digest of both files."""
    return _with_import(path, read_alone(path))


def _with_import(path: Path, alone: Stored) -> Stored:
    cassette, digest = alone
    startup = cassette.startup
    if not (startup and startup.calls_in):
        return Stored(cassette, digest)
    import_file = _beside(path, startup.calls_in)
    if not import_file.is_file():
        raise EvalkitError(
            f"{files.display_path(path)}: its import's calls are in {startup.calls_in}, which is missing."
            " Commit that file with the cassettes and restore it from git, or run `evalkit record`."
        )
    status = import_file.stat()
    shared, shared_digest = _read_once(import_file, status.st_mtime_ns, status.st_size)
    startup = startup._replace(calls=shared.calls, races=shared.races, calls_in="")
    return Stored(cassette._replace(startup=startup), digest_of(digest + shared_digest))


def read_alone(path: Path) -> Stored:
    """Return what one file holds, without following its reference to an import's file."""
    from evalkit.cassette.reader import parse  # imports PyYAML, which `check` needs only in its workers

    text = files.read_text(path)
    return Stored(parse(text, files.display_path(path)), digest_of(text))


def save(path: Path, cassette: Cassette, write: Callable[[Path, str], object] = files.write_text) -> None:
    """Write a cassette. The calls of its import go first, into a file that other cases may have too."""
    from evalkit.cassette.writer import dump

    startup = cassette.startup
    if startup and startup.calls and cassette.version > 1:
        name, text = _import_file(startup.calls, tuple(startup.races.items()))
        import_file = path.with_name(name)
        if not (import_file.is_file() and import_file.read_bytes() == text.encode()):
            files.write_text(import_file, text)
        cassette = cassette._replace(startup=startup._replace(calls=(), races={}, calls_in=name))
    write(path, dump(cassette))


def save_draft(path: Path, cassette: Cassette) -> Path:
    """Write a cassette that only one worker is about to read, and return its path."""
    save(path, cassette, lambda draft, text: draft.write_bytes(text.encode()))
    return path


def _beside(path: Path, name: str) -> Path:
    """Return the file of that name in a cassette's folder, or else in the folder that it is a link into."""
    neighbour = path.with_name(name)
    return neighbour if neighbour.exists() else path.resolve().with_name(name)


@lru_cache(_IMPORTS_REMEMBERED)
def _read_once(path: Path, *version_of_file: int) -> Stored:
    return read_alone(path)


@lru_cache(_IMPORTS_REMEMBERED)
def _import_file(calls: tuple[Call, ...], races: tuple[tuple[str, Race], ...]) -> tuple[str, str]:
    """Return the name and the text of the file for an import's calls."""
    from evalkit.cassette.writer import dump

    text = dump(Cassette(calls=calls, races=dict(races)))
    return f"import@{digest_of(text)}.yaml", text
