"""Finds cassettes that no case uses, cases that have no cassette, and cassettes that are too old."""

import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from evalkit.cassette.calls import Cassette
from evalkit.cassette.file_format import FORMAT, IMPORT_FILE
from evalkit.cassette.store import cassette_path, peek
from evalkit.files import fold_name
from evalkit.model import Case, Suite

_MAX_LINK_CHAIN = 40  # as on Linux; a longer chain is probably a loop
_HEAD_SIZE = 4096  # the bytes of a file in which to look for the `format` line


def orphans(suite: Suite, project: Sequence[Suite] = ()) -> list[Path]:
    """Return the cassettes in a suite's folder that no case uses.

    A file is used if a case of any suite in `project` reaches it. It may do so through a link, or under a
    name that is the same on macOS and Windows.
    """
    case_paths = set()
    for owner in (suite, *project):
        for case in owner.cases:
            case_paths.add(cassette_path(owner, case.id))

    yaml_files = sorted(suite.cassettes.glob("*.yaml"))
    unnamed = [path for path in yaml_files if path not in case_paths and _is_of_a_case(path)]
    if not unnamed:
        return []

    reached: set[str] = set()
    for path in case_paths:
        reached.update(map(_canonical_name, _link_chain(path)))
    return [path for path in unnamed if _canonical_name(path) not in reached]


def unused_import_files(folder: Path, without: Collection[Path] = ()) -> list[Path]:
    """Return the imports' files that no cassette in a folder refers to, or will once `without` are gone."""
    paths = sorted(folder.glob("*.yaml"))
    import_files = [path for path in paths if is_import_file(path)]
    if not import_files:
        return []
    cassettes = {path for path in paths if path.is_file()}.difference(import_files, without)
    used = {peek(path).import_file for path in cassettes}
    return [path for path in import_files if path.name not in used]


def is_import_file(path: Path) -> bool:
    """Say whether a file's name is that of an import's calls."""
    return re.fullmatch(IMPORT_FILE, path.name) is not None


def unrecorded(suite: Suite, cases: Iterable[Case]) -> list[Case]:
    """Return the cases that have no cassette. A suite with an outputs file needs none."""
    if suite.outputs:
        return []
    return [case for case in cases if not cassette_path(suite, case.id).exists()]


def age_in_days(cassette: Cassette) -> int | None:
    """Return a cassette's age in calendar days of UTC, so that it is the same in every time zone."""
    if not cassette.recorded:
        return None
    today = datetime.now(UTC).date()
    recorded = datetime.fromisoformat(cassette.recorded).date()
    return (today - recorded).days


def is_too_old(cassette: Cassette, suite: Suite) -> bool:
    """Return whether a cassette is older than the suite's `max_age_days`."""
    if suite.max_age_days is None:
        return False
    age = age_in_days(cassette) or 0
    return age > suite.max_age_days


def _link_chain(path: Path) -> list[Path]:
    """Return the path, and each path that its symbolic links lead through."""
    chain = [path]
    while path.is_symlink() and len(chain) < _MAX_LINK_CHAIN:
        path = path.parent / path.readlink()
        chain.append(path)
    return chain


def _canonical_name(path: Path) -> str:
    return fold_name(path.parent.resolve() / path.name)


def _is_of_a_case(path: Path) -> bool:
    """Tell a case's cassette from other YAML in the folder, such as case files or other tools' files."""
    if is_import_file(path) or not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD_SIZE).removeprefix(BOM_UTF8)
    return f"\nformat: {FORMAT}".encode() in b"\n" + head
