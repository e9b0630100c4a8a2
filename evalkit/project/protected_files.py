"""The files that no report, export or shard may replace, whichever suite they belong to."""

import re
from collections.abc import Iterable
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.model import Suite
from evalkit.project import settings
from evalkit.project.cases import CASE_FILES
from evalkit.project.formats.markdown import read_golden

_START_LENGTH = 4096  # characters that are read to tell a file's kind
_START_BY_KIND = {
    "one of evalkit's own cassettes": r"(?:#.*\s*)*+format: evalkit-cassette/",
    "a baseline": r'\{\s*"schema":\s*"(evalkit|wikieval)-baseline/',
    "a file of stored verdicts": r'\{\s*"schema":\s*"evalkit-verdicts/',
    "a file of labels": r'\{\s*"schema":\s*"evalkit-labels/',
}


def require_replaceable(path: Path, suites: Iterable[Suite] = ()) -> None:
    """Refuse a path for output if writing to it would destroy one of the project's files."""
    if not path.is_file():
        return
    kind = _protected_kind(path.resolve(), list(suites))
    if kind:
        raise EvalkitError(
            f"{display_path(path)} is {kind}, so evalkit will not overwrite it. Name another path."
        )


def _protected_kind(path: Path, suites: list[Suite]) -> str | None:
    """Return in words what kind of protected file this is, or None if it may be replaced."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(_START_LENGTH)
    for kind, pattern in _START_BY_KIND.items():
        if re.match(pattern, start):
            return kind
    if path.name.lower() in CASE_FILES:
        return "a file of cases"
    if path.name in (settings.OWN_FILE, settings.SHARED_FILE):
        return "a settings file"
    if _is_golden(path):
        return "a golden"
    for input_file in _input_files(suites):
        if input_file and input_file.resolve() == path:
            return "a file that a suite reads"
    return None


def _is_golden(path: Path) -> bool:
    if path.suffix.lower() != ".md":
        return False
    try:
        return read_golden(path, display_path(path)) is not None
    except EvalkitError:
        return False


def _input_files(suites: list[Suite]) -> list[Path | None]:
    """Return the files that these suites read, and those that the other suites in their settings read."""
    paths: list[Path | None] = []
    for suite in suites:
        paths += [suite.baseline, suite.outputs]
    if not suites or suites[0].wiki_flags is not None:  # a wikieval project has no settings
        return paths
    settings_file = settings.in_folder(suites[0].root)
    if settings_file:
        for suite, qrels in settings.read(settings_file).values():
            paths += [suite.outputs, qrels]
    return paths
