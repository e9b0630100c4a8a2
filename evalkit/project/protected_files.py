"""The files that no report, export or shard may replace, whichever suite they belong to."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.model import Suite
from evalkit.project import settings
from evalkit.project.cases import CASE_FILES
from evalkit.project.formats.markdown import read_golden

_BEGINNINGS = {
    "one of evalkit's own cassettes": r"(?:#.*\s*)*+format: evalkit-cassette/",
    "a baseline": r'\{\s*"schema":\s*"(evalkit|wikieval)-baseline/',
    "a file of stored verdicts": r'\{\s*"schema":\s*"evalkit-verdicts/',
}


def require_replaceable(path: Path, suites: Iterable[Suite] = ()) -> None:
    if path.is_file() and (kind := _kind(path.resolve(), list(suites))):
        raise EvalkitError(f"{display_path(path)} is {kind}, and stays as it is. Name another path.")


def _kind(path: Path, suites: list[Suite]) -> str | None:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = file.read(4096)
    for kind, beginning in _BEGINNINGS.items():
        if re.match(beginning, head):
            return kind
    if path.name.lower() in CASE_FILES:
        return "a file of cases"
    if path.name in ("evalkit.toml", "pyproject.toml"):
        return "a settings file"
    with suppress(EvalkitError):
        if path.suffix.lower() == ".md" and read_golden(path, display_path(path)):
            return "a golden"
    used = [each for suite in suites for each in (suite.baseline, suite.outputs)]
    if suites and suites[0].wiki_flags is None and (declared := settings.in_folder(suites[0].root)):
        used += [each for suite, qrels in settings.read(declared).values() for each in (suite.outputs, qrels)]
    return "a file that a suite reads" if any(each and each.resolve() == path for each in used) else None
