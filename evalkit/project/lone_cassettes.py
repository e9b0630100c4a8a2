"""Cassettes that belong to no suite, as those of ordinary tests do: their settings, and where they are."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from evalkit import schemas
from evalkit.cassette import masks
from evalkit.cassette.file_format import FORMAT
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.model import Engine, Suite
from evalkit.project import settings
from evalkit.project.validate import find_problems

SETTINGS = ("allow", "engines", "ignore_request", "not_secrets", "secrets")
SUFFIXES = (".yaml", ".yml")

_MARKS_OF_ROOT = ("evalkit.toml", "pyproject.toml", "setup.py", "setup.cfg", ".git")
_SKIPPED_FOLDERS = ("node_modules", "site-packages", "__pycache__")
_HEAD_BYTES = 200


def suite_for(path: Path, given: Mapping[str, Any] = {}) -> Suite:
    """Return a suite with no cases and the `given` settings, under which to use one cassette."""
    suite = Suite("", _root_above(path.parent) or Path.cwd(), path, path, cassettes=path)
    return suite._replace(**_checked(given)) if given else suite


def is_path(name: str) -> bool:
    """Say whether a command's argument names a file or a folder, and no suite, case or git revision."""
    if name.endswith(SUFFIXES):
        return "/" in name or os.path.exists(name)
    return (name in (".", "..") or "/" in name or os.sep in name) and os.path.exists(name)


def paths_among(names: Sequence[str], root: Path | str | None, *, has_choices: bool) -> list[Path]:
    """Return the places that a command is to look at in place of suites, if there are any.

    With no names and no settings, that is the current folder, if there are cassettes under it.
    """
    start = Path(root or ".").resolve()
    if not names:
        if has_choices or any(map(settings.in_folder, (start, *start.parents))):
            return []
        is_wiki = settings.find_wikieval_root(start)
        return [start] if not is_wiki and any(map(is_cassette, yaml_files(start))) else []
    if isinstance(names, str) or not any(is_path(str(name)) for name in names):
        return []
    if has_choices:
        raise EvalkitError(
            "--case, --tag and --variant are for suites. With a file or folder, leave them out."
        )
    return [(start / name).resolve() for name in names]


def find(paths: Sequence[Path], *, may_be_empty: bool = False) -> list[Path]:
    """Return the files that are named, and the cassettes in and under the folders that are."""
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise EvalkitError(f"{display_path(path)}: there is no such file or folder")
        found += sorted(filter(is_cassette, yaml_files(path))) if path.is_dir() else [path]
    if not (found or may_be_empty):
        raise EvalkitError(f"there is no evalkit cassette in {', '.join(map(display_path, paths))}")
    return list(dict.fromkeys(found))


def is_cassette(path: Path) -> bool:
    """Say whether a file begins as a cassette does."""
    with path.open("rb") as file:
        return FORMAT.encode() in file.read(_HEAD_BYTES)


def yaml_files(folder: Path) -> Iterator[Path]:
    """Yield the YAML files in and under a folder, apart from hidden folders and installed packages."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _SKIPPED_FOLDERS]
        paths = (Path(parent, name) for name in names if name.endswith(SUFFIXES))
        yield from filter(Path.is_file, paths)


@lru_cache(256)
def _root_above(folder: Path) -> Path | None:
    """Return the project's folder, which has its `.env` and is left out of cassettes."""
    marked = (each for each in (folder, *folder.parents) for name in _MARKS_OF_ROOT if (each / name).exists())
    return next(marked, None)


def _checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings as a suite's fields, or raise if one is wrong."""
    table = schemas.load("settings")["properties"]["suites"]["additionalProperties"]["properties"]
    fields: dict[str, Any] = {}
    for name, value in given.items():
        if name not in SETTINGS:
            raise EvalkitError(
                f"a cassette has no setting `{name}`. "
                f"It takes record, allow_unplayed, {', '.join(SETTINGS)}. "
                "docs/from-vcrpy.md says what takes the place of vcrpy's."
            )
        value = list(value) if isinstance(value, tuple) else value
        for _, message in find_problems(value, table[name], (name,)):
            raise EvalkitError(message)
        fields[name] = tuple(value)
    for entry in fields.get("ignore_request", ()):
        masks.parse(entry)
    fields["engines"] = {
        name: Engine(each) if isinstance(each, str) else Engine(**each)
        for name, each in given.get("engines", {}).items()
    }
    return fields
