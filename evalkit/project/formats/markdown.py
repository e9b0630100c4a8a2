"""Reads Markdown goldens: wiki pages whose frontmatter is a case."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from evalkit import yaml_reader
from evalkit.errors import EvalkitError
from evalkit.files import display_path, error_at, read_input
from evalkit.project.formats.case_records import with_slicing_fields

_SKIPPED_NAMES = frozenset({"README.md", "_template.md", "index.md", "log.md"})
_SKIPPED_PREFIXES = ("._", ".#")  # of the files that macOS and Emacs leave beside a page
_GOLDEN_FIELDS = ("input", "expected", "asserts")  # a page with none of these is not a golden
_FRONTMATTER_START = re.compile(r"\s*^---[ \t]*(?:\n|\Z)", re.MULTILINE)
_FRONTMATTER_END = re.compile(r"\n---[ \t]*(?:\n|\Z)")
_TAGS_ENTRY = re.compile(r"^tags?:.*(?:\n[ \t-].*)*", re.MULTILINE | re.IGNORECASE)
_HASH_OF_TAG = re.compile(r"(?<=[\s\[,])#(?=\w)")


class Page(NamedTuple):
    """A golden's file, its frontmatter, and the Markdown after that."""

    path: Path
    frontmatter: yaml_reader.Mapping
    body: str


def iter_pages(folder: Path) -> Iterator[Page]:
    """Yield the goldens in and under `folder`, in path order."""
    for parent, names in walk_folders(folder):
        parent_label = display_path(parent)
        for name in names:
            if not name.lower().endswith(".md"):
                continue
            if name in _SKIPPED_NAMES or name.startswith(_SKIPPED_PREFIXES):
                continue
            page = read_golden(parent / name, f"{parent_label}/{name}")
            if page:
                yield page


def walk_folders(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield each folder in and under `folder`, once, with its files' names.

    Links are followed, but not to a folder above `folder`.
    """
    if not folder.exists():
        return
    seen = set(folder.resolve().parents)
    for parent, subfolders, names in os.walk(folder, onerror=_refuse_unreadable, followlinks=True):
        real_path = Path(parent).resolve()
        if real_path in seen:
            subfolders.clear()
            continue
        seen.add(real_path)
        subfolders.sort()
        yield Path(parent), sorted(names)


def read_golden(path: Path, label: str) -> Page | None:
    """Return a Markdown file as a page, or None if it is not a golden. `label` names it in YAML errors."""
    text = read_input(path)
    opening = _FRONTMATTER_START.match(text)
    if not opening:
        return None
    start = opening.end()
    opening_line = text.count("\n", 0, start)
    closing = _FRONTMATTER_END.search(text, start - 1)  # an empty frontmatter has only that line break
    if not closing:
        raise error_at(path, opening_line or 1, "the frontmatter never ends. Close it with a --- line.")
    # Without the last line break, as wikieval read it: its similarity scores depend on that.
    source = _TAGS_ENTRY.sub(_without_hashes, text[start : closing.start()])
    frontmatter = yaml_reader.load(source, label, opening_line + 1, by_hand=True)
    if frontmatter is None:
        return None
    if not isinstance(frontmatter, yaml_reader.Mapping):
        raise error_at(path, opening_line + 1, "the frontmatter must be `key: value` lines")
    if frontmatter.keys().isdisjoint(_GOLDEN_FIELDS):
        return None
    tags = with_slicing_fields(frontmatter).get("tags")
    if isinstance(tags, yaml_reader.Plain) and not re.search(r"[,;|]", tags):  # Jekyll's `tags: one two`
        frontmatter["tags"] = list(map(yaml_reader.Plain, tags.split()))
    return Page(path, frontmatter, text[closing.end() :])


def _without_hashes(entry: re.Match[str]) -> str:
    """Return `tags: #one #two` without the marks that would make it a comment."""
    lines = entry[0].split("\n")
    has_list_below = any(line.lstrip().startswith("-") for line in lines[1:])
    for index, line in enumerate(lines):
        is_comment = line.lstrip().startswith("#") or (index == 0 and has_list_below)
        if not is_comment and re.match(r"(?i:tags?:|\s*-)\s*\[?\s*#\w", line):
            lines[index] = _HASH_OF_TAG.sub("", line)
    return "\n".join(lines)


def _refuse_unreadable(error: OSError) -> None:
    raise EvalkitError(
        f"{display_path(Path(error.filename))}: cannot read this folder of cases: {error.strerror}"
    )
