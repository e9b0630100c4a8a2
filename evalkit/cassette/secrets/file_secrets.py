"""The secrets in the files that a program has read. Each is named after its place in its file."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.cassette.secrets.known import KnownSecrets
from evalkit.cassette.secrets.names import Names, Secrecy
from evalkit.cassette.secrets.sources import STRUCTURED_SUFFIXES, Sources, is_config
from evalkit.cassette.secrets.values import is_sample, looks_random
from evalkit.cassette.secrets.variables import Variables

if TYPE_CHECKING:
    from evalkit.cassette.secrets.config_files import Setting

_TELLING_WORDS = ("key", "token", "secret", "pass", "pw", "auth", "cred", "@")


class FileSecrets:
    """Teaches `known` the secrets of files. With no `sources`, there are no files."""

    def __init__(self, names: Names, sources: Sources | None, known: KnownSecrets) -> None:
        self.values: set[str] = set()
        self._names = names
        self._sources = sources
        self._known = known
        self._file_count = 0

    def learn(self) -> None:
        """Learn the secrets in the files that the program has read since the last call."""
        for path, text in self._files()[self._file_count :]:
            self._file_count += 1
            words = f"{path.name} {text}".lower()
            may_have_secret = self._names.configured or any(word in words for word in _TELLING_WORDS)
            if may_have_secret and (is_config(path) or path.suffix in STRUCTURED_SUFFIXES):
                self._learn_from(path, text)

    def place_of(self, value: str) -> str | None:
        """Return where a value stands in a file, if it does."""
        return next((each.place for each in self._settings_with(value) if each.value == value), None)

    def hold_as_data(self, word: str) -> bool:
        """Say whether a file has this word somewhere else than in a secret setting."""
        pattern = rf"(?<!\w){re.escape(word)}(?!\w)"
        settings = self._settings_with(word)
        return any(re.search(pattern, each.value) for each in settings if not self._names.secrecy(each.name))

    def _files(self) -> list[tuple[Path, str]]:
        return self._sources.files() if self._sources else []

    def _settings_with(self, value: str) -> Iterator["Setting"]:
        for path, text in self._files():
            if value in text or json.dumps(value) in text:
                yield from _settings_in(path, text)

    def _learn_from(self, path: Path, text: str) -> None:
        count = len(self._known.history)
        variables = Variables(self._names, self._known)
        for place, name, value in _settings_in(path, text):
            secrecy = self._names.secrecy(name)
            # Outside a configuration, `"password": "Passwort"` is a label, and `key` names a record.
            if not (is_config(path) or (secrecy >= Secrecy.YES and looks_random(value))):
                continue
            if secrecy is Secrecy.LIKELY and "secret" not in name.lower() and not looks_random(value):
                continue  # such as `token: whitespace_v1`
            if secrecy is Secrecy.NAMED or "://" in value or not is_sample(value):
                variables.learn(name, value, place)
        self.values.update(self._known.history[count:])


def _settings_in(path: Path, text: str) -> Iterator["Setting"]:
    from evalkit.cassette.secrets.config_files import settings_in  # most programs read no such file

    return settings_in(path, text)
