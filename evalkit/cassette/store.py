"""Where a case's cassette lives."""

import hashlib
import re
from pathlib import Path

from evalkit import files
from evalkit.cassette.calls import Cassette
from evalkit.model import Suite

_SAFE = re.compile(r"[a-z0-9_][a-z0-9_.-]{0,79}")
_SAFE_CHINESE = r"[a-z0-9\u4e00-\u9fff][a-z0-9_\u4e00-\u9fff-]{0,59}"  # slow to compile
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)")
_STARTUP = re.compile(rb"\nimport:.*?\n(?=[^ \r\n])", re.DOTALL)
_DAY = re.compile(rb"\n +recorded: .?(\d{4}-\d\d-\d\d)")


def cassette_path(suite: Suite, case: str) -> Path:
    """An id names its own file unless some file system would fold, refuse or follow it."""
    if (_SAFE.fullmatch(case) or re.fullmatch(_SAFE_CHINESE, case)) and not _RESERVED.match(case):
        return suite.cassettes / f"{case}.yaml"
    import unicodedata

    hint = re.sub(r"\W+", "-", unicodedata.normalize("NFC", case.lower()))[:40].strip("-")
    digest = hashlib.sha256(case.encode("utf-8", "surrogatepass")).hexdigest()[:12]
    return suite.cassettes / f"{hint or 'case'}+{digest}.yaml"


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def peek(path: Path) -> tuple[bytes, str]:
    """The `import` section and the day of recording, unparsed: cases that agree in them share an import."""
    data = path.read_bytes()
    startup = _STARTUP.search(data) if b"\nimport:" in data else None
    day = _DAY.search(data, max(data.rfind(b"\nrun:"), 0))
    return startup[0] if startup else b"", day[1].decode() if day else ""


def load(path: Path) -> Cassette:
    from evalkit.cassette.reader import parse

    return parse(files.read_text(path), files.display_path(path))
