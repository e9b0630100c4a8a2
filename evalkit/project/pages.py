"""Markdown goldens: wiki pages whose frontmatter is a case."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evalkit import yamlread
from evalkit.errors import EvalkitError
from evalkit.files import shown
from evalkit.project.reading import error_at, read_text

SKIPPED = frozenset({"README.md", "_template.md", "index.md", "log.md"})
_OPENING = re.compile(r"\s*^---[ \t]*(?:\n|\Z)", re.MULTILINE)
_CLOSING = re.compile(r"\n---[ \t]*(?:\n|\Z)")


@dataclass(frozen=True, slots=True)
class Page:
    path: Path
    front: yamlread.Mapping
    body: str


def read_pages(folder: Path) -> list[Page]:
    """The goldens in and under `folder`, in path order."""
    return list(iter_pages(folder))


def iter_pages(folder: Path) -> Iterator[Page]:
    if not folder.exists():
        return
    for parent, folders, names in os.walk(folder, onerror=_unreadable):
        folders.sort()
        base, label = Path(parent), shown(Path(parent))
        for name in sorted(names):
            # "._" and ".#" are what macOS and Emacs leave beside a page.
            if name[-3:].lower() == ".md" and name not in SKIPPED and not name.startswith(("._", ".#")):
                page = _read(base / name, f"{label}/{name}")
                if page and not page.front.keys().isdisjoint(("input", "expected", "asserts")):
                    yield page


def _read(path: Path, label: str) -> Page | None:
    text = read_text(path)
    if not (opening := _OPENING.match(text)):
        return None
    start = opening.end()
    line = text.count("\n", 0, start)
    if not (closing := _CLOSING.search(text, start - 1)):
        raise error_at(path, line or 1, "the frontmatter never ends. Close it with a --- line.")
    # Without the last line break, as wikieval read it: its similarity scores depend on that.
    front = yamlread.load(text[start : closing.start()], label, line + 1, by_hand=True)
    if front is None:
        return None
    if not isinstance(front, yamlread.Mapping):
        raise error_at(path, line + 1, "the frontmatter must be `key: value` lines")
    return Page(path, front, text[closing.end() :])


def _unreadable(error: OSError) -> None:
    raise EvalkitError(f"{shown(Path(error.filename))}: cannot read this folder of cases: {error.strerror}")
