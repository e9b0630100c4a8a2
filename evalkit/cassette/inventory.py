"""Cassettes that no case uses, cases that have none, and a cassette's age."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from evalkit.cassette.calls import Cassette
from evalkit.cassette.store import cassette_path
from evalkit.cassette.writer import FORMAT
from evalkit.files import fold_name
from evalkit.model import Case, Suite


def orphans(suite: Suite, project: Sequence[Suite] = ()) -> list[Path]:
    """A file is used if any case of `project` reaches it, be it by a link or where names are folded."""
    paths = {cassette_path(each, case.id) for each in (suite, *project) for case in each.cases}
    spare = [
        path for path in sorted(suite.cassettes.glob("*.yaml")) if path not in paths and _is_cassette(path)
    ]
    used = {_spelling(step) for path in paths for step in _links(path)} if spare else set()
    return [path for path in spare if _spelling(path) not in used]


def unrecorded(suite: Suite, cases: Iterable[Case]) -> list[Case]:
    return [] if suite.outputs else [case for case in cases if not cassette_path(suite, case.id).exists()]


def age_of(cassette: Cassette) -> int | None:
    """In calendar days of UTC, so that it is the same wherever it is asked."""
    if not cassette.recorded:
        return None
    return (datetime.now(UTC).date() - datetime.fromisoformat(cassette.recorded).date()).days


def is_too_old(cassette: Cassette, suite: Suite) -> bool:
    return suite.max_age_days is not None and (age_of(cassette) or 0) > suite.max_age_days


def _links(path: Path) -> list[Path]:
    """The path, and each that it leads through."""
    steps = [path]
    while steps[-1].is_symlink() and len(steps) < 40:
        steps.append(steps[-1].parent / steps[-1].readlink())
    return steps


def _spelling(path: Path) -> str:
    return fold_name(path.parent.resolve() / path.name)


def _is_cassette(path: Path) -> bool:
    """The folder may hold other YAML, such as case files or another tool's recordings."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f"\nformat: {FORMAT}".encode() in b"\n" + file.read(4096).removeprefix(b"\xef\xbb\xbf")
