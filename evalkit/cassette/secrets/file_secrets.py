"""The secrets in what a program has read: files, code and the keyring. Most are named after their place."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.cassette.secrets.constants import uses_of
from evalkit.cassette.secrets.known import KnownSecrets
from evalkit.cassette.secrets.names import Names, Secrecy
from evalkit.cassette.secrets.sources import CODE_SUFFIXES, STRUCTURED_SUFFIXES, Sources, is_config
from evalkit.cassette.secrets.stand_ins import fingerprint, placeholder
from evalkit.cassette.secrets.values import is_sample, looks_random
from evalkit.cassette.secrets.variables import Variables

if TYPE_CHECKING:
    from evalkit.cassette.secrets.config_files import Setting

_OWN = "own"  # starts the digest of a secret that git lacks
_TELLING_WORDS = ("key", "token", "secret", "pass", "pw", "auth", "cred", "@")


class FileSecrets:
    """Teaches `known` the secrets of files. With no `sources`, there are no files."""

    def __init__(self, names: Names, sources: Sources | None, known: KnownSecrets) -> None:
        self.values: set[str] = set()  # those of which each machine may have its own
        self.constants: set[str] = set()
        self._names = names
        self._sources = sources
        self._known = known
        self._file_count = 0
        self.begin({})

    def begin(self, recorded: Mapping[str, str]) -> None:
        """Start on a case whose recording has these placeholders, by their fingerprint or by themselves."""
        self._recorded = recorded
        self._constant_count = 0

    def learn(self) -> None:
        """Learn the secrets in the files that the program has read since the last call."""
        for path, text in self._files()[self._file_count :]:
            self._file_count += 1
            words = f"{path.name} {text}".lower()
            may_have_secret = self._names.configured or any(word in words for word in _TELLING_WORDS)
            if may_have_secret and (is_config(path) or path.suffix in STRUCTURED_SUFFIXES):
                self._learn_from(path, text)
        if self._sources:
            self._learn_constants(self._sources)
            for value, place in list(self._sources.from_keyring.items()):
                self.values.add(value)
                self._known.learn(value, place)

    def place_of(self, value: str) -> str | None:
        """Return where a value stands in a file or in what a child process printed, if it does."""
        place = next((each.place for each in self._settings_with(value) if each.value == value), None)
        if place or self._sources is None or self._sources.is_written_down(value):
            return place
        for path, text in self._files():  # of a format that is not understood, such as XML
            if is_config(path) and path.suffix not in CODE_SUFFIXES and any(uses_of(value, text)):
                return f"{path.stem}.password"
        return self._sources.command_with(value)

    def digest(self, secret: str) -> str | None:
        """Return what a cassette keeps of a file's secret: a fingerprint if git has it, as the project's own.

        Any other may differ by machine. Then it keeps fingerprints of the lines that git has instead.
        """
        texts = [text for _, text in self._files() if secret in text]
        in_git = self._lines_in_git(secret)
        if any(secret in line for line in in_git):
            return fingerprint(secret)
        replaced = in_git.difference(*map(str.splitlines, texts))
        return " ".join([_OWN, *sorted(map(fingerprint, replaced))]) if texts else None

    def compared(self, secret: str, recorded: str) -> str:
        """Return the `recorded` digest if it holds for this secret, and else another."""
        if not recorded.startswith(_OWN):
            return fingerprint(secret)
        committed = {fingerprint(line) for line in self._lines_in_git(secret) if secret in line}
        return recorded if committed <= set(recorded.split()) else fingerprint(secret)

    def hold_as_data(self, word: str) -> bool:
        """Say whether a file has this word somewhere else than in a secret setting."""
        pattern = rf"(?<!\w){re.escape(word)}(?!\w)"
        settings = self._settings_with(word)
        return any(re.search(pattern, each.value) for each in settings if not self._names.secrecy(each.name))

    def _lines_in_git(self, secret: str) -> set[str]:
        """Return the lines of git's version of each file that holds a secret."""
        sources = self._sources
        texts = [sources.in_git(path) for path, text in sources.files() if secret in text] if sources else []
        return {line for text in texts for line in text.splitlines()}

    def _files(self) -> list[tuple[Path, str]]:
        return self._sources.files() if self._sources else []

    def _settings_with(self, value: str) -> Iterator["Setting"]:
        for path, text in self._files():
            if value in text or json.dumps(value) in text:
                yield from _settings_in(path, text)

    def _learn_constants(self, sources: Sources) -> None:
        """A constant gets a fingerprint, so that an edit shows, unless git ignores its file."""
        for path, name, value in sources.constants(self._names)[self._constant_count :]:
            self._constant_count += 1
            if value in self._known and value not in self.constants:
                continue
            self.constants.add(value)
            mark = fingerprint(value)
            by_place = placeholder(f"{path.stem}.{name}")
            if mark in self._recorded:
                stand_in = self._recorded[mark]
            elif by_place in self._recorded or sources.git_says(path.parent, "check-ignore", "--", path.name):
                stand_in = by_place
                self.values.add(value)
            else:
                stand_in = placeholder(f"{name}.{mark}")
            if self._known.stand_ins.get(value) != stand_in:
                self._known.add(value, stand_in, name)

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
