"""Finds secrets that reached a file despite redaction: by an edit, an import, or before a setting existed."""

import os
import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote

from evalkit.cassette.calls import Cassette
from evalkit.cassette.secrets.names import PLACEHOLDER, name_in
from evalkit.cassette.secrets.redact import Redactor
from evalkit.model import Suite

# Keys that can be recognised by their shape alone. `not_secrets` takes these names too.
# For speed, each pattern starts with a literal, and only then looks back to see that a word starts there.
_KEY_SHAPES = {
    # It must have a capital and a digit, which a long slug such as `sk-learn-...` does not.
    "sk-key": re.compile(r"sk-(?<![\w-]sk-)(?=[\w-]*[A-Z])(?=[\w-]*\d)[\w-]{40,}", re.ASCII),
    "github-token": re.compile(r"gh[opsur]_[A-Za-z0-9]{36,}"),
    "github-pat": re.compile(r"github_pat_\w{60,}", re.ASCII),
    # These two must not be a part of longer base64 data.
    "aws-key-id": re.compile(r"AKIA(?<![\w+/]AKIA)[A-Z2-7]{16}(?![\w+/])"),
    "google-key": re.compile(r"AIza(?<![\w+/]AIza)[\w-]{35}(?![\w+/-])", re.ASCII),
    "slack-token": re.compile(r"xox[abprs]-\d{8,}-[\w-]{20,}", re.ASCII),
    # The end of a PEM header and the first line of the key. The line break may be an escape in JSON.
    "private-key": re.compile(r"PRIVATE KEY-----(?:\s|\\[rn])+[A-Za-z0-9+/]{60,}"),
}

# What a value needs so that no text holds it by chance.
_MIN_LENGTH = 20
_MIN_DIFFERENT_CHARACTERS = 10
_MIN_TRANSITIONS = 4  # between a letter and a digit, or from a small letter to a capital


class LeakScanner:
    """Looks for secrets in a suite's files. It gives the line and the name of each, and never its value."""

    def __init__(self, suite: Suite, environment: Mapping[str, str] = os.environ) -> None:
        self.suite = suite
        self.shapes = {name: shape for name, shape in _KEY_SHAPES.items() if name not in suite.not_secrets}
        # Only long and random values, or one machine's `PASSWORD=test-password` would change the result.
        self.variables: dict[str, str] = {}  # secret → its name
        for secret, stand_in in Redactor(suite, environment).known.items():
            if len(secret) >= _MIN_LENGTH and _is_random(secret):
                self.variables[secret] = _secret_name(stand_in)

    def find(self, cassette: Cassette, text: str) -> Iterator[tuple[int, str]]:
        """Yield the line and the name of each secret in a cassette. `text` is the text of its file."""
        redactor = Redactor(self.suite, {})
        for call in cassette.every_call:
            redactor.call(call)

        variables = list(cassette.secrets.items())
        if cassette.startup:
            variables += cassette.startup.secrets.items()
        for name, value in variables:
            if not PLACEHOLDER.search(value):
                redactor.learn(value, name)

        known = {secret: _secret_name(stand_in) for secret, stand_in in redactor.known.items()}
        return self.find_in_text(text, known)

    def find_in_text(self, text: str, known: Mapping[str, str] = {}) -> Iterator[tuple[int, str]]:
        """Yield the line and the name of each key with a known shape, and of each secret variable's value.

        `known` gives the names of more secrets, which the caller has found in this file.
        """
        leaks = {}  # secret → its name
        for name, shape in self.shapes.items():
            for match in shape.finditer(text):
                if _is_random(match[0]):
                    leaks[match[0]] = name
        leaks.update(known)
        for secret, name in self.variables.items():
            if _line_of(secret, text) is not None:
                leaks[secret] = name

        for secret, name in leaks.items():
            yield _line_of(secret, text) or 1, name  # a known secret may be stored in another spelling


def _line_of(secret: str, text: str) -> int | None:
    """Return the number of a line that holds the secret: as it is, or as in a URL or JSON."""
    spellings = (secret, quote(secret, safe="", errors="replace"), secret.replace("/", "\\/"))
    for spelling in dict.fromkeys(spellings):  # they are often equal, and the text may be long
        position = text.find(spelling)
        if position >= 0:
            return text.count("\n", 0, position) + 1
    return None


def _is_random(value: str) -> bool:
    """Return whether a value is neither words nor a manual's example, such as sk-XXXX or AKIA…EXAMPLE."""
    if len(set(value)) < _MIN_DIFFERENT_CHARACTERS or "EXAMPLE" in value:
        return False
    if value.startswith("AKIA"):  # an AWS key id may be all capitals
        return True
    transitions = re.findall(r"\d[A-Za-z]|[A-Za-z]\d|[a-z][A-Z]", value)
    return len(transitions) >= _MIN_TRANSITIONS


def _secret_name(stand_in: str) -> str:
    """Return the name in a stand-in, without the number or checksum that may follow it."""
    return name_in(stand_in).partition(".")[0]
