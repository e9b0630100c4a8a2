"""Reads a `.env` file, so that its secrets are known whichever way the program reads it."""

import io
from pathlib import Path


def read_env_file(path: Path) -> dict[str, str]:
    """Return the variables that the file sets, or none if it cannot be read."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return {}

    # The parser, and not `dotenv_values`: in a worker that is patched to hide secrets from the target.
    from dotenv.parser import parse_stream

    lines = parse_stream(io.StringIO(text))
    return {line.key: line.value for line in lines if line.key and line.value is not None}
