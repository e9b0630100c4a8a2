"""Markdown goldens: wiki pages whose frontmatter is a case."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from evalkit import yaml_reader
from evalkit.errors import EvalkitError
from evalkit.files import display_path, error_at, read_input

SKIPPED = frozenset({"README.md", "_template.md", "index.md", "log.md"})
_OPENING = re.compile(r"\s*^---[ \t]*(?:\n|\Z)", re.MULTILINE)
_CLOSING = re.compile(r"\n---[ \t]*(?:\n|\Z)")


class Page(NamedTuple):
    path: Path
    front: yaml_reader.Mapping
    body: str


def read_pages(folder: Path) -> list[Page]:
    """The goldens in and under `folder`, in path order."""
    return list(iter_pages(folder))


def iter_pages(folder: Path) -> Iterator[Page]:
    for base, names in walk(folder):
        label = display_path(base)
        for name in names:
            # "._" and ".#" are what macOS and Emacs leave beside a page.
            is_page = name[-3:].lower() == ".md" and name not in SKIPPED and not name.startswith(("._", ".#"))
            if is_page and (page := read_golden(base / name, f"{label}/{name}")):
                yield page


def walk(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder in and under `folder`, once, with its files' names. Links are followed, but not upwards."""
    if not folder.exists():
        return
    seen = set(folder.resolve().parents)
    for parent, folders, names in os.walk(folder, onerror=_unreadable, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders.sort()
        yield Path(parent), sorted(names)


def read_golden(path: Path, label: str) -> Page | None:
    text = read_input(path)
    if not (opening := _OPENING.match(text)):
        return None
    start = opening.end()
    line = text.count("\n", 0, start)
    if not (closing := _CLOSING.search(text, start - 1)):
        raise error_at(path, line or 1, "the frontmatter never ends. Close it with a --- line.")
    # Without the last line break, as wikieval read it: its similarity scores depend on that.
    front = yaml_reader.load(text[start : closing.start()], label, line + 1, by_hand=True)
    if front is None:
        return None
    if not isinstance(front, yaml_reader.Mapping):
        raise error_at(path, line + 1, "the frontmatter must be `key: value` lines")
    if front.keys().isdisjoint(("input", "expected", "asserts")):
        return None
    return Page(path, front, text[closing.end() :])


def _unreadable(error: OSError) -> None:
    raise EvalkitError(
        f"{display_path(Path(error.filename))}: cannot read this folder of cases: {error.strerror}"
    )
