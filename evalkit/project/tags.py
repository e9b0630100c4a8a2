"""Reads a case's tags, in the ways that people write them."""

import json
import re
import unicodedata

from evalkit.yaml_reader import Plain

_SEPARATOR = re.compile(r"[,;|\n]|\s(?=#\S)")
_LIST_IN_TEXT = re.compile(r"\[(?!\[).*\]|\{.*\}", re.DOTALL)  # as pandas and PostgreSQL put one in a cell
_NO_TAG = ("", "~", "null", "Null", "NULL")


def read_tags(value: object) -> tuple[str, ...]:
    """Return the tags of a list, of text that separates them, or of a mapping, each once."""
    if isinstance(value, str):
        value = _split(value)
    names = map(tag_name, _texts(value))
    return tuple(dict.fromkeys(filter(None, names)))


def tag_name(text: str) -> str:
    """Return a tag as it is shown and compared: on one line, and without the marks of `#tag` or `[[tag]]`."""
    name = " ".join(unicodedata.normalize("NFC", text).split()).removeprefix("#")
    if name.startswith("[[") and name.endswith("]]"):
        name = name[2:-2]
    return name.encode(errors="replace").decode()


def _split(text: str) -> list[str]:
    if isinstance(text, Plain) and text in _NO_TAG:
        return []
    if _LIST_IN_TEXT.fullmatch(text):
        return [part.strip().strip("'\"") for part in _SEPARATOR.split(text[1:-1])]
    return _SEPARATOR.split(text)


def _texts(value: object) -> list[str]:
    """Return each tag's text. The mapping `{lang: de}` is the tag `lang:de`."""
    if value is None or (isinstance(value, Plain) and value in _NO_TAG):
        return []
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    if isinstance(value, dict):
        return [f"{name}:{text}" for name, item in value.items() for text in _texts(item)]
    return [str(value) if isinstance(value, str) else json.dumps(value)]
