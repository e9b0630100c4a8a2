"""Reads TREC topics: lines of an id, a tab and the text, or `<top>` markup."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from evalkit.files import error_at
from evalkit.project.formats.case_records import Records
from evalkit.project.formats.reading import Reading
from evalkit.project.formats.spreadsheet import unquoted

_ID = re.compile(r"(?=\S*[0-9])[\w.:-]+")  # the digit tells it from a header, and from a question
_START = re.compile(r"<(?:top|topic)(?P<attributes>\s[^<>]*)?>", re.IGNORECASE)
_TAG = re.compile(r"<(/?)(?:[A-Za-z]{2}-)?([A-Za-z]\w*)(?:\s+\w+=[^<>]*)?>")  # CLEF has `<EN-title>`
_NUMBER_ATTRIBUTE = re.compile(r"""\b(?:number|id)\s*=\s*["']([^"']+)""")
_LABEL = re.compile(r"^(?:Number|Topic|Description|Narrative)\s*:\s*", re.IGNORECASE)
_QUERY_TAGS = ("title", "query")


def id_rows(text: str, delimiter: str = "\t") -> list[tuple[int, str, str]] | None:
    """Return each line's number, id and text, or None unless every line below a title has those two."""
    rows: list[tuple[int, str, str]] = []
    for line, row in enumerate(text.split("\n"), 1):
        first, _, rest = row.rstrip(f"{delimiter} ").partition(delimiter)
        topic_id, query = unquoted(first.strip()), unquoted(rest.strip()).strip()
        is_title = not rows and not _ID.match(topic_id)
        if not query and (not topic_id or topic_id.startswith("#") or is_title):
            continue
        if not query or "\t" in query or not _ID.fullmatch(topic_id):
            return None
        rows.append((line, topic_id, query))
    return rows or None


def is_markup(text: str) -> bool:
    """Say whether a text holds topics in markup."""
    return bool(re.match(r"\s*(#.*\s*)*<", text) and _START.search(text))


def read_markup(text: str, path: Path, reading: Reading) -> Records:
    """Yield each topic as a record. Its input is its title, or the part that `columns` names."""
    query_tags = [name.lower() for name in reading.columns.get("input", _QUERY_TAGS)]
    for line, parts in _topics(text):
        reading.note_names(parts)
        number = parts.pop("num", "")
        tag = next((tag for tag in query_tags if parts.get(tag)), None)
        if not number:
            raise error_at(path, line, "this topic has no number")
        if not tag:
            problem = f"this topic has no <{query_tags[0]}>. Name its query, as in --column input=desc"
            raise error_at(path, line, problem)
        reading.unread |= {name: None for name in parts if name != tag and parts[name]}
        # The early topics are numbered 051, and their qrels 51.
        yield line, {"id": re.sub(r"^0+(?=[0-9]+$)", "", number), "input": parts[tag]}


def _topics(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each topic's line, and its parts by their tags. Most files close no tag but the topic's own."""
    before, *pieces = _START.split(text)
    line = 1 + before.count("\n")
    for attributes, body in zip(pieces[::2], pieces[1::2], strict=True):
        number = _NUMBER_ATTRIBUTE.search(attributes or "")
        parts = {"num": number[1]} if number else {}
        _, *tokens = _TAG.split(body)
        for slash, tag, content in zip(tokens[::3], tokens[1::3], tokens[2::3], strict=True):
            if not slash:
                parts.setdefault(tag.lower(), _LABEL.sub("", " ".join(_unescape(content).split())))
        yield line, parts
        line += body.count("\n") + (attributes or "").count("\n")


def _unescape(text: str) -> str:
    """Replace whole entities only: `html.unescape` would also read the `&not` of `R&notes`."""
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)
