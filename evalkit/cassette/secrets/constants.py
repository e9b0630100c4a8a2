"""Finds the credentials that the project's code spells out, such as `DB_PASSWORD = "…"`."""

import re
from collections.abc import Iterator

from evalkit.cassette.secrets.names import Names, Secrecy, names_password
from evalkit.cassette.secrets.values import is_sample, looks_random

_TELLING_WORDS = ("pass", "pwd", "key", "token", "secret")
_ASSIGNED = r"""=\s?(["'])([^"'\\\n]{3,200})\1"""
_NAME = r"(\w+)(?:\s*:\s*[\w.\[\]]+)?\s*$"
_MAX_NAME = 80  # characters, with its annotation
_BEFORE_PASSWORD = r"(?i)(pass(word|wd|phrase)?|pwd?|key|token|secret)(\W{1,8}|\W+is\W+|: str = .)$"


def constants_in(code: str, names: Names) -> Iterator[tuple[str, str]]:
    """Yield the name and the value of each credential that the code assigns or passes by keyword."""
    for match in re.finditer(_ASSIGNED, code):
        before = code[max(match.start() - _MAX_NAME, 0) : match.start()].rpartition("\n")[2]
        lower = before.lower()
        name = any(word in lower for word in _TELLING_WORDS) and re.search(_NAME, before)
        if name and _is_credential(name[1], match[2], names):
            yield name[1], match[2]


def uses_of(word: str, text: str) -> Iterator[bool]:
    """Yield for each place where a text has a word whether it stands there as a password."""
    if word not in text:
        return
    for match in re.finditer(rf"(?<![A-Za-z0-9]){re.escape(word)}(?![A-Za-z0-9])", text):
        before = text[max(match.start() - _MAX_NAME, 0) : match.start()]
        is_in_url = before.endswith(":") and text.startswith("@", match.end())
        yield is_in_url or bool(re.search(_BEFORE_PASSWORD, before))


def _is_credential(name: str, value: str, names: Names) -> bool:
    secrecy = names.secrecy(name)
    if secrecy < Secrecy.LIKELY or secrecy is Secrecy.NAMED or is_sample(value):
        return False
    if re.search(r"[{}\s]|^/|://", value):  # a template, a message or an address
        return False
    if looks_random(value):
        return True
    # `RESET_PASSWORD = "reset_password"` names something.
    return names_password(name) and not (names_password(value) and not any(map(str.isdigit, value)))
