"""Reads the settings in a file that the program has opened, so that a secret can be named after its place."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from evalkit.cassette.secrets.env_file import read_env_file
from evalkit.cassette.secrets.sources import CODE_SUFFIXES, STRUCTURED_SUFFIXES
from evalkit.model import Json

_SECTION = r"\s*\[([^\]]+)\]\s*$"
# `name = value` or `name: value` in INI and its kin, and `password value` in .netrc.
_LINE = r"""\s*(?:([\w.-]+)\s*[:=]|.*\b(password)\s)\s*["']?(.+?)["']?\s*$"""
_ASSIGNMENT = r"""(\w+)["']?\s*(?::\s*str\s*)?[:=]\s*(["'`])([^"'`\n]+)\2"""  # in code


class Setting(NamedTuple):
    """One value in a file."""

    place: str  # where it stands, such as `config.openai.api_key`
    name: str
    value: str


def settings_in(path: Path, text: str) -> Iterator[Setting]:
    """Yield the values of a file. Those in a list of records are data, and are left out."""
    stem = path.name.lstrip(".").partition(".")[0]
    if path.name.startswith(".env") or path.suffix == ".env":
        for name, value in read_env_file(path).items():
            yield Setting(name, name, value)
    elif path.suffix in CODE_SUFFIXES:
        for name, _, value in re.findall(_ASSIGNMENT, text):
            yield Setting(f"{stem}.{name}", name, value)
    elif path.suffix in STRUCTURED_SUFFIXES:
        with suppress(Exception):  # each parser has its own errors, and the program reports a damaged file
            yield from _leaves(stem, stem, _parse(path.suffix, text))
    elif "PRIVATE KEY-----" in text or (len(text.split()) == 1 and "=" not in text.strip().rstrip("=")):
        yield Setting(f"{stem}.file", stem, text.strip())
    else:
        yield from _lines(stem, text)


def _parse(suffix: str, text: str) -> Json:
    if suffix == ".json":
        return json.loads(text)
    if suffix == ".toml":
        import tomllib

        return tomllib.loads(text)
    import yaml

    return yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))


def _leaves(place: str, name: str, value: Json) -> Iterator[Setting]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(f"{place}.{key}", str(key), item)
    elif isinstance(value, list):
        for number, item in enumerate(value, 1):
            if isinstance(item, str):
                yield Setting(f"{place}.{number}", name, item)
    elif isinstance(value, str | int) and not isinstance(value, bool):
        yield Setting(place, name, str(value))


def _lines(stem: str, text: str) -> Iterator[Setting]:
    place = stem
    for number, line in enumerate(text.splitlines(), 1):
        section = re.match(_SECTION, line)
        setting = re.match(_LINE, line)
        if section:
            place = f"{stem}.{section[1]}"
        elif setting:
            name = setting[1] or setting[2]
            yield Setting(f"{place}.{name}", name, setting[3])
        elif line.strip():
            yield Setting(f"{stem}.line{number}", "", line.strip())
