"""Secrets that got into a cassette even so: by an edit, an import, or before a setting named them."""

import os
import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote

from evalkit.cassette.calls import Cassette
from evalkit.cassette.secrets.names import PLACEHOLDER, name_in
from evalkit.cassette.secrets.redact import Redactor
from evalkit.model import Suite

# Keys that say what they are. `not_secrets` takes these names too. Each starts with a literal, for speed.
_SHAPES = {
    "sk-key": re.compile(r"sk-(?<![\w-]sk-)(?=[\w-]*[A-Z])(?=[\w-]*\d)[\w-]{40,}", re.ASCII),
    "github-token": re.compile(r"gh[opsur]_[A-Za-z0-9]{36,}"),
    "github-pat": re.compile(r"github_pat_\w{60,}", re.ASCII),
    "aws-key-id": re.compile(r"AKIA(?<![\w+/]AKIA)[A-Z2-7]{16}(?![\w+/])"),
    "google-key": re.compile(r"AIza(?<![\w+/]AIza)[\w-]{35}(?![\w+/-])", re.ASCII),
    "slack-token": re.compile(r"xox[abprs]-\d{8,}-[\w-]{20,}", re.ASCII),
    "private-key": re.compile(r"PRIVATE KEY-----(?:\s|\\[rn])+[A-Za-z0-9+/]{60,}"),
}
_LONG = 20


class LeakScanner:
    def __init__(self, suite: Suite, environment: Mapping[str, str] = os.environ) -> None:
        self.suite = suite
        self.shapes = {name: shape for name, shape in _SHAPES.items() if name not in suite.not_secrets}
        # Only values that no text holds by chance, or a machine's `PASSWORD=test-password` would decide.
        self.variables = {
            secret: _name(stand_in)
            for secret, stand_in in Redactor(suite, environment).known.items()
            if len(secret) >= _LONG and _is_random(secret)
        }

    def find(self, cassette: Cassette, text: str) -> Iterator[tuple[int, str]]:
        """The line and the name of each secret in the file `text`, and never its value."""
        redactor = Redactor(self.suite, {})
        for call in cassette.every_call:
            redactor.call(call)
        for part in filter(None, (cassette, cassette.startup)):
            for name, value in part.secrets.items():
                if not PLACEHOLDER.search(value):
                    redactor.learn(value, name)
        found = {secret: _name(stand_in) for secret, stand_in in redactor.known.items()}
        return self.find_in_text(text, found)

    def find_in_text(self, text: str, known: Mapping[str, str] = {}) -> Iterator[tuple[int, str]]:
        """The same for any file: keys that say what they are, and the values of secret variables."""
        found = {
            match[0]: name
            for name, shape in self.shapes.items()
            for match in shape.finditer(text)
            if _is_random(match[0])
        }
        found |= known
        found |= {secret: name for secret, name in self.variables.items() if _place(secret, text) >= 0}
        for secret, name in found.items():
            yield text.count("\n", 0, max(_place(secret, text), 0)) + 1, name


def _place(secret: str, text: str) -> int:
    spellings = dict.fromkeys((secret, quote(secret, safe="", errors="replace"), secret.replace("/", "\\/")))
    return next((place for place in map(text.find, spellings) if place >= 0), -1)


def _is_random(value: str) -> bool:
    """Not words, and not a manual's sk-XXXX or AKIA…EXAMPLE."""
    switches = len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d|[a-z][A-Z]", value))
    return len(set(value)) >= 10 and "EXAMPLE" not in value and (switches >= 4 or value.startswith("AKIA"))


def _name(stand_in: str) -> str:
    return name_in(stand_in).partition(".")[0]
