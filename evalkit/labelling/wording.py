"""Finds what a person or a model reads of a result: its title and its text.

Nothing else is shown, since a score or an engine's name could tell which side the result came from.
"""

from collections import deque
from collections.abc import Iterator, Mapping

from evalkit.model import Json

# The best first.
_TITLE_FIELDS = ("title", "name", "headline", "heading", "subject", "question")
_TEXT_FIELDS = (
    *("text", "content", "contents", "page_content", "body", "passage", "chunk", "document"),
    *("abstract", "description", "summary", "snippet", "excerpt", "answer"),
)
_LEAST_SPACES_IN_PROSE = 2


def title_and_text(result: Json, key: str) -> tuple[str, str]:
    """Return a result's title and text, each on one line. Either may be empty."""
    fields: dict[str, str] = {}
    for name, text in _texts(result):
        fields.setdefault(name.lower(), " ".join(text.split()))
    title = _first_of(_TITLE_FIELDS, fields)
    text = _first_of(_TEXT_FIELDS, fields)
    if not text:
        prose = [each for each in fields.values() if each.count(" ") >= _LEAST_SPACES_IN_PROSE]
        text = max((each for each in prose if each != title), key=len, default="")
    if not (title or text) and " " in key:  # the result is a name or a passage
        text = " ".join(key.split())
    return title, text


def _first_of(names: tuple[str, ...], fields: Mapping[str, str]) -> str:
    return next((fields[name] for name in names if fields.get(name)), "")


def _texts(result: Json) -> Iterator[tuple[str, str]]:
    """Yield each text with its field's name, the outer ones first. Engines nest them, as in `_source`."""
    waiting = deque([("", result)])
    while waiting:
        name, value = waiting.popleft()
        if isinstance(value, dict):
            waiting.extend(value.items())
        elif isinstance(value, list):
            waiting.extend((name or str(index), item) for index, item in enumerate(value))
        elif isinstance(value, str) and value.strip():
            yield name, value
