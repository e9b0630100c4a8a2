"""Makes ids for cases that were given none."""

import json
import unicodedata
from collections.abc import Container, Iterator

from evalkit.cassette.secrets.by_name_text import TextRedactor
from evalkit.cassette.secrets.names import Format1Names
from evalkit.cassette.secrets.stand_ins import PLACEHOLDER
from evalkit.model import Json

MAX_SLUG_LENGTH = 60
_MAX_TEXT_LENGTH = 4 * MAX_SLUG_LENGTH  # how much of an input is looked at; punctuation drops out of it
_HASH_LENGTH = 6

# An id must not change with the settings or the environment, so its secrets are found without either.
_DEFAULT_SECRET_NAMES = Format1Names()


def slug(value: Json) -> str:
    """Return the words of an input, in any script, in lower case and joined by dashes."""
    text = " ".join(_texts_without_secrets(value))[:_MAX_TEXT_LENGTH]
    text = unicodedata.normalize("NFKC", text).lower()
    # Letters, numbers and marks stay. Marks are the vowels of Hindi and Thai; `\w` would cut words at them.
    words = "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in text).split()
    return "-".join(words)[:MAX_SLUG_LENGTH].rstrip("-") or "case"


def default_id(value: Json, taken: Container[str]) -> str:
    """Return the input's slug, followed by a hash if the slug is taken or loses something of the input.

    So `C++` and `C#` differ, and neither's id depends on which other cases there are.
    """
    name = slug(value)
    if name.replace("-", " ") == value and name not in taken:
        return name
    import hashlib

    digest = hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
    return f"{name}-{digest[:_HASH_LENGTH]}"


def unused_id(name: str, taken: Container[str]) -> str:
    """Return the first of `name`, `name-2`, `name-3` and so on that is not taken."""
    candidate = name
    number = 1
    while candidate in taken:
        number += 1
        candidate = f"{name}-{number}"
    return candidate


def _texts_without_secrets(value: Json) -> Iterator[str]:
    """Yield each scalar of an input as text. Secrets are left out: an id is shown, and names a file."""
    if isinstance(value, dict):
        for key in sorted(value):
            child = value[key]
            is_secret = isinstance(child, str) and _DEFAULT_SECRET_NAMES.field_holds_secret(key, child)
            if not is_secret:
                yield from _texts_without_secrets(child)
    elif isinstance(value, list):
        for item in value:
            yield from _texts_without_secrets(item)
    elif value is not None:
        yield _remove_secrets(str(value))[:_MAX_TEXT_LENGTH]


def _remove_secrets(text: str) -> str:
    # A new redactor for each text, since one remembers the secrets that it has seen.
    redactor = TextRedactor(_DEFAULT_SECRET_NAMES)
    return PLACEHOLDER.sub("", redactor.text(text, "sent"))
