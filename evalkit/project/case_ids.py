"""Ids for cases that were given none."""

import json
import unicodedata
from collections.abc import Container, Iterator
from itertools import count
from pathlib import Path

from evalkit.cassette.secrets.names import PLACEHOLDER, Names
from evalkit.cassette.secrets.redact import Redactor
from evalkit.model import Json, Suite

MAX_SLUG = 60
# An id must not change with the settings or the environment, so its secrets are found without either.
_NAMES, _NO_SETTINGS = Names(), Suite("", Path(), Path(), Path(), Path())


def slug(value: Json) -> str:
    """The words of an input, in any script, in lower case and joined by dashes."""
    text = unicodedata.normalize("NFKC", " ".join(_words(value))[: 4 * MAX_SLUG]).lower()
    # Marks (M) are the vowels of Hindi and Thai; `\w` would cut words at them.
    kept = "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in text)
    return "-".join(kept.split())[:MAX_SLUG].rstrip("-") or "case"


def default_id(value: Json, taken: Container[str]) -> str:
    """A slug that loses something of the input carries a hash of it.

    So `C++` and `C#` differ, and neither's id depends on which other cases there are.
    """
    name = slug(value)
    if name.replace("-", " ") == value and name not in taken:
        return name
    import hashlib

    return f"{name}-{hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:6]}"


def unused(name: str, taken: Container[str]) -> str:
    return name if name not in taken else next(new for n in count(2) if (new := f"{name}-{n}") not in taken)


def _is_secret(name: str, value: Json) -> bool:
    return isinstance(value, str) and _NAMES.field_holds_secret(name, value)


def _words(value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        # An id is shown everywhere, and names a file.
        value = [value[key] for key in sorted(value) if not _is_secret(key, value[key])]
    if isinstance(value, list):
        for item in value:
            yield from _words(item)
    elif value is not None:
        yield PLACEHOLDER.sub("", Redactor(_NO_SETTINGS, {}).text(str(value), "sent"))[: 4 * MAX_SLUG]
