"""Opens another tool's JSON or YAML file, which may be gzipped."""

import gzip
import re
import zlib
from pathlib import Path
from typing import Any

from evalkit import files
from evalkit.errors import InvalidValue
from evalkit.interop import tagged_yaml
from evalkit.project.formats import strict_json

_ADVICE_FOR_SUFFIX = {
    ".zip": "Unpack it",
    ".toml": "Convert it to cassetter's YAML",
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".parquet"), "Save it as CSV in UTF-8"),
}


def plain_name(path: Path) -> Path:
    """Return a path without its `.gz`."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def read_text(path: Path) -> str:
    """Return a file's text, which is not empty."""
    advice = _ADVICE_FOR_SUFFIX.get(path.suffix.lower())
    if advice:
        raise InvalidValue(f"a {path.suffix} file cannot be imported as it is. {advice} first")
    if path.is_dir():
        raise InvalidValue("it is a folder. Name the files in it")
    text = files.read_input(path) if plain_name(path) == path else _unpack(path)
    if not text.strip():
        raise InvalidValue("it is empty")
    return text


def parse(path: Path) -> Any:
    """Return the data in a JSON or YAML file."""
    text = read_text(path)
    if plain_name(path).suffix.lower() in (".json", ".har") or re.match(r"\s*[{\[]", text):
        return strict_json.parse_json(text, path)
    return tagged_yaml.load(text, files.display_path(path))


def _unpack(path: Path) -> str:
    limit = files.MAX_FILE_MB * 2**20
    try:
        with gzip.open(path, "rt", encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except UnicodeDecodeError:
        raise InvalidValue("what it holds is not UTF-8 text") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidValue(f"cannot unpack it: {getattr(error, 'strerror', None) or error}") from None
    if len(text) > limit:
        raise InvalidValue(f"unpacked, it is larger than {files.MAX_FILE_MB} MB. Split it up")
    return text
