"""Finds and loads the cassette of a case."""

import hashlib
import re
import unicodedata
from pathlib import Path

from evalkit import files
from evalkit.cassette import file_format
from evalkit.cassette.calls import Cassette
from evalkit.model import Suite

# Case ids that every file system keeps as they are.
_SAFE_ID = re.compile(r"[a-z0-9_][a-z0-9_.-]{0,79}")
_SAFE_CHINESE_ID = r"[a-z0-9\u4e00-\u9fff][a-z0-9_\u4e00-\u9fff-]{0,59}"  # slow to compile, so done on demand
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)")

_MAX_HINT_LENGTH = 40
_DIGEST_LENGTH = 12


def cassette_path(suite: Suite, case: str) -> Path:
    """Return the path of the cassette for a case's id.

    The id is the file's name, unless some file system would change it, refuse it or read it as a path.
    Then the name is a readable hint and a digest of the id.
    """
    is_safe = _SAFE_ID.fullmatch(case) or re.fullmatch(_SAFE_CHINESE_ID, case)
    if is_safe and not _WINDOWS_DEVICE.match(case):
        return suite.cassettes / f"{case}.yaml"

    words = re.sub(r"\W+", "-", unicodedata.normalize("NFC", case.lower()))
    hint = words[:_MAX_HINT_LENGTH].strip("-") or "case"
    digest = hashlib.sha256(case.encode("utf-8", "surrogatepass")).hexdigest()[:_DIGEST_LENGTH]
    return suite.cassettes / f"{hint}+{digest}.yaml"


def digest_of(text: str) -> str:
    """Return a short digest of a cassette's text."""
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_LENGTH]


def peek(path: Path) -> file_format.Preview:
    """Return a cassette's `import` section and its day of recording, without parsing the file."""
    return file_format.preview(path.read_bytes())


def load(path: Path) -> Cassette:
    """Read and parse the cassette at a path."""
    from evalkit.cassette.reader import parse  # imports PyYAML, which `check` needs only in its workers

    return parse(files.read_text(path), files.display_path(path))
